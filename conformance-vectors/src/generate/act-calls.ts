import type { JsonObject } from '@actect/core';
import type { Recipe } from '../types.js';
import { constraints, type Outcome, PIN, verdict } from './act-parts.js';

const ACTION = 'files.read';
const REFUSED = 'ACT_ARGUMENT_REFUSED';
const ANY = { any: true };

const granting = (...alternatives: (object | undefined)[]) => ({
  cap: alternatives.map((constraints) => ({ action: ACTION, constraints })),
});
const childOf = (parent: object, child: object) => [{ ...child, del: { depth: 1 } }, parent];

function evaluation(
  id: string,
  heading: string,
  why: string,
  outcome: Outcome,
  chain: object[],
  given: object,
  output?: JsonObject,
): Recipe {
  return {
    id,
    operation: 'evaluate',
    spec: constraints(heading),
    why,
    input: () => ({ chain, action: ACTION, arguments: given }),
    expect: verdict(outcome, () => ({ approvalRequired: false, budgets: [], ...output })),
  };
}

const call = (
  name: string,
  why: string,
  outcome: Outcome,
  chain: object[],
  given = {},
  output?: JsonObject,
) => evaluation(`call/${name}`, 'How a call is decided', why, outcome, chain, given, output);

const args = (name: string, why: string, outcome: Outcome, listed: object, given: object) =>
  evaluation(`arguments/${name}`, 'Arguments', why, outcome, [granting({ args: listed })], given);

/** Cases of one argument's rules: values that they allow, then values that they refuse, by name. */
function values(prefix: string, rules: object, allowed: object, refused: object): Recipe[] {
  const recipesFor = (named: object, outcome: Outcome, verb: string) =>
    Object.entries(named).map(([name, a]) => {
      const why = `${JSON.stringify(rules)} ${verb} ${JSON.stringify(a)}.`;
      return evaluation(`${prefix}${name}`, 'Rules', why, outcome, [granting({ args: { a: rules } })], { a });
    });
  return [...recipesFor(allowed, 'ok', 'allows'), ...recipesFor(refused, REFUSED, 'refuses')];
}

const malformed = (name: string, why: string, a: object) =>
  args(`malformed-${name}`, why, 'ACT_CONSTRAINT_INVALID', { a }, { a: 1 });

const rate = { calls: 2, seconds: 60 };
const total = { argument: 'n', max: 5 };
const counted = (amount: number, asks = false) => ({
  budgets: [{ hop: 0, capability: 0, total: { ...total, asks }, amount }],
});
/** So many optional arguments, each with a pattern of size 2,048. */
const largest = (count: number) => ({
  args: Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `a${index}`,
      { pattern: 'a{1000}b{1000}c{42}|d*', optional: true },
    ]),
  ),
});
const only = (value: number) => ({ args: { a: { equals: value } } });

// biome-ignore format: one case a line reads as a table
export const callRecipes: Recipe[] = [
  call('granted', 'Without `args`, any arguments are allowed.', 'ok', [granting(undefined)], { a: 1 }),
  call('not-granted', 'Actions match whole.', 'ACT_ACTION_NOT_GRANTED', [{ cap: [{ action: 'files' }, { action: 'files.read.all' }] }]),
  call('other-case', 'Actions are case-sensitive.', 'ACT_ACTION_NOT_GRANTED', [{ cap: [{ action: 'files.Read' }] }]),
  call('parent-refuses', 'Every mandate must allow the call.', REFUSED, childOf(granting(only(1)), granting(undefined)), { a: 2 }),
  call('child-refuses', 'Every mandate must allow the call.', REFUSED, childOf(granting(undefined), granting(only(1))), { a: 2 }),
  call('approval', "An ancestor's duty holds.", 'ok', childOf({ ...granting(undefined), oversight: { requires_approval_for: [ACTION] } }, granting(undefined)), {}, { approvalRequired: true }),
  call('budgets', 'The call is charged at every hop.', 'ok', childOf({ ...granting({ rate }), limits: { max_calls: 9 } }, granting({ max_calls: 3 })), {}, { budgets: [{ hop: 1, capability: 0, maxCalls: 3 }, { hop: 0, capability: 0, rate }, { hop: 0, maxCalls: 9 }] }),
  call('first-that-fits', 'That capability pays.', 'ok', [granting(only(1), { ...only(2), max_calls: 3 }, { max_calls: 7 })], { a: 2 }, { budgets: [{ hop: 0, capability: 1, maxCalls: 3 }] }),
  call('unknown-constraint', 'It must not pass as no constraint.', 'ACT_CONSTRAINT_UNKNOWN', [granting({ max_rows: 5 })]),
  call('malformed-budget', 'It must not pass as no budget.', 'ACT_CONSTRAINT_INVALID', [granting({ rate: '5/min' })]),
  call('ask-other-alternative', '`ask` belongs to its own capability.', 'ok', [granting(only(1), { ask: true })], { a: 1 }),
  call('ask', 'The capability that fits has `ask`.', 'ok', [granting(only(1), { ask: true })], { a: 2 }, { approvalRequired: true }),
  call('ask-false', 'It is the same as no `ask`.', 'ok', [granting({ ask: false })]),
  call('ask-in-parent', "An ancestor's `ask` holds.", 'ok', childOf(granting({ ask: true }), granting(undefined)), {}, { approvalRequired: true }),
  call('ask-refuses', 'No approval lifts a rule.', REFUSED, [granting({ ...only(1), ask: true })], { a: 2 }),
  call('ask-malformed', 'It must not pass as no duty.', 'ACT_CONSTRAINT_INVALID', [granting({ ask: 'yes' })]),

  args('none-listed', 'An empty `args` allows no arguments.', 'ok', {}, {}),
  args('unlisted', 'What is not listed is refused.', 'ACT_ARGUMENT_UNLISTED', { a: ANY }, { a: 1, b: 2 }),
  args('missing', 'What is listed is required.', 'ACT_ARGUMENT_MISSING', { a: ANY }, {}),
  args('optional-absent', 'Unless it is optional.', 'ok', { a: { equals: 1, optional: true } }, {}),
  args('optional-null', 'Null is a value.', REFUSED, { a: { equals: 1, optional: true } }, { a: null }),
  args('proto-unlisted', '`__proto__` is an ordinary name.', 'ACT_ARGUMENT_UNLISTED', {}, { ['__proto__']: {} }),
  args('proto-listed', '`__proto__` is an ordinary name.', 'ok', { ['__proto__']: { equals: 1 } }, { ['__proto__']: 1 }),
  args('inherited-name', 'Only what was sent is present.', 'ACT_ARGUMENT_MISSING', { constructor: ANY }, {}),
  args('pointer', 'A key that begins with a slash is a JSON Pointer.', 'ok', { '/a/b~1c~0/0': { equals: 1 } }, { a: { 'b/c~': [1] } }),
  args('pointer-refuses', 'Its rules apply to the member.', REFUSED, { '/a/b': { equals: 1 } }, { a: { b: 2 } }),
  args('pointer-sibling', 'A pointer closes the objects on its way.', 'ACT_ARGUMENT_UNLISTED', { '/a/b': ANY }, { a: { b: 1, c: 2 } }),
  args('pointer-later-item', 'And the arrays.', 'ACT_ARGUMENT_UNLISTED', { '/a/0': ANY }, { a: [1, 2] }),
  args('pointer-into-text', 'A string could hold the object in encoded form.', REFUSED, { '/a/b': { ...ANY, optional: true } }, { a: '{"b":1}' }),
  args('pointer-open-object', 'Listing the object itself opens it.', 'ok', { a: ANY, '/a/b': { equals: 1 } }, { a: { b: 1, c: 2 } }),
  args('pointer-other-case', 'A server may read "B" as the constrained "b".', 'ACT_ARGUMENT_UNLISTED', { a: ANY, '/a/b': { equals: 1, optional: true } }, { a: { B: 2 } }),
  args('unknown-rule', 'It refuses even where the argument is absent.', 'ACT_CONSTRAINT_UNKNOWN', { a: { regex: '.*', optional: true } }, {}),
  args('listed-twice', 'Both keys name one argument.', 'ACT_CONSTRAINT_INVALID', { a: ANY, '/a': ANY }, { a: 1 }),
  args('bad-pointer', 'A tilde is followed by 0 or 1.', 'ACT_CONSTRAINT_INVALID', { '/a~': ANY }, { 'a~': 1 }),
  malformed('no-rule', 'Any value is written `any: true`.', {}),
  malformed('any', '`any` takes true.', { any: false }),
  malformed('range', 'A misspelt bound must not pass as none.', { range: { maximum: 0 } }),
  malformed('subpath', 'A folder is absolute.', { subpath: 'docs' }),
  malformed('url', 'A base has no query.', { url: 'https://ok.test/?q=1' }),
  malformed('glob', 'There are no braces.', { glob: '*.{md,txt}' }),
  malformed('none-of', '`none_of` lists plain values.', { none_of: [['main']] }),
  malformed('nullable', '`nullable` is no rule by itself.', { nullable: true }),
  malformed('fields', '`fields` takes an object.', { fields: ['b'] }),
  malformed('files-under', 'A folder is a path, not a URI.', { files_under: 'file:///p' }),
  malformed('pattern-lookahead', 'RE2 has no lookaround.', { pattern: '(?!a).*' }),
  malformed('pattern-backreference', 'RE2 has no backreferences.', { pattern: '(a)\\1' }),
  malformed('pattern-size', 'Its size is 2,049, and 2,048 is the most.', { pattern: 'a{1000}b{1000}c{46}' }),

  ...values('value/any-', ANY, { null: null, object: { b: [1] } }, {}),
  ...values('value/equals-', { equals: { x: 1, y: [2] } }, { 'other-order': { y: [2], x: 1 } }, { 'extra-member': { x: 1, y: [2], z: 3 }, text: { x: '1', y: [2] }, boolean: { x: true, y: [2] } }),
  ...values('value/one-of-', { one_of: ['a', 1, null] }, { text: 'a', null: null }, { 'other-case': 'A', 'in-list': ['a'] }),
  ...values('value/range-', { range: { min: 1, max: 9 } }, { lowest: 1, highest: 9, fraction: 1.5 }, { below: 0, above: 9.5, text: '5', boolean: true }),
  ...values('value/max-length-', { max_length: 2 }, { 'code-points': '😀😀', items: [1, 2] }, { 'long-text': 'abc', 'long-list': [1, 2, 3], number: 1 }),
  ...values('value/both-', { glob: 'a*', max_length: 2 }, { hold: 'ab' }, { 'one-fails': 'abc' }),
  ...values('value/none-of-', { none_of: ['main', 0] }, { other: 'dev', 'other-case': 'Main', 'other-type': false, null: null }, { text: 'main', number: 0, 'in-list': ['main'], object: {} }),
  ...values('value/nullable-', { range: { max: 9 }, nullable: true }, { null: null, number: 9 }, { above: 10, text: 'null' }),
  ...values('value/nullable-false-', { range: { max: 9 }, nullable: false }, { number: 9 }, { null: null }),
  ...values('value/nullable-items-', { each: { equals: 1, nullable: true } }, { 'null-item': [1, null] }, { 'null-list': null }),
  ...values('value/fields-', { fields: { b: { range: { max: 5 } }, c: { ...ANY, optional: true } } }, { all: { b: 5, c: 1 }, 'optional-absent': { b: 5 } }, { 'breaks-rule': { b: 6 }, missing: { c: 1 }, unlisted: { b: 5, d: 1 }, text: '{"b":5}', null: null }),
  ...values('value/fields-each-', { each: { fields: { 0: { subpath: '/p' } } } }, { inside: [{ 0: '/p/a' }, { 0: '/p/b' }] }, { 'second-outside': [{ 0: '/p/a' }, { 0: '/q' }], list: [['/p/a']] }),

  call('total', 'The caller must add the amount to the sum.', 'ok', [granting({ total })], { n: 1.5 }, counted(1.5)),
  call('total-asks', 'Past the total, it must ask.', 'ok', [granting({ total, ask_over_total: true })], { n: 7 }, counted(7, true)),
  call('total-text', 'No later capability is tried.', REFUSED, [granting({ total }, undefined)], { n: '1' }),
  call('total-missing', 'The amount cannot be told.', 'ACT_ARGUMENT_MISSING', [granting({ total })]),
  call('total-lookalike', 'A server may read "N" as the amount.', 'ACT_ARGUMENT_UNLISTED', [granting({ total })], { n: 1, N: 900 }),
  call('ask-over-no-total', 'It needs a `total`.', 'ACT_CONSTRAINT_INVALID', [granting({ ask_over_total: true })]),
  call('marks', 'The guard applies these, so alone they refuse nothing.', 'ok', [granting({ marks: ['a'], ask_after: ['a'], refuse_after: ['b'], pin: PIN })]),
  call('marks-empty', 'A list of marks has a name or more.', 'ACT_CONSTRAINT_INVALID', [granting({ marks: [] })]),
  call('pin-malformed', 'A pin is a digest.', 'ACT_CONSTRAINT_INVALID', [granting({ pin: 'latest' })]),
  call('unknown-passed-over', 'The next capability is tried.', 'ok', [granting({ region: 'eu' }, undefined)]),
  call('unknown-beside-marks', 'The next capability would set no mark.', 'ACT_CONSTRAINT_UNKNOWN', [granting(only(1), { region: 'eu', marks: ['a'] }, undefined)]),
  call('patterns-at-limit', 'Their sizes add up to 32,768.', 'ok', [granting(largest(16))]),
  call('patterns-past-limit', 'They add up to more.', 'ACT_CONSTRAINT_INVALID', [granting(largest(17))]),
  call('out-of-steps', 'The match would cost 2,048 × 2,049 steps, and no later capability is tried.', REFUSED, [granting(largest(1), undefined)], { a0: 'd'.repeat(2048) }),
  malformed('pattern-empty', 'A pattern has a piece or more.', { pattern: '' }),
  malformed('url-host', "A base's host begins with no dot.", { url: 'https://.ok.test' }),
  ...values('path/files-under-', { files_under: '/p' }, { 'longer-scheme': 'my-file:/q' }, { 'drive-letter': 'C:/q' }),

  ...values('pattern/', { pattern: '[a-z]{1,3}|\\d+' }, { letters: 'abc', digits: '2026' }, { 'too-long': 'abcd', 'at-start-only': 'a1', 'at-end-only': '-1', 'final-newline': 'abc\n', 'other-case': 'ABC', 'other-digits': '\u0663', empty: '', number: 1, list: ['a'] }),
  ...values('pattern/dot-', { pattern: 'a.b' }, { 'code-point': 'a😀b' }, { newline: 'a\nb' }),
  ...values('pattern/nested-', { pattern: '(a+)+' }, { matches: 'a'.repeat(64) }, { 'no-backtracking': `${'a'.repeat(64)}!` }),
  ...values('pattern/largest-', { pattern: 'a{1000}b{1000}c{43}|d' }, { matches: 'd' }, { other: 'e' }),

  ...values('glob/', { glob: 'docs/*.m?' }, { plain: 'docs/a.md', 'empty-run': 'docs/.md', 'code-point': 'docs/a.m😀' }, { 'star-stops-at-slash': 'docs/a/b.md', 'mark-stops-at-slash': 'docs/a.m/', 'whole-text': 'docs/a.mdx', 'other-case': 'Docs/a.md', number: 1 }),
  ...values('glob/folders-', { glob: 'docs/**/a' }, { none: 'docs/a', two: 'docs/x/y/a' }, { partial: 'docs/xa', parent: 'docs/../a' }),
  ...values('glob/escape-', { glob: ['\\*', '\\[a]'] }, { star: '*', bracket: '[a]' }, { 'no-wildcard': 'a' }),

  ...values('path/', { subpath: '/p' },
    { inside: '/p/a/b.txt', itself: '/p', 'final-slash': '/p/', 'needless-parts': '/p/.//a', 'dots-in-name': '/p/..a/b..', 'inner-space-and-tilde': '/p/a b/~c', accents: '/p/é' },
    { sibling: '/p-evil/x', above: '/', parent: '/p/../q', 'parent-staying-inside': '/p/a/../b', 'final-parent': '/p/..', relative: 'p/a', home: '~/p', empty: '', nul: '/p/a\0.txt', newline: '/p/a\n', backslash: '/p/a\\b', quoted: '"/p/a"', 'final-quote': "/p/..'", 'first-space': ' /p/a', 'final-space': '/p/a /', 'parent-with-space': '/p/.. /q', 'two-slashes': '//p/a', encoded: '/p/%2e%2e/q', 'full-width': '/p/．．/q', 'other-case': '/P/a', 'file-url': 'file:///p/a', list: ['/p/a'] }),
  ...values('path/normal-form-', { subpath: '/\u00e9' }, { same: '/\u00e9/a' }, { other: '/e\u0301/a' }),
  ...values('path/drive-', { subpath: 'C:/p' }, { inside: 'c:/p/a' }, { other: 'D:/p/a', stream: 'C:/p/a:b', 'final-dot': 'C:/p/a./b' }),
  ...values('path/each-', { each: { subpath: ['/p', '/q'] } }, { 'all-inside': ['/p/a', '/q/b'], empty: [] }, { 'one-outside': ['/p/a', '/r'], 'not-a-list': '/p/a' }),
  ...values('path/files-under-', { files_under: '/p' },
    { inside: 'file:///p/a%20b', localhost: 'file://localhost/p/a', 'one-slash': 'file:/p/a', 'other-scheme': 'notes://1' },
    { outside: 'file:///q', sibling: 'file:///p-evil', 'scheme-case': 'FILE:///q', parent: 'file:///p/../q', 'encoded-parent': 'file:///p/%2e%2e/q', 'encoded-slash': 'file:///p%2fa', 'bad-escape': 'file:///p/%', host: 'file://host/p/a', query: 'file:///p/a?b', wrapped: 'git+file:///q', 'no-scheme': '/p/a', number: 1 }),

  ...values('url/', { url: 'https://ok.test' },
    { bare: 'https://ok.test', 'path-and-query': 'https://ok.test/a?to=b@c#d', 'default-port': 'HTTPS://OK.test:443/' },
    { 'user-name': 'https://ok.test@evil.test', 'user-name-on-host': 'https://a@ok.test', 'longer-host': 'https://ok.test.evil.test', subdomain: 'https://a.ok.test', scheme: 'http://ok.test', port: 'https://ok.test:8443', backslash: 'https://ok.test\\@evil.test', tab: 'https://ok.\ttest', 'no-slashes': 'https:ok.test', 'three-slashes': 'https:///ok.test', 'encoded-host': 'https://ok%2etest', 'kelvin-sign': 'https://o\u212a.test', relative: '//ok.test' }),
  ...values('url/prefix-', { url: 'https://ok.test/api' }, { itself: 'https://ok.test/api?a=../b', below: 'https://ok.test/api/v1' }, { sibling: 'https://ok.test/api-admin', parent: 'https://ok.test/x/../api', 'encoded-slash': 'https://ok.test/api/..%2fadmin', semicolon: 'https://ok.test/api/..;/admin' }),
  ...values('url/wildcard-', { url: 'https://*.ok.test' }, { subdomain: 'https://a.b.ok.test' }, { itself: 'https://ok.test', lookalike: 'https://notok.test', semicolon: 'https://evil.test;.ok.test', pattern: 'https://*.ok.test' }),
];
