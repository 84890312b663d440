import type { Recipe } from '../types.js';
import {
  AGENT,
  type Changes,
  CLAIMS,
  claimsOf,
  constraints,
  DELEGABLE,
  extend,
  HELPER,
  helperKey,
  keyring,
  mandateCases,
  type Outcome,
  ourReading,
  PIN,
  signed,
} from './act-parts.js';
import { NOW, withNegatedS } from './fixtures.js';

const keys = keyring({}, AGENT, HELPER);
const chain = mandateCases('chain', ourReading('6'), { keys });
const narrowingCase = mandateCases('narrowing', `${ourReading('6')}; ${constraints('Narrowing')}`, { keys });

const root = [await signed(DELEGABLE)];
const oneHop = await extend(root);
const twoHops = await extend(oneHop);
const [grandchild, child, top] = twoHops as [string, string, string];
const [firstEntry, secondEntry] = claimsOf(grandchild).del.chain;

function narrowing(name: string, why: string, outcome: Outcome, parent: Changes, changes: Changes) {
  return narrowingCase(
    name,
    why,
    outcome,
    signed({ ...DELEGABLE, ...parent }).then((token) => extend([token], changes)),
  );
}

const reading = (...alternatives: (object | undefined)[]) => ({
  cap: alternatives.map((constraints) => ({ action: 'files.read', constraints })),
});
const args = (listed: object) => reading({ args: listed });
const asking = (...actions: string[]) => ({ oversight: { requires_approval_for: actions } });
const rate = (calls: number, seconds: number) => ({ rate: { calls, seconds } });
const ANY = { any: true };
const OPTIONAL = { any: true, optional: true };

/** Constraints in the parent, then in a narrower child and in a wider one. */
function constraint(
  name: string,
  parent: object,
  narrower: object,
  wider: object,
  grant: (stated: object) => Changes = reading,
): Recipe[] {
  const says = (child: object) => `${JSON.stringify(child)} under ${JSON.stringify(parent)}.`;
  return [
    narrowing(`${name}-narrower`, says(narrower), 'ok', grant(parent), grant(narrower)),
    narrowing(`${name}-wider`, says(wider), 'ACT_WIDENS_CONSTRAINT', grant(parent), grant(wider)),
  ];
}

/** The same for one argument's rules. */
const rule = (name: string, parent: object, narrower: object, wider: object) =>
  constraint(name, parent, narrower, wider, (a) => args({ a }));
const total = (max: number, argument = 'n') => ({ total: { argument, max } });

// biome-ignore format: one case a line reads as a table
export const chainRecipes: Recipe[] = [
  chain('one-hop', 'The agent delegates with ES256.', 'ok', oneHop),
  chain('two-hops', 'The helper delegates again, with Ed25519, to the greatest depth.', 'ok', twoHops),
  chain('at-length-limit', 'The limit is inclusive.', 'ok', twoHops, { options: { maxChainDepth: 2 } }),
  chain('too-long', "Past the verifier's own limit.", 'ACT_CHAIN_TOO_LONG', twoHops, { options: { maxChainDepth: 1 } }),
  chain('too-deep', "Past the issuer's `max_depth`.", 'ACT_DEPTH_EXCEEDED', extend(twoHops)),
  chain('past-own-depth', 'Past its own `max_depth`.', 'ACT_DEPTH_EXCEEDED', extend(root, {}, { del: { max_depth: 0 } })),
  chain('not-delegable', 'A mandate without `del` cannot be delegated.', 'ACT_NOT_DELEGABLE', extend([await signed()])),
  chain('no-parent', 'A child cannot be verified alone.', 'ACT_CHAIN_INCOMPLETE', child, { trustedIssuers: ['user', 'agent'] }),
  chain('root-first', 'The leaf comes first.', 'ACT_CHAIN_INCOMPLETE', [top, child]),
  chain('link-left-out', 'Every ancestor is needed.', 'ACT_CHAIN_MISMATCH', [grandchild, top]),
  chain('two-roots', 'The first was not delegated at all.', 'ACT_CHAIN_MISMATCH', [await signed({ jti: 'other' }), top]),
  chain('other-parent', 'The entry names another mandate.', 'ACT_CHAIN_MISMATCH', extend(root, {}, { entry: { jti: 'other' } })),
  chain('rewritten-entry', "Earlier entries are the parent's own.", 'ACT_CHAIN_MISMATCH', extend(oneHop, {}, { del: { chain: [{ ...firstEntry, delegator: 'other' }, secondEntry] } })),
  chain('pasted-entry', "The helper copied the agent's entry into a mandate of its own.", 'ACT_CHAIN_DELEGATOR', extend(root, { iss: 'helper' }, { key: helperKey, entry: firstEntry })),
  chain('other-delegator', "The delegator is the parent's subject.", 'ACT_CHAIN_DELEGATOR', extend(root, {}, { entry: { delegator: 'helper' } })),
  chain('signed-by-other', "The helper signed in the agent's name.", 'ACT_KEY_OWNER', extend(root, {}, { key: helperKey })),
  chain('entry-signature', 'The signature is of another mandate.', 'ACT_CHAIN_SIGNATURE', extend(root, {}, { entry: { sig: secondEntry.sig } })),
  chain('parent-re-encoded', "The entry covers the parent's exact bytes.", 'ACT_CHAIN_SIGNATURE', [child, withNegatedS(top)]),
  chain('reused-jti', 'Identity is issuer and `jti` together.', 'ok', extend(root, { jti: CLAIMS.jti })),
  chain('repeated-identity', 'Two links would share one budget.', 'ACT_CHAIN_DUPLICATE', extend(await extend(root, { sub: 'agent', jti: 'same' }), { jti: 'same' })),
  chain('untrusted-root', 'Trusting a delegator does not help.', 'ACT_ISSUER_UNTRUSTED', oneHop, { trustedIssuers: ['agent'] }),
  chain('compromised-delegator', 'Every key in the chain counts.', 'ACT_KEY_COMPROMISED', twoHops, { keys: keyring({}, { ...AGENT, compromised: true }, HELPER) }),
  chain('parent-not-yet-valid', "Every link's period counts.", 'ACT_NOT_YET_VALID', extend([await signed({ ...DELEGABLE, iat: NOW + 31 })], { iat: NOW })),

  narrowing('action-narrower', 'One action of two.', 'ok', {}, reading(undefined)),
  narrowing('action-wider', 'An action that the parent lacks.', 'ACT_WIDENS_ACTION', {}, { cap: [{ action: 'files.delete' }] }),
  narrowing('audience-narrower', 'One audience of two.', 'ok', { aud: ['server', 'archive'] }, { aud: 'server' }),
  narrowing('audience-wider', 'Refused even by the audience that both have.', 'ACT_WIDENS_AUDIENCE', {}, { aud: ['server', 'archive'] }),
  narrowing('lifetime-narrower', 'A second shorter.', 'ok', {}, { exp: CLAIMS.exp - 1 }),
  narrowing('lifetime-wider', 'A second longer.', 'ACT_WIDENS_LIFETIME', {}, { exp: CLAIMS.exp + 1 }),
  narrowingCase('depth-narrower', 'The child may not delegate.', 'ok', extend(root, {}, { del: { max_depth: 1 } })),
  narrowingCase('depth-wider', '`max_depth` may not rise.', 'ACT_WIDENS_DEPTH', extend(root, {}, { del: { max_depth: 3 } })),
  narrowing('approval-added', 'A child may take on a duty.', 'ok', asking('files.write'), asking('files.write', 'files.read')),
  narrowing('approval-moot', 'The child lacks the action altogether.', 'ok', asking('files.write'), { ...reading(undefined), oversight: undefined }),
  narrowing('approval-dropped', 'The child keeps the action without the duty.', 'ACT_WIDENS_APPROVAL', asking('files.write'), asking()),
  narrowing('approval-dropped-aap', "The Agent Authorization Profile's spelling counts.", 'ACT_WIDENS_APPROVAL', { oversight: { requires_human_approval_for: ['files.write'] } }, { oversight: undefined }),
  narrowing('limits-narrower', 'Fewer calls.', 'ok', { limits: { max_calls: 5 } }, { limits: { max_calls: 4 } }),
  narrowing('limits-wider', 'More calls.', 'ACT_WIDENS_BUDGET', { limits: { max_calls: 5 } }, { limits: { max_calls: 6 } }),
  narrowing('limits-dropped', 'A child repeats every limit.', 'ACT_WIDENS_BUDGET', { limits: { max_calls: 5 } }, { limits: undefined }),
  narrowing('max-calls-wider', 'More calls of one action.', 'ACT_WIDENS_BUDGET', reading({ max_calls: 5 }), reading({ max_calls: 6 })),
  narrowing('rate-narrower', 'One a second is never over 60 a minute.', 'ok', reading(rate(60, 60)), reading(rate(1, 1))),
  narrowing('rate-wider', '60 a minute allows 60 in one second.', 'ACT_WIDENS_BUDGET', reading(rate(1, 1)), reading(rate(60, 60))),
  narrowing('args-added', 'A child may add constraints.', 'ok', {}, args({ a: ANY })),
  narrowing('args-dropped', 'Any argument would be allowed.', 'ACT_WIDENS_CONSTRAINT', args({ a: ANY }), reading(undefined)),
  narrowing('argument-added', 'The parent refuses it as unlisted.', 'ACT_WIDENS_CONSTRAINT', args({ a: ANY }), args({ a: ANY, b: OPTIONAL })),
  narrowing('optional-given-up', 'The child refuses it as unlisted.', 'ok', args({ a: ANY, b: OPTIONAL }), args({ a: ANY })),
  narrowing('required-made-optional', 'The server would apply its own default.', 'ACT_WIDENS_CONSTRAINT', args({ a: ANY }), args({ a: OPTIONAL })),
  narrowing('object-closed', 'The child lists the members of an open object.', 'ok', args({ a: ANY }), args({ '/a/b': ANY })),
  narrowing('object-opened', 'Unlisted members would be allowed.', 'ACT_WIDENS_CONSTRAINT', args({ '/a/b': ANY }), args({ a: ANY, '/a/b': ANY })),
  narrowing('second-alternative', "Any one of the parent's capabilities may cover it.", 'ok', reading({ args: { a: { equals: 1 } } }, { args: { a: { equals: 2 } } }), args({ a: { equals: 2 } })),
  narrowing('foreign-maximum-narrower', 'An unknown `max_*` number may fall.', 'ok', reading({ max_rows: 5 }), reading({ max_rows: 4 })),
  narrowing('foreign-maximum-wider', 'It may not rise.', 'ACT_WIDENS_CONSTRAINT', reading({ max_rows: 5 }), reading({ max_rows: 6 })),
  narrowing('foreign-changed', 'Any other unknown constraint must stay as it is.', 'ACT_WIDENS_CONSTRAINT', reading({ region: 'eu' }), reading({ region: 'us' })),
  ...rule('equals', { equals: 'a' }, { one_of: ['a'] }, { equals: 'b' }),
  ...rule('one-of', { one_of: [1, 2, 3] }, { one_of: [3, 1] }, { one_of: [3, 4] }),
  ...rule('range', { range: { min: 1, max: 9 } }, { range: { min: 2, max: 9 } }, { range: { max: 5 } }),
  ...rule('listed-values', { range: { max: 9 } }, { one_of: [1, 9] }, { one_of: [1, 10] }),
  ...rule('max-length', { max_length: 5 }, { max_length: 4 }, { max_length: 6 }),
  ...rule('glob', { glob: 'docs/*' }, { glob: 'docs/a*.md' }, { glob: 'docs/**' }),
  ...rule('glob-folders', { glob: '**/*.md' }, { glob: 'docs/**/?.md' }, { glob: '**/*.md*' }),
  ...rule('subpath', { subpath: '/p' }, { subpath: ['/p/a', '/p/b'] }, { subpath: '/p-evil' }),
  ...rule('url', { url: 'https://ok.test/api' }, { url: 'https://ok.test/api/v1' }, { url: 'https://ok.test' }),
  ...rule('url-subdomain', { url: 'https://*.ok.test' }, { url: 'https://*.a.ok.test' }, { url: 'https://*.test' }),
  ...rule('files-under', { files_under: '/p' }, { files_under: '/p/a' }, { files_under: '/' }),
  ...rule('pattern', { pattern: '[a-z]+' }, { pattern: '[a-z]+', max_length: 3 }, { pattern: '.+' }),
  ...rule('pattern-listed', { pattern: '[a-z]+' }, { one_of: ['a', 'bc'] }, { one_of: ['a', 'B'] }),
  ...rule('none-of', { none_of: ['a', 'b'] }, { none_of: ['b', 'c', 'a'] }, { none_of: ['a', 'c'] }),
  ...rule('nullable-dropped', { max_length: 5, nullable: true }, { max_length: 5 }, { max_length: 6, nullable: true }),
  ...rule('nullable-added', { one_of: [1, 2] }, { equals: 1, nullable: false }, { equals: 1, nullable: true }),
  ...rule('fields', { fields: { b: { range: { max: 5 } }, c: OPTIONAL } }, { fields: { b: { range: { max: 4 } } } }, { fields: { b: { range: { max: 5 } }, d: OPTIONAL } }),
  narrowing('ask-added', 'A child may ask where its parent does not.', 'ok', reading(undefined), reading({ ask: true })),
  narrowing('ask-dropped', 'It may not stop asking.', 'ACT_WIDENS_APPROVAL', reading({ ask: true }), reading({ ask: false })),
  narrowing('ask-free-alternative', 'It may keep only the capability that does not ask.', 'ok', reading({ args: { a: { equals: 1 } } }, { ask: true }), args({ a: { equals: 1 } })),
  ...constraint('total', total(5), total(4), total(6)),
  ...constraint('total-argument', total(5), total(5), total(5, 'm')),
  ...constraint('total-pointer', total(5), total(5, '/n'), total(5, '/n/0')),
  ...constraint('total-asking', total(5), { ...total(5), ask_over_total: false }, { ...total(5), ask_over_total: true }),
  ...constraint('total-asked', { ...total(5), ask_over_total: true }, total(5), {}),
  ...constraint('marks', { marks: ['a', 'b'] }, { marks: ['c', 'b', 'a'] }, { marks: ['a'] }),
  ...constraint('refuse-after', { refuse_after: ['a', 'b'] }, { refuse_after: ['b'] }, { ask_after: ['b'] }),
  ...constraint('ask-after', { ask_after: ['a', 'b'] }, { refuse_after: ['b'] }, { ask_after: ['a', 'b', 'c'] }),
  ...constraint('ask-after-always', { ask_after: ['a'] }, { ask: true }, { ask: false }),
  ...constraint('pin', { pin: PIN }, { pin: PIN }, { pin: 'A'.repeat(43) }),
  narrowing('marks-last-dropped', "Only the root's counts.", 'ok', { limits: { marks_last: 60 } }, { limits: {} }),
  ...rule('each', { each: { subpath: '/p' } }, { each: { subpath: '/p/a' } }, { each: ANY }),
];
