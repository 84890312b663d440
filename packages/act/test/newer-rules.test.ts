// The conformance vectors say which values each of these rules allows. This file has what a vector cannot hold.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { releasedSource } from '../../../test/released-source.js';
import { describeMandate, evaluateCall } from '../src/index.js';
import { delegate, evaluateValue, issue, keys, reading, trust, unsigned, verify } from './helpers.js';

const PACKAGE = fileURLToPath(new URL('..', import.meta.url));
const upTo = (max, more) => ({ args: { a: { range: { max } } }, ...more });
const callWith = (a) => ({ action: 'read', arguments: { a } });
const withRules = (a) => ({ cap: reading({ args: { a } }) });
const LINES = { each: { fields: { qty: { range: { max: 5 } }, note: { max_length: 9, optional: true } } } };

test.each([
  [{ pattern: '[a-z]+' }, 'A', 'text that matches the regular expression "[a-z]+" from start to end'],
  [{ none_of: ['main'] }, 'main', 'a value other than "main"'],
  [{ none_of: ['main'] }, ['dev'], 'send one value, not a list or an object'],
  [{ max_length: 3, optional: true }, null, 'leave it out instead of sending null'],
  [LINES, [{ qty: 1 }, { qty: 6 }], 'the field "qty" must be a number'],
  [LINES, [{}], 'the field "qty" is required'],
  [LINES, [{ qty: 1, price: 0 }], 'the field "price" is not allowed; the mandate lists "qty", "note"'],
  [{ pattern: '[a-z]{1,1000}' }, 'a'.repeat(5000), 'must be shorter'],
])('a refusal under %j says what to send instead (%#)', (rules, value, advice) => {
  expect(evaluateValue(rules, value)).toMatchObject({
    code: 'ACT_ARGUMENT_REFUSED',
    argument: 'a',
    reason: expect.stringContaining(advice),
  });
});

test('each rule is described, and ask only on its own capability', () => {
  const args = { a: { none_of: [1, 2], nullable: true }, b: { fields: { c: { pattern: 'x+' } } } };
  expect(describeMandate(unsigned(reading({ args }, { ask: true }))).text.split('\n')).toEqual([
    'may read',
    '  "a" must be null, or else a value other than 1 or 2',
    '  "b" must be an object ("c" must be text that matches the regular expression "x+" from start to end; no other fields)',
    '  no other arguments',
    'may read, with approval for each call',
    'cannot be delegated',
  ]);
});

test('a path in a field is reported under its argument, so that a guard resolves its links', () => {
  const { paths } = evaluateValue({ each: { fields: { to: { subpath: '/p' } } } }, [
    { to: '/p/a' },
    { to: '/p/b' },
  ]);
  expect(paths).toEqual(['/p/a', '/p/b'].map((path) => ({ hop: 0, argument: 'a', path, root: '/p' })));
});

describe('a pattern', () => {
  test.each([
    ['a'.repeat(513), 'at most 512 characters'],
    ['(a{50}){50}', 'size of over 2048'],
    ['\\pL'.repeat(41), 'size of over 2048'],
    [`(?i)${'[a-\\x{10FFFF}]'.repeat(5)}`, 'size of over 2048'],
    ['(?=a)a', 'no lookaround'],
  ])('that is too large or not RE2 is not signed (%#)', async (pattern, cause) => {
    await expect(issue(withRules({ pattern }))).rejects.toMatchObject({
      code: 'ACT_CONSTRAINT_INVALID',
      message: expect.stringContaining(cause),
    });
  });

  test('is not signed once all of them together are too large', async () => {
    const many = (length) => reading(...Array(length).fill({ args: { a: { pattern: 'a{1000}' } } }));
    await issue({ cap: many(32) });
    await expect(issue({ cap: many(33) })).rejects.toThrow(/all the mandate's patterns/);
  });

  test('loads its engine only when a mandate has one', () => {
    const program = `
      import { createRequire, register } from 'node:module';
      const refuseImport = (name, context, next) => name === 're2js' ? Promise.reject(name) : next(name, context);
      register('data:text/javascript,export const resolve = ' + encodeURIComponent(refuseImport));
      const { evaluateCall } = await import('./dist/index.js');
      for (const a of [{ glob: 'a' }, { pattern: 'a' }]) {
        evaluateCall([{ claims: { cap: [{ action: 'x', constraints: { args: { a } } }] } }], { action: 'x' });
        console.log(Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('re2js')));
      }`;
    const options = { cwd: PACKAGE, encoding: 'utf8' };
    expect(execFileSync(process.execPath, ['--input-type=module', '-e', program], options)).toBe(
      'false\ntrue\n',
    );
  });
});

test("delegation completes none_of and fields from the parent's, and keeps ask", async () => {
  const fields = { b: { none_of: ['main'] }, c: { pattern: 'x' }, d: { any: true, optional: true } };
  const parent = await issue({ cap: reading({ args: { a: { fields } }, ask: true }) });
  const child = await delegate(parent, withRules({ fields: { b: { none_of: ['dev'] } } }));
  expect(child.claims.cap).toEqual(
    reading({ args: { a: { fields: { b: { none_of: ['main', 'dev'] }, c: { pattern: 'x' } } } }, ask: true }),
  );
  await expect(delegate(parent, { cap: reading({ ask: false }) })).rejects.toMatchObject({
    code: 'ACT_WIDENS_APPROVAL',
  });
});

test("a child that reorders its parent's alternatives is still asked where the parent asks", async () => {
  const parent = await issue({ cap: reading(upTo(5, { ask: true }), upTo(9)) });
  const free = unsigned(reading(upTo(9)), { del: { depth: 1 } });
  expect([5, 9].map((a) => evaluateCall([free, parent], callWith(a)).approvalRequired)).toEqual([
    true,
    false,
  ]);
});

test('a capability that asks is not passed over because it has an unknown rule', () => {
  const mandate = unsigned(reading({ args: { a: { large: true } }, ask: true }, {}));
  expect(evaluateCall([mandate], callWith(1)).code).toBe('ACT_CONSTRAINT_UNKNOWN');
});

test("an application's own rule keeps a name that is now built in", async () => {
  const options = { rules: { pattern: { check: (value, part) => value.includes(part) } } };
  const mandate = await issue(withRules({ pattern: '(' }), options);
  await verify(mandate);
  expect(evaluateCall([mandate], callWith('f(x)'), options).allowed).toBe(true);
  expect(evaluateCall([mandate], callWith('f(x)')).code).toBe('ACT_CONSTRAINT_INVALID');
});

const importReleased = releasedSource('packages/act');

describe.runIf(importReleased)('the code of version 0.1.0', () => {
  async function codeFor(mandates, a) {
    const released = await importReleased('index.ts');
    const { chain } = await released.verifyMandate(
      mandates.map(({ token }) => token),
      keys,
      trust,
    );
    return released.evaluateCall(chain, callWith(a)).code;
  }

  test.each([
    [{ pattern: 'a' }, 'a'],
    [{ none_of: ['b'] }, 'a'],
    [{ any: true, nullable: true }, null],
    [{ fields: {} }, {}],
    [{ each: { fields: {} } }, []],
    [{ files_under: '/p' }, 'file:///p'],
  ])('refuses %j as unknown', async (rules, value) => {
    const mandate = await issue(withRules(rules));
    expect(evaluateCall([mandate], callWith(value)).allowed).toBe(true);
    expect(await codeFor([mandate], value)).toBe('ACT_CONSTRAINT_UNKNOWN');
  });

  test('runs no call that should have asked, and still runs a free one before it', async () => {
    const mandate = await issue({ cap: reading(upTo(1), upTo(5, { ask: true }), upTo(9)) });
    for (const chain of [[mandate], [await delegate(mandate, { cap: ['read'] }), mandate]]) {
      expect(await codeFor(chain, 1)).toBeUndefined();
      expect(await codeFor(chain, 5)).toBeDefined();
    }
    expect(await codeFor([await issue({ cap: reading({ ask: true }) })], 1)).toBe('ACT_CONSTRAINT_UNKNOWN');
  });

  test('does not let a later capability spare a call its budget', async () => {
    const mandate = await issue({ cap: reading({ args: { a: { pattern: 'a' } }, max_calls: 1 }, {}) });
    expect(await codeFor([mandate], 'a')).toBe('ACT_CONSTRAINT_UNKNOWN');
  });
});
