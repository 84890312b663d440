// The learner by itself: calls go in, and the draft is read, signed and applied as any policy file is.
import { learnedPolicy } from '@actect/home/internal/learn/document';
import { Learner } from '@actect/home/internal/learn/learner';
import { Trial } from '@actect/home/internal/learn/trial';
import { readPolicyFile } from '@actect/home/internal/policy/file';
import { SESSION_ACTIONS, toolAction } from '@actect/mcp-bind';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Document, parse } from 'yaml';
import { full } from '../../../test/full.js';
import { Site } from './helpers.js';

const site = new Site();
const callOf = (tool, args) => ({ action: toolAction(tool), arguments: args, inputActions: [] });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function draftOf(calls) {
  const learner = new Learner();
  for (const call of calls) learner.add(call);
  return learnedPolicy(learner);
}

const trialOf = async (calls) => Trial.of(await readPolicyFile(site.write('p.yaml', String(draftOf(calls)))));

async function expectAllowed(calls) {
  const trial = await trialOf(calls);
  for (const call of calls) expect(trial.decide(call)).toEqual({ verdict: 'allowed' });
}

const rulesFor = (values, name = 'it') =>
  draftOf(values.map((value) => callOf('tool', value === undefined ? {} : { [name]: value }))).toJS().tools
    .tool.args[name];

const ID = { max_length: 64 };
const UP_TO_TEN = { range: { min: 0, max: 10 } };

test.each([
  ['a common folder', ['/srv/docs/a/1.md', '/srv/docs/b/2.md'], { subpath: '/srv/docs' }],
  ["one file's folder", ['/srv/docs/a/1.md'], { subpath: '/srv/docs/a' }],
  ['a listed folder', ['/srv/docs', '/srv/docs/a/1.md'], { subpath: '/srv/docs' }],
  ['two projects', ['/home/u/a/1.md', '/home/u/b/1.md'], { subpath: ['/home/u/a', '/home/u/b'] }],
  ['a drive', ['c:/work/docs/1.md', 'C:/work/docs/2.md'], { subpath: 'C:/work/docs' }],
  ['a path that the rule would refuse', ['/srv/docs/../1.md'], { max_length: 100 }],
  ['origins', ['https://a.test/x?q=1', 'http://b.test:81'], { url: ['http://b.test:81', 'https://a.test'] }],
  ['origins without end', times(17, (n) => `https://h${n}.test`), { max_length: 100 }],
  ['words that recur', times(20, (n) => (n % 2 ? 'open' : 'closed')), { one_of: ['closed', 'open'] }],
  ['words that may not be all', times(19, (n) => (n % 2 ? 'open' : 'closed')), { max_length: 100 }],
  ['a flag that is always set', times(20, () => true), { one_of: [true] }],
  ['a flag seen once', [true], { one_of: [false, true] }],
  ['numbers', [3, 40], { range: { min: 0, max: 100 } }],
  ['numbers past all bounds', [-7, 1e300], { range: { min: -20 } }],
  ['ids of one form', times(10, (n) => `#W-${71230 + n}`), { pattern: '#[A-Z]{1}-[0-9]{5}', ...ID }],
  ['a counter', times(10, (n) => `PR-${n}`), { pattern: '[A-Z]{2}-[0-9]+', ...ID }],
  ['a few ids', ['a_1', 'b:22'], { pattern: '[A-Za-z0-9.:_-]+', ...ID }],
  ['addresses', ['a@b.test'], { pattern: '[^@\\s,;]+@[^@\\s,;]+', max_length: 254 }],
  ['prose', ['Hello there', 'x'.repeat(700)], { max_length: 2000 }],
  ['what is null or absent', [1, null, undefined], { ...UP_TO_TEN, nullable: true, optional: true }],
  ['mixed types', [1, 'a'], { any: true }],
  [
    'lists of records',
    [times(3, (qty) => ({ qty }))],
    { max_length: 10, each: { fields: { qty: UP_TO_TEN } } },
  ],
  ['a table', [{ ann: 1 }, { bob: 2 }, { eve: 3 }], { any: true }],
])('learns from %s', (_name, values, rules) => {
  expect(rulesFor(values)).toEqual(rules);
});

test('refuses other tools, other arguments and other folders', async () => {
  const trial = await trialOf([callOf('read', { path: '/srv/docs/a.md' }), callOf('ping', {})]);
  const codeOf = (tool, args) => trial.decide(callOf(tool, args)).code;
  expect(codeOf('read', { path: '/srv/docs/new/b.md' })).toBeUndefined();
  expect(codeOf('read', { path: '/etc/passwd' })).toBe('ACT_ARGUMENT_REFUSED');
  expect(codeOf('read', {})).toBe('ACT_ARGUMENT_MISSING');
  expect(codeOf('ping', { delete: true })).toBe('ACT_ARGUMENT_UNLISTED');
  expect(codeOf('write', {})).toBe('ACT_ACTION_NOT_GRANTED');
});

const KEY = 'Zq8xW2mK9vLp4TnR';
test.each([
  ['hunter', { password: 'hunter' }],
  ['hunter', { credentials: { kind: 'hunter' } }],
  ['alice', { assignee: 'alice', userNames: ['alice'] }],
  ['Alice', { who: 'Alice', scores: { Alice: 1 } }],
  ['divorce', { query: 'divorce', why: 'about my divorce', run: '/tell her about my divorce' }],
  ['ann@', { it: 'ann@b.test', path: '/var/mail/ann@b.test/inbox', seen: { 'ann@b.test': true } }],
  ['ann@', { 'ann@b.test': true }],
  [KEY, { it: KEY, path: `/srv/${KEY}/a`, seen: { [`k${KEY}`]: 1 } }],
  [KEY, { a: `https://a.test/${KEY}?k=${KEY}`, b: `https://u:${KEY}@a.test`, c: `https://${KEY}.a.test` }],
  [KEY, { link: `https://${KEY.slice(0, 6)}@a.test` }],
  ['5551234', { it: 5551234, text: '5551234', path: '/srv/5551234/a' }],
  ['sk-', { it: 'sk-live-abc' }],
])('never copies %s from %j, however often it came', (secret, args) => {
  const text = String(draftOf(times(50, () => callOf('tool', args))));
  expect(text.toLowerCase()).not.toContain(secret.slice(0, 6).toLowerCase());
});

test('allows the groups of session actions that were used, and no others', () => {
  const using = (...names) =>
    draftOf(names.map((name) => ({ action: SESSION_ACTIONS[name], arguments: {}, inputActions: [] }))).toJS();
  expect(using('listTools', 'readResource', 'complete')).toEqual({ version: 2, session: ['resources'] });
  expect(using('complete')).toEqual({ version: 2, actions: { 'mcp.session.complete': true } });
  const answered = { ...callOf('tool', {}), inputActions: [SESSION_ACTIONS.sampling] };
  expect(draftOf([answered]).toJS().session).toEqual(['sampling']);
});

test('keeps its comments as a part of a larger file', () => {
  const draft = draftOf([callOf('read', { path: '/srv/docs/a.md' })]);
  const file = new Document({ servers: { docs: {} } });
  file.setIn(['servers', 'docs', 'policy'], draft.contents);
  expect(String(file)).toMatch(/# Learned from 1 call.*# 1 path, in 1 folder/s);
  expect(parse(String(file)).servers.docs.policy).toEqual(draft.toJS());
});

test('allows a call that is too large to check item by item', async () => {
  await expectAllowed([callOf('tool', { ids: times(5000, (n) => String(n).padStart(60, 'a')) })]);
});

test('fits a mandate by dropping inner rules, and then the rarest tools', async () => {
  const fields = (n) => Object.fromEntries(times(10, (field) => [`f${field}`, `id-${n}`]));
  const nested = times(150, (n) => callOf(`t${n % 50}`, { row: fields(n) }));
  await expectAllowed(nested);
  expect(String(draftOf(nested))).toMatch(/left out, or the mandate would be too large.*fields/s);

  const flat = times(101, (n) => callOf(`t${Math.min(n >> 1, 49)}`, fields(n)));
  const trial = await trialOf(flat);
  const refused = flat.filter((call) => trial.decide(call).code === 'ACT_ACTION_NOT_GRANTED');
  expect(String(draftOf(flat))).toContain(`refuses ${refused.length} calls to those used least`);
  expect(trial.decide(flat.at(-1)).verdict).toBe('allowed');
});

const words = (list) => fc.constantFrom(...list.split('|'));
const joined = (piece) => fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
const anyText = fc.string({ unit: 'grapheme', maxLength: 8 });
const name = fc.oneof(
  words(
    'a|b|path|token|query|A|a.b|a/b|/a|~|~1||*|a[0].b|a[0]|__proto__|constructor|<<|0|007|null|# x|a: b|“a”|é|$.a|-|\n',
  ),
  anyText,
);
const tool = fc.oneof(
  words('t|u|t*|mcp.session.other|session.roots|__proto__|007|1e3|true|“t”|t\n'),
  anyText.filter(Boolean),
);
const kinds = [
  fc.tuple(
    words('/|/srv/|/home/u/|c:/|C:/w/|//'),
    joined(words('a/|b/|é/|e\u0301/|a.md|../|./|/| |"|\\|%2e|:|.|“|\0')),
  ),
  fc.tuple(
    words('https://|HTTP://|file://|x://'),
    words('a.test|A.test|a.test.|*.a.test|[::1]|0x7f.1|u@a.test|é.test|a_b'),
    joined(words(':443|:0080|:99999|/|/..|/%2f|?q|#| |\\')),
  ),
  fc.tuple(words('#|W|a|+|.|x|_|'), fc.nat(999_999), words('|-x|.0|:')),
  fc.tuple(words('#W|#X'), fc.integer({ min: 10_000, max: 99_999 }), words('+x.')),
  fc.tuple(words('open|yes|null|true|NO|e1|y')),
  fc.tuple(words("a|o'b|a+b"), words('@b.test|@b|@b.test,c@d.test')),
].map((parts) => parts.map((pieces) => pieces.join('')));
const plain = [
  ...kinds,
  anyText,
  fc.boolean(),
  fc.integer(),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
];
/** Gives a generator of values that are mostly alike, as one argument's are. */
const kindOf = (depth) =>
  fc.oneof(
    { weight: 3, arbitrary: fc.constantFrom(...plain) },
    fc.constant(fc.jsonValue({ maxDepth: 2 })),
    fc.constantFrom(...plain).map((kind) => fc.option(kind)),
    ...(depth > 0
      ? [kindOf(depth - 1).map((kind) => fc.array(kind, { maxLength: 3 })), objectKindOf(depth - 1)]
      : []),
  );
const objectKindOf = (depth) =>
  fc
    .array(fc.tuple(name, kindOf(depth)), { maxLength: 3 })
    .map((members) =>
      fc
        .tuple(...members.map(([key, kind]) => fc.option(fc.tuple(fc.constant(key), kind), { freq: 20 })))
        .map((entries) => Object.fromEntries(entries.filter(Boolean))),
    );
const callsOfTool = fc
  .tuple(tool, objectKindOf(2), fc.constantFrom(1, 2, 4, 30))
  .chain(([called, args, count]) =>
    fc.array(
      args.map((value) => callOf(called, JSON.parse(JSON.stringify(value)))),
      { minLength: count, maxLength: count },
    ),
  );

test('a policy that was learned from calls allows those calls', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(callsOfTool, { minLength: 1, maxLength: 4 }), (calls) =>
      expectAllowed(calls.flat()),
    ),
    { seed: 1, numRuns: full ? 400 : 60 },
  );
});
