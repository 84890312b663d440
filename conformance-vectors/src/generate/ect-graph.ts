// Replay, and the DAG rules for one arriving token and for a whole run.
import type { EctErrorCode, EctGraphOptions } from '@actect/ect';
import type { Recipe } from '../types.js';
import {
  type Changes,
  CLAIMS,
  draft,
  keyring,
  ourReading,
  signed,
  unsigned,
  verifyCases,
  WORKER,
  workerKey,
} from './ect-parts.js';
import { NOW, testUuid, withNegatedS } from './fixtures.js';

const replay = verifyCases(draft('verification'));
const dag = verifyCases(draft('DAG validation'));
const dagReading = verifyCases(ourReading('DAG validation'));
const externalRoot = verifyCases("actect's external roots");

const LEFT = testUuid('left');
const RIGHT = testUuid('right');
const MANDATE = testUuid('mandate');
const OTHER_WORKFLOW = testUuid('other workflow');

const token = await signed();
const left = await signed({ jti: LEFT });
const right = await signed({ jti: RIGHT });
const child = await signed({ pred: [LEFT] });
const afterLeft = async (changes: Changes) => ({ earlier: [await signed({ jti: LEFT, ...changes })] });
const byWorker = (changes: Changes = {}) => signed({ iss: WORKER, ...changes }, {}, workerKey);
const withWorker = { keys: keyring({}, { owner: WORKER, key: workerKey.publicKey }) };
const underMandate = { options: { externalRoots: [MANDATE] } };

const task = (jti: string, pred: string[] = [], changes: Changes = {}) => ({
  jti,
  iat: NOW,
  pred,
  ...changes,
});

function run(
  name: string,
  why: string,
  outcome: 'valid' | EctErrorCode,
  tasks: object[],
  options?: EctGraphOptions,
): Recipe<EctErrorCode> {
  return {
    id: `run/${name}`,
    operation: 'checkGraph',
    spec: ourReading('DAG validation'),
    why,
    input: () => ({ tasks, options }),
    expect: outcome === 'valid' ? { valid: true } : { valid: false, code: outcome },
  };
}

// biome-ignore format: one case a line reads as a table
export const graphRecipes = [
  replay('replay/another-token', 'A new jti.', 2, token, { earlier: [left] }),
  replay('replay/same-token', 'A token is accepted once.', 'ECT_REPLAY', token, { earlier: [token] }),
  replay('replay/negated-s', 'Other bytes, the same token.', 'ECT_REPLAY', withNegatedS(token), { earlier: [token] }),
  replay('replay/other-payload', 'An issuer uses a jti once, in whichever workflow.', 'ECT_REPLAY', signed({ wid: OTHER_WORKFLOW }), { earlier: [token] }),
  replay('replay/level-one', 'Unsigned tokens are used up too.', 'ECT_REPLAY', unsigned(), { earlier: [unsigned()], options: { minLevel: 1 } }),

  dag('graph/child', 'The predecessor was verified earlier.', 2, child, { earlier: [left] }),
  dag('graph/join', 'Two roots, joined by another issuer.', 2, byWorker({ pred: [LEFT, RIGHT] }), { ...withWorker, earlier: [left, right] }),
  dag('graph/fork', 'A task may have several successors.', 2, signed({ jti: RIGHT, pred: [LEFT] }), { earlier: [left, child] }),
  dag('graph/unknown-predecessor', 'One of the two was never verified.', 'ECT_PREDECESSOR_UNKNOWN', signed({ pred: [LEFT, RIGHT] }), { earlier: [left] }),
  dag('graph/own-predecessor', 'The shortest cycle.', 'ECT_CYCLE', signed({ pred: [CLAIMS.jti] })),
  dag('graph/id-taken', 'Another issuer has used the jti in this workflow.', 'ECT_DUPLICATE', byWorker(), { ...withWorker, earlier: [token] }),
  dag('graph/id-in-another-workflow', 'A jti is unique within its workflow.', 2, byWorker({ wid: OTHER_WORKFLOW }), { ...withWorker, earlier: [token] }),
  dagReading('graph/id-taken-without-workflow', 'Without a wid, a jti is unique everywhere.', 'ECT_DUPLICATE', byWorker({ wid: undefined }), { ...withWorker, earlier: [token] }),
  dagReading('graph/predecessor-within-tolerance', 'The predecessor is dated 30 seconds after its successor.', 2, child, await afterLeft({ iat: CLAIMS.iat + 30 })),
  dagReading('graph/predecessor-later', 'The predecessor is dated 31 seconds after its successor.', 'ECT_PREDECESSOR_ORDER', child, await afterLeft({ iat: CLAIMS.iat + 31 })),
  dagReading('graph/neither-has-a-workflow', 'Two tasks without a wid agree.', 2, signed({ wid: undefined, pred: [LEFT] }), await afterLeft({ wid: undefined })),
  dagReading('graph/predecessor-in-another-workflow', 'A link stays inside its workflow.', 'ECT_PREDECESSOR_WORKFLOW', child, await afterLeft({ wid: OTHER_WORKFLOW })),
  dagReading('graph/leaving-the-workflow', 'Dropping wid does not escape the rule.', 'ECT_PREDECESSOR_WORKFLOW', signed({ wid: undefined, pred: [LEFT] }), { earlier: [left] }),
  dagReading('graph/unsigned-predecessor-allowed', 'Levels may mix at or above the minimum.', 2, child, { earlier: [unsigned({ jti: LEFT })], options: { minLevel: 1 } }),
  dagReading('graph/unsigned-predecessor', 'The minimum level holds for predecessors too.', 'ECT_PREDECESSOR_LEVEL', child, { earlier: [unsigned({ jti: LEFT })] }),
  dagReading('graph/unrecorded-predecessor', 'The predecessor was accepted at level 2.', 'ECT_PREDECESSOR_LEVEL', child, { earlier: [left], ledger: [child], options: { minLevel: 3 } }),
  externalRoot('graph/external-root', 'The verifier declares the mandate as a root.', 2, signed({ pred: [MANDATE] }), underMandate),
  externalRoot('graph/id-of-external-root', 'Taking the id of a root would close a cycle.', 'ECT_DUPLICATE', signed({ jti: MANDATE, pred: [LEFT] }), { ...underMandate, ...(await afterLeft({ pred: [MANDATE] })) }),

  run('diamond', 'A fork and a join, last task first.', 'valid', [task('d', ['b', 'c']), task('c', ['a']), task('b', ['a']), task('a')]),
  run('two-workflows', 'Each link finds the task of its own workflow.', 'valid', ['x', 'y'].flatMap((wid) => [task('a', [], { wid }), task('b', ['a'], { wid })])),
  run('external-root', 'The mandate is declared.', 'valid', [task('a', ['mandate'])], { externalRoots: ['mandate'] }),
  run('missing-task', 'A task was removed from the run.', 'ECT_PREDECESSOR_UNKNOWN', [task('a'), task('c', ['b'])]),
  run('cycle', 'Three tasks of the same second follow each other.', 'ECT_CYCLE', [task('a', ['c']), task('b', ['a']), task('c', ['b'])]),
  run('duplicate', 'Two tasks have one id.', 'ECT_DUPLICATE', [task('a'), task('a', [], { iat: NOW + 1 })]),
  run('out-of-order', 'The predecessor is 31 seconds later.', 'ECT_PREDECESSOR_ORDER', [task('a', [], { iat: NOW + 31 }), task('b', ['a'])]),
  run('across-workflows', 'A link stays inside its workflow.', 'ECT_PREDECESSOR_WORKFLOW', [task('a', [], { wid: 'x' }), task('b', ['a'], { wid: 'y' })]),
];
