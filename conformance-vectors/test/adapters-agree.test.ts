// The adapters are written from docs/constraints.md. Where one decides a random case otherwise than the
// packages do, that page is incomplete or one of the three is wrong. .ci/conformance runs this.
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { AGENT, DELEGABLE, extend, HELPER, keyring, signed } from '../dist/generate/act-parts.js';
import { NOW } from '../dist/generate/fixtures.js';
import { Adapter } from '../dist/runner/adapter.js';
import { builtIn } from '../dist/runner/implementation.js';

const { ACTECT_TEST_PYTHON_ADAPTER: python, ACTECT_TEST_GO_ADAPTER: go } = process.env;
const CASES = process.env.ACTECT_TEST_FULL ? 3000 : 300;

let seed = 1;
function below(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}
const pick = (...choices) => choices[below(choices.length)];
const some = (make, most) => Array.from({ length: below(most + 1) }, make);
const text = (...pieces) => some(() => pick(...pieces), 4).join('');
const rarely = (odd, usual) => (below(25) === 0 ? odd : usual);

const path = () =>
  pick('/p', '/p', '/p/a', 'C:/p', 'c:/p', '/', '') +
  text('/', '/a', '/.', '/..', ' ', '%20', '%2e', ':', '\uff0e', '.', 'é');
const uri = () =>
  pick(
    'file://',
    'file:',
    'FILE://localhost',
    'file:///',
    'file://h',
    'git+file://',
    'jar:file:',
    'profile:',
    'my-file:',
    'file+x:',
    'x:',
    ' file:',
    '',
  ) +
  path() +
  text('', '', '', '%', '%2f', '%ff', '?', '#');
const url = () =>
  pick('https://', 'https://', 'HTTPS://', 'http://', 'x://') +
  pick(
    'ok.test',
    'ok.test',
    'a.ok.test',
    'OK.test',
    'u@ok.test',
    '*.ok.test',
    '.ok.test',
    'a..ok.test',
    '0x7f.1',
    '[::1]',
  ) +
  pick('', '', '', ':443', ':8', ':') +
  text('/api', '/api', '/', '/.', '/..', '%25', '?a', '#', ';');
const word = () => text('a', 'a', 'b', '/', '.', '\n', '😀');
const plain = () => pick(0, 1, 2.5, 9, -1, true, null, 'a', 'ab', '/p/a');
const value = (depth = 2) =>
  pick(
    plain,
    plain,
    path,
    uri,
    url,
    word,
    ...(depth ? [() => some(() => value(depth - 1), 2), () => members(depth - 1)] : []),
  )();
const members = (depth) => Object.fromEntries(some(() => [pick('a', 'a', 'b', 'A'), value(depth)], 2));

const OPERANDS = {
  any: () => true,
  equals: () => value(1),
  one_of: () => [plain(), ...some(plain, 2)],
  none_of: () => [plain(), ...some(plain, 2)],
  range: () => pick({}, { max: 9 }, { min: 0 }, { min: 1, max: 2.5 }),
  max_length: () => below(4),
  glob: () => text('a', 'b', '/', '*', '**', '**/', '?', '\\*'),
  pattern: () => text('a', '.', '[ab/]', '*', '+', '|', '{2}', '(?i)', '(a|b)', '\\w', '\\pL', '$', '\\Q.'),
  subpath: () => pick('/p', '/', '/p/a', 'C:/p', ['/p/a', '/q'], path()),
  files_under: () => pick('/p', '/', '/p/a', 'C:/p'),
  url: () =>
    pick(
      'https://ok.test',
      'https://ok.test/api',
      'https://*.ok.test',
      'https://a.ok.test/',
      'x://ok.test',
      url(),
    ),
  each: (depth) => (depth ? rules(depth - 1) : { any: true }),
  fields: (depth) => (depth ? args(depth - 1) : {}),
};
const SUITED = { glob: word, pattern: word, subpath: path, files_under: uri, url };

function rules(depth) {
  const names = [0, ...some(() => 0, 1)].map(() => pick(...Object.keys(OPERANDS)));
  const listed = names.map((name) => [rarely('max_rows', name), below(60) ? OPERANDS[name](depth) : plain()]);
  return { ...Object.fromEntries(listed), ...pick({}, {}, {}, { nullable: true }) };
}

function args(depth) {
  const entry = () => [
    pick('a', 'a', 'a', 'b', '/a', '/a/b', '/a/0'),
    { ...rules(depth), ...pick({}, { optional: true }) },
  ];
  return Object.fromEntries(some(entry, 2));
}

const marks = () => pick(['x'], ['y'], ['x', 'y']);
const CONSTRAINTS = {
  ask: () => pick(true, false),
  max_calls: () => below(3),
  rate: () => ({ calls: 1 + below(3), seconds: pick(30, 60) }),
  total: () => ({ argument: pick('a', 'a', '/a', '/a/b'), max: pick(0, 5, 9.5) }),
  marks,
  ask_after: marks,
  refuse_after: marks,
  pin: () => `${pick('A', 'B')}${'A'.repeat(42)}`,
  max_rows: () => below(3),
};

function constraints() {
  const listed = some(() => pick(...Object.keys(CONSTRAINTS)), 2).map((name) => [
    name,
    rarely(plain(), CONSTRAINTS[name]()),
  ]);
  const made = { ...pick({}, { args: args(2) }, { args: args(1) }), ...Object.fromEntries(listed) };
  return made.total && below(2) ? { ...made, ask_over_total: pick(true, false) } : made;
}

const limits = () => pick({}, {}, {}, { max_calls: below(3) }, { marks_last: pick(60, 90) });
const granting = (alternatives) => alternatives.map((one) => ({ action: 'a', constraints: one }));
const evaluation = (cap, given, more) => ({
  operation: 'evaluate',
  input: { chain: [{ cap: granting(cap), ...more }], action: 'a', arguments: given },
});

/** A copy with one member, at any depth, dropped or replaced. */
function changed(object) {
  const name = pick(...Object.keys(object), ...Object.keys(object), 'new');
  const { [name]: member, ...others } = object;
  if (name === 'new') return { ...object, ...(object.args ? constraints() : pick(rules, args)(1)) };
  if (!below(4)) return others;
  const again = CONSTRAINTS[name] ?? OPERANDS[name];
  if (again && !['each', 'fields'].includes(name)) return { ...object, [name]: again(1) };
  return { ...object, [name]: member?.constructor === Object ? changed(member) : !member };
}

/** Whether a capability is well-formed, whatever its unknown rules. */
async function isSound({ max_rows, ...known }) {
  const renamed = JSON.parse(JSON.stringify(known).replaceAll('max_rows', 'equals'));
  return !(await builtIn('act', evaluation([renamed], {}))).code?.startsWith('ACT_CONSTRAINT');
}

// The docs leave open whether a chain with a malformed capability verifies, as that allows no call.
async function delegation(parent, child, own = limits()) {
  for (const one of [...parent, child]) if (!(await isSound(one))) return undefined;
  const root = await signed({ ...DELEGABLE, cap: granting(parent), limits: own });
  const stated = below(5) ? own : limits();
  const chain = await extend([root], { cap: granting([child]), limits: stated });
  return {
    operation: 'verifyMandate',
    input: { chain, keys, audience: 'server', trustedIssuers: ['user'], now: NOW },
    shown: { parent, child, limits: [own, stated] },
  };
}

const keys = keyring({}, AGENT, HELPER);
const KINDS = {
  'one rule on one value'() {
    const name = pick(...Object.keys(SUITED));
    return evaluation([{ args: { a: { [name]: OPERANDS[name]() } } }], { a: SUITED[name]() });
  },
  'a whole call': () =>
    evaluation([constraints(), ...some(constraints, 1)], members(2), { limits: limits() }),
  'one rule under another'() {
    const name = pick(...Object.keys(OPERANDS));
    const [parent, child] = [0, 1].map(() => ({ args: { a: { [name]: OPERANDS[name](1) } } }));
    return delegation([parent], child, {});
  },
  'a changed child'() {
    const parent = constraints();
    return delegation([parent, ...some(constraints, 1)], changed(parent));
  },
};

describe.skipIf(!python || !go)('the packages and the adapters agree on', () => {
  it.each(Object.keys(KINDS))(
    '%s',
    async (kind) => {
      seed = 1;
      const adapters = { python: new Adapter(python, 60), go: new Adapter(go, 60) };
      onTestFinished(() => Promise.all(Object.values(adapters).map((adapter) => adapter.close())));
      const [differences, accepted] = [[], []];
      for (let index = 0; index < CASES; index++) {
        let made = await KINDS[kind]();
        while (!made) made = await KINDS[kind]();
        const { shown, ...question } = made;
        const ours = await builtIn('act', question);
        if (ours.valid) accepted.push(index);
        for (const [language, adapter] of Object.entries(adapters)) {
          const theirs = await adapter.ask('act', question).catch(String);
          // They also leave open the code for a capability that is both malformed and unknown.
          const isUnsound = [ours, theirs].every(({ code }) => code?.startsWith('ACT_CONSTRAINT'));
          if (isUnsound || isDeepStrictEqual(theirs, ours)) continue;
          const gist = (answer) =>
            answer.code ?? (shown && answer.valid ? 'accepted' : (answer.output ?? answer));
          differences.push(
            JSON.stringify({ ours: gist(ours), [language]: gist(theirs), ...(shown ?? question.input) }),
          );
        }
      }
      const shortest = differences.sort((a, b) => a.length - b.length).slice(0, 30);
      expect(shortest.join('\n')).toBe('');
      expect(accepted.length / CASES).toBeGreaterThan(0.05);
      expect(accepted.length / CASES).toBeLessThan(0.95);
    },
    600_000,
  );
});
