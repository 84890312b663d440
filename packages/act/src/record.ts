// Phase 2, draft-nennemann-act-01 §3.2, and its verification, §8.
import { digest, type KeyResolver, type OwnedKey, type Signer } from '@actect/core';
import { authenticateToken, DEFAULT_CLOCK_TOLERANCE, quote, systemClock } from '@actect/core/internal';
import { missingMandate } from './chain.js';
import { EXECUTION_CLAIMS, readRecordClaims } from './claim-shapes.js';
import {
  depthOf,
  type ExecutionRecord,
  type MandateClaims,
  type RecordClaims,
  type RecordStatus,
  startOf,
} from './claims.js';
import { assertPredecessorList } from './dag.js';
import { ActError } from './errors.js';
import { assertKnownExecution } from './input.js';
import { jsonEqual } from './json-equal.js';
import { type MandateChain, tokensToDecode } from './mandate-chain.js';
import { ACT, asSent, decodeMandate, openAct, type SignOptions, signAct } from './token.js';
import {
  assertAudience,
  assertOptions,
  assertSubject,
  assertTrustedIssuer,
  type VerifiedMandate,
  type VerifyMandateOptions,
  verifyAuthority,
} from './verify.js';

/** The data of an execution. Exactly these bytes are hashed; text is hashed as UTF-8. */
export interface ExecutionData {
  input?: Uint8Array | string;
  output?: Uint8Array | string;
}

export interface Execution extends ExecutionData {
  exec_act: string;
  /** Default: `failed` if there is an `err`, otherwise `completed`. */
  status?: RecordStatus;
  err?: RecordClaims['err'];
  /** The `jti` of each record that this one follows. Default: none. */
  pred?: readonly string[];
  /** Default: now. */
  exec_ts?: number;
  /** In place of `input`, when you have only its digest. */
  inp_hash?: string;
  out_hash?: string;
}

/**
 * Turns a mandate into the record of its execution, under the same `jti`. The signer must belong to `sub`.
 *
 * @example
 * ```js
 * import { createRecord, generateKey, issueMandate } from '@actect/act';
 *
 * const [user, agent] = [await generateKey(), await generateKey()];
 * const grant = { iss: 'user', sub: 'agent', task: { purpose: 'Review' } };
 * const mandate = await issueMandate({ ...grant, cap: ['search'] }, user);
 * const { token } = await createRecord(mandate, { exec_act: 'search', input: 'query', output: 'answer' }, agent);
 * ```
 */
export async function createRecord(
  mandate: MandateChain,
  execution: Execution,
  signer: Signer,
  options: SignOptions = {},
): Promise<ExecutionRecord> {
  assertKnownExecution(execution);
  const [leaf] = tokensToDecode(mandate);
  if (leaf === undefined) throw missingMandate();
  const { exec_act, err, input, output, pred = [], status = err ? 'failed' : 'completed' } = execution;
  const claims = readRecordClaims(
    asSent({
      ...decodeMandate(leaf, options).claims,
      // Null, since an absent one would be reported as a mandate in place of a record.
      exec_act: exec_act ?? null,
      pred,
      exec_ts: execution.exec_ts ?? Math.floor(options.now ?? systemClock()),
      status,
      inp_hash: execution.inp_hash ?? (input === undefined ? undefined : digest(input)),
      out_hash: execution.out_hash ?? (output === undefined ? undefined : digest(output)),
      err,
    }),
  );
  assertConsistent(claims);
  assertNotEarly(claims.exec_ts, claims, DEFAULT_CLOCK_TOLERANCE);
  assertHashes(claims, execution);
  return { token: await signAct(claims, signer, options), claims };
}

export interface VerifyRecordOptions extends VerifyMandateOptions, ExecutionData {
  /** The record's mandate, with its ancestors. Required, unless `authority` is `'unchecked'`. */
  mandate?: MandateChain;
  /**
   * Accepts a record without a mandate, although its issuer and capabilities are then merely the executor's
   * word. It is not a value of `mandate`, since that may come from the executor.
   */
  authority?: 'unchecked';
  /** Refuses a record of an execution after the mandate's expiry. By default it is reported as `late`. */
  refuseLate?: boolean;
}

export interface VerifiedRecord extends ExecutionRecord {
  /** The key that signed the record. */
  readonly key: OwnedKey;
  /** The mandate that the record was compared with, if one was given. */
  readonly mandate: VerifiedMandate | undefined;
  /** Whether the execution came after the mandate's expiry. */
  readonly late: boolean;
}

const verifiedRecords = new WeakSet<object>();

export const isVerifiedRecord = (record: object): boolean => verifiedRecords.has(record);

/**
 * Verifies one record. Records outlive their mandates, so `now` judges the keys but not `exp`.
 *
 * @example
 * ```js
 * import { createRecord, generateKey, issueMandate, Keyring, verifyRecord } from '@actect/act';
 *
 * const [user, agent] = [await generateKey(), await generateKey()];
 * const grant = { iss: 'user', sub: 'agent', task: { purpose: 'Review' } };
 * const mandate = await issueMandate({ ...grant, cap: ['search'] }, user);
 * const { token } = await createRecord(mandate, { exec_act: 'search', input: 'query', output: 'answer' }, agent);
 *
 * const keys = new Keyring([
 *   { owner: 'user', key: user.publicKey },
 *   { owner: 'agent', key: agent.publicKey },
 * ]);
 * await verifyRecord(token, keys, { mandate: mandate.token, audience: 'agent', trustedIssuers: ['user'] });
 * ```
 */
export async function verifyRecord(
  token: string,
  keys: KeyResolver,
  options: VerifyRecordOptions,
): Promise<VerifiedRecord> {
  assertOptions(options);
  const { now = systemClock(), clockTolerance = DEFAULT_CLOCK_TOLERANCE } = options;
  // Step 1: size, syntax, type, algorithm, phase and claim shapes.
  const envelope = openAct(token, options);
  const claims = readRecordClaims(envelope.claims);
  // Step 2: the mandate is genuine, and the record repeats it unchanged.
  const mandate = await verifyOrigin(claims, keys, options, now);
  // Step 3: the key belongs to `sub`, is valid now, and made the signature.
  const key = await authenticateToken(envelope, ACT, { keys, owner: claims.sub, now });
  // Step 4: the action was granted, and the record agrees with itself.
  assertConsistent(claims);
  // Step 5: the time of execution. Every link counts, as a delegator can date its own mandate as it likes.
  for (const link of mandate?.chain ?? [{ claims }])
    assertNotEarly(claims.exec_ts, link.claims, clockTolerance);
  if (!(claims.exec_ts - now <= clockTolerance)) {
    throw new ActError('ACT_RECORD_FUTURE', 'the execution lies in the future');
  }
  const late = claims.exec_ts - clockTolerance >= claims.exp;
  if (late && options.refuseLate)
    throw new ActError('ACT_RECORD_LATE', 'the mandate had expired by the execution');
  // Step 6: the hashes, where the data is supplied.
  assertHashes(claims, options);

  const record = { token, claims, key, mandate, late };
  verifiedRecords.add(record);
  return record;
}

async function verifyOrigin(
  claims: RecordClaims,
  keys: KeyResolver,
  options: VerifyRecordOptions,
  now: number,
): Promise<VerifiedMandate | undefined> {
  if (options.mandate === undefined && options.authority === 'unchecked') {
    // A delegated record does not name the root's issuer, so its own is all that can be tested.
    assertTrustedIssuer(claims.iss, options);
    assertAudience(claims, options);
    assertSubject(claims, options);
    return undefined;
  }
  const mandate = await verifyAuthority(options.mandate ?? [], keys, options, now);
  assertRepeats(claims, mandate.claims);
  return mandate;
}

function assertRepeats(record: RecordClaims, mandate: MandateClaims): void {
  const changed =
    Object.keys(mandate).find(
      (name) => !Object.hasOwn(record, name) || !jsonEqual(mandate[name], record[name]),
    ) ??
    Object.keys(record).find((name) => !Object.hasOwn(mandate, name) && !EXECUTION_CLAIMS.includes(name));
  if (changed !== undefined) {
    throw new ActError('ACT_RECORD_MISMATCH', `the record and its mandate differ in ${quote(changed)}`);
  }
}

function assertConsistent(claims: RecordClaims): void {
  if (!claims.cap.some(({ action }) => action === claims.exec_act)) {
    throw new ActError('ACT_ACTION_NOT_GRANTED', `the mandate does not grant ${quote(claims.exec_act)}`);
  }
  assertPredecessorList(claims);
}

function assertNotEarly(executedAt: number, mandate: MandateClaims, clockTolerance: number): void {
  if (!(startOf(mandate) - executedAt <= clockTolerance)) {
    throw new ActError('ACT_RECORD_EARLY', 'the execution came before the mandate', {
      hop: depthOf(mandate),
    });
  }
}

function assertHashes({ inp_hash, out_hash }: RecordClaims, { input, output }: ExecutionData): void {
  if (input !== undefined && inp_hash !== digest(input)) {
    throw new ActError('ACT_INPUT_HASH', 'the record does not hold the hash of this input');
  }
  if (output !== undefined && out_hash !== digest(output)) {
    throw new ActError('ACT_OUTPUT_HASH', 'the record does not hold the hash of this output');
  }
}
