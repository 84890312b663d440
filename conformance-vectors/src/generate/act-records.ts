import { digest } from '@actect/core';
import type { RecordInput } from '../suites/act.js';
import type { Recipe } from '../types.js';
import {
  AGENT,
  agentKey,
  type Changes,
  CLAIMS,
  claimsOf,
  DELEGABLE,
  draft,
  extend,
  HELPER,
  helperKey,
  keyring,
  type Outcome,
  ourReading,
  signed,
  userKey,
  verdict,
  verifier,
} from './act-parts.js';
import { NOW } from './fixtures.js';

export const EXECUTION = { exec_act: 'files.read', pred: [], exec_ts: NOW - 5, status: 'completed' };

const mandate = [await signed()];
const delegated = await extend([await signed(DELEGABLE)]);
const backdated = await extend([await signed({ ...DELEGABLE, nbf: NOW })], {
  iat: NOW - 600,
  nbf: undefined,
});
const executed = (changes: Changes = {}, key = agentKey) => signed({ ...EXECUTION, ...changes }, {}, key);

function record(
  name: string,
  why: string,
  outcome: Outcome | 'late',
  token: Promise<string>,
  context: Partial<RecordInput> = {},
): Recipe {
  const late = outcome === 'late';
  return {
    id: `record/${name}`,
    operation: 'verifyRecord',
    spec: ourReading('3.2'),
    why,
    input: async () => ({
      token: await token,
      mandate,
      ...verifier(),
      keys: keyring({}, AGENT, HELPER),
      ...context,
    }),
    expect: (input: RecordInput) =>
      verdict(late ? 'ok' : outcome, () => ({ claims: claimsOf(input.token), late })),
  };
}

/** Each record is written as its `jti`, its predecessors and any other claims. */
function graph(
  name: string,
  why: string,
  outcome: Outcome,
  records: [string, string[], Changes?][],
  options?: object,
): Recipe {
  return {
    id: `graph/${name}`,
    operation: 'checkGraph',
    spec: draft('7.1'),
    why,
    input: () => ({
      records: records.map(([jti, pred, others]) => ({ jti, pred, exec_ts: NOW, ...others })),
      options,
    }),
    expect: verdict(outcome, () => undefined),
  };
}

const hashes = { inp_hash: digest('question'), out_hash: digest('answer') };
const YEAR = 365 * 86_400;
const later = { now: NOW + YEAR };
const alone = { mandate: undefined };

// biome-ignore format: one case a line reads as a table
export const recordRecipes: Recipe[] = [
  record('completed', "The mandate's claims and the execution's, signed by `sub`.", 'ok', executed()),
  record('failed', 'A failure, after two other records.', 'ok', executed({ status: 'failed', err: { code: 'timeout', detail: 'no answer' }, pred: ['a', 'b'] })),
  record('partial', 'The third status.', 'ok', executed({ status: 'partial' })),
  record('delegated', 'The helper records its own mandate, with Ed25519.', 'ok', executed(claimsOf(delegated[0] as string), helperKey), { mandate: delegated }),
  record('from-ancestor-start', 'Within the tolerance of the time at which the root came into force.', 'ok', executed({ ...claimsOf(backdated[0] as string), exec_ts: NOW - 30 }, helperKey), { mandate: backdated }),
  record('before-ancestor', 'A backdated child does not put its root in force earlier.', 'ACT_RECORD_EARLY', executed({ ...claimsOf(backdated[0] as string), exec_ts: NOW - 31 }, helperKey), { mandate: backdated }),
  record('a-year-later', 'A record outlives its mandate.', 'ok', executed(), later),
  record('mandate-offered', 'A mandate is not a record.', 'ACT_PHASE', signed()),
  record('signed-by-issuer', 'Only `sub` signs the record.', 'ACT_KEY_OWNER', executed({}, userKey)),
  record('no-status', '`status` is required.', 'ACT_CLAIM_MISSING', executed({ status: undefined })),
  record('no-pred', '`pred` is required, even if empty.', 'ACT_CLAIM_MISSING', executed({ pred: undefined })),
  record('par', 'Revision -01 renamed it `pred`.', 'ACT_CLAIM_OBSOLETE', executed({ pred: undefined, par: [] })),
  record('unknown-status', 'There are three.', 'ACT_CLAIM_INVALID', executed({ status: 'done' })),
  record('completed-with-error', 'The two contradict each other.', 'ACT_CLAIM_INVALID', executed({ err: { code: 'timeout' } })),
  record('prefixed-hash', 'Hashes are bare.', 'ACT_CLAIM_INVALID', executed({ inp_hash: `sha-256:${hashes.inp_hash}` })),
  record('action-not-granted', '`exec_act` is among the capabilities.', 'ACT_ACTION_NOT_GRANTED', executed({ exec_act: 'files.delete' })),
  record('rewritten-cap', 'The executor granted itself an action.', 'ACT_RECORD_MISMATCH', executed({ exec_act: 'files.delete', cap: [{ action: 'files.delete' }] })),
  record('other-jti', "A record keeps its mandate's `jti`.", 'ACT_RECORD_MISMATCH', executed({ jti: 'other' })),
  record('added-claim', 'The issuer never said this.', 'ACT_RECORD_MISMATCH', executed({ wid: 'other' })),
  record('dropped-claim', 'Unknown claims carry over too.', 'ACT_RECORD_MISMATCH', executed(), { mandate: [await signed({ ticket: 7 })] }),
  record('forged-mandate', 'The mandate is verified too.', 'ACT_SIGNATURE', executed(), { mandate: [await signed({}, { kid: 'user' }, agentKey)] }),
  record('alone', "Without the mandate, its claims are the executor's word.", 'ok', executed(), alone),
  record('alone-other-audience', 'The audience still counts.', 'ACT_AUDIENCE', executed({ aud: 'archive' }), alone),
  record('alone-untrusted-issuer', 'So does the issuer that it names.', 'ACT_ISSUER_UNTRUSTED', executed({ iss: 'agent' }), alone),
  record('alone-delegated', 'Its own `iss` must then be trusted.', 'ok', executed(claimsOf(delegated[0] as string), helperKey), { ...alone, trustedIssuers: ['agent'] }),
  record('alone-delegated-untrusted', "Nothing in it leads to the root's issuer.", 'ACT_ISSUER_UNTRUSTED', executed(claimsOf(delegated[0] as string), helperKey), alone),
  record('earliest', 'Within the tolerance of 30 s.', 'ok', executed({ exec_ts: CLAIMS.iat - 30 })),
  record('early', 'Executed before it was authorised.', 'ACT_RECORD_EARLY', executed({ exec_ts: CLAIMS.iat - 31 })),
  record('latest', 'Within the tolerance of 30 s.', 'ok', executed({ exec_ts: NOW + 30 })),
  record('future', 'Not executed yet.', 'ACT_RECORD_FUTURE', executed({ exec_ts: NOW + 31 })),
  record('just-in-time', 'Within the tolerance of 30 s.', 'ok', executed({ exec_ts: CLAIMS.exp + 29 }), { ...later, options: { refuseLate: true } }),
  record('late', 'Reported, and not refused by default.', 'late', executed({ exec_ts: CLAIMS.exp + 30 }), later),
  record('late-refused', 'This verifier refuses it.', 'ACT_RECORD_LATE', executed({ exec_ts: CLAIMS.exp + 30 }), { ...later, options: { refuseLate: true } }),
  record('hashes', 'Both match the data.', 'ok', executed(hashes), { input: 'question', output: 'answer' }),
  record('other-input', 'The data differs.', 'ACT_INPUT_HASH', executed(hashes), { input: 'other' }),
  record('other-output', 'The data differs.', 'ACT_OUTPUT_HASH', executed(hashes), { output: '' }),
  record('hash-absent', 'The record does not vouch for the data.', 'ACT_INPUT_HASH', executed(), { input: 'question' }),
  record('own-predecessor', 'The mandate has the same `jti`, so this is a cycle.', 'ACT_CYCLE', executed({ pred: [CLAIMS.jti] })),

  graph('diamond', 'A fork and a join.', 'ok', [['a', []], ['b', ['a']], ['c', ['a']], ['d', ['b', 'c']]]),
  graph('any-order', 'A successor may be listed first.', 'ok', [['b', ['a']], ['a', []]]),
  graph('duplicate', 'A `jti` is unique, across workflows too.', 'ACT_DUPLICATE', [['a', [], { wid: 'x' }], ['a', [], { wid: 'y' }]]),
  graph('missing-predecessor', 'Every predecessor is a known record.', 'ACT_PREDECESSOR_UNKNOWN', [['b', ['a']]]),
  graph('repeated-predecessor', 'Each is named once.', 'ACT_PREDECESSOR_REPEATED', [['a', []], ['b', ['a', 'a']]]),
  graph('skewed', 'Within the tolerance of 30 s.', 'ok', [['a', [], { exec_ts: NOW + 29 }], ['b', ['a']]]),
  graph('out-of-order', 'The predecessor came later.', 'ACT_PREDECESSOR_ORDER', [['a', [], { exec_ts: NOW + 30 }], ['b', ['a']]]),
  graph('same-second', 'Equal times need no tolerance.', 'ok', [['a', []], ['b', ['a']]], { clockTolerance: 0 }),
  graph('second-later', 'Without a tolerance, one second is too late.', 'ACT_PREDECESSOR_ORDER', [['a', [], { exec_ts: NOW + 1 }], ['b', ['a']]], { clockTolerance: 0 }),
  graph('self-cycle', 'A record cannot follow itself.', 'ACT_CYCLE', [['a', ['a']]]),
  graph('cycle', 'Equal times do not excuse it.', 'ACT_CYCLE', [['r', []], ['a', ['r', 'c']], ['b', ['a']], ['c', ['b']]]),
  graph('other-workflow', 'Allowed by default.', 'ok', [['a', [], { wid: 'x' }], ['b', ['a'], { wid: 'y' }]]),
  graph('other-workflow-refused', 'This verifier keeps workflows apart.', 'ACT_PREDECESSOR_WORKFLOW', [['a', [], { wid: 'x' }], ['b', ['a'], { wid: 'y' }]], { sameWorkflow: true }),
];
