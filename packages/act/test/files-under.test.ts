import fc from 'fast-check';
import { expect, test } from 'vitest';
import { delegateMandate, evaluateCall, generateKey, issueMandate } from '../src/index.js';

const key = await generateKey();
const capWith = (folders) => [{ action: 'read', constraints: { args: { uri: { files_under: folders } } } }];
const input = { iss: 'a', sub: 'a', task: { purpose: 'Test' }, maxDepth: 1 };
const mandate = await issueMandate({ ...input, cap: capWith(['/p', 'C:/docs']) }, key);
const evaluate = (uri) => evaluateCall([mandate], { action: 'read', arguments: { uri } });

test.each([
  ['file:///p/a%20b%23', ['/p/a b#']],
  ['file:/p', ['/p']],
  ['File://LOCALHOST/%70/caf%C3%A9', ['/p/caf\u00e9']],
  ['file:///c%3A/docs/a', ['c:/docs/a']],
  ['https://example.org/q', []],
])('%s is allowed, and its path is reported', (uri, paths) => {
  expect(evaluate(uri).paths.map(({ path }) => path)).toEqual(paths);
});

test.each([
  ...['file:///q', 'file:///p-evil', 'file://p/a', 'file://host/p/a', 'file:////p/a', 'file:p/a', 'file://'],
  ...['/../q', '/%2E%2e/q', '/%252e%252e/q', '%2fa', '/a%5c', '/a%00', '/%ff', '/%', '/a?b', '/a#b'].map(
    (tail) => `file:///p${tail}`,
  ),
  ...['/q', 'C:/q', ' file:///q', 'fi\nle:///q', 'git+file:///q', 'jar:file:///q', 7],
])('%j is refused', (uri) => expect(evaluate(uri).code).toBe('ACT_ARGUMENT_REFUSED'));

test('the path that is reported is the one that a URL parser finds', () => {
  const pieces = fc.array(fc.constantFrom('/', '.', '%2e', 'a', '%20', ' ', '\\', '\t', '%2F', '?', '%25'), {
    maxLength: 6,
  });
  const plain = (path) => path.split('/').filter((name) => name !== '' && name !== '.');
  fc.assert(
    fc.property(pieces, (tail) => {
      const uri = `file:///p/${tail.join('')}`;
      const { allowed, paths } = evaluate(uri);
      fc.pre(allowed);
      expect(plain(paths[0].path)).toEqual(plain(decodeURIComponent(new URL(uri).pathname)));
    }),
  );
});

test('a child may narrow the folders, and not widen them', async () => {
  const delegate = (folder) => delegateMandate([mandate], { sub: 'b', cap: capWith(folder) }, key);
  expect((await delegate('/p/sub')).claims.cap).toEqual(capWith('/p/sub'));
  await expect(delegate('/')).rejects.toMatchObject({ code: 'ACT_WIDENS_CONSTRAINT' });
});
