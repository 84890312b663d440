// Verification. The steps are the draft's, in its order, except that the two which leave a trace
// come last: a token that fails any other step is not used up.
import type { KeyResolver, MaybePromise, OwnedKey, ReplayStore } from '@actect/core';
import {
  authenticateToken,
  DEFAULT_CLOCK_TOLERANCE,
  openToken,
  quote,
  systemClock,
} from '@actect/core/internal';
import { assertName, type Ect, type EctClaims, type SignedEctClaims } from './claims.js';
import { type DecodeEctOptions, FORMAT, readClaims, readUnsigned } from './decode.js';
import { EctError } from './errors.js';
import { addTask, checkLinks, checkLinksTogether } from './graph-admit.js';
import type { EctGraphOptions } from './graph-rules.js';
import type { EctGraph } from './graph-store.js';
import { DEFAULT_MIN_LEVEL, type EctLedger, isUnsigned, levelInLedger } from './levels.js';

export interface VerifyEctOptions extends DecodeEctOptions, EctGraphOptions {
  /** This verifier's identity, which `aud` must hold; or `'unchecked'`. */
  audience: string;
  /** Where the token is used up. Verifiers that share a store must agree on `maxAge`. */
  replay: ReplayStore | 'unchecked';
  /** The tasks verified so far. The token is judged against them, then joins them. */
  graph: EctGraph | 'unchecked';
  /** The time as of which to verify. Default: the present. */
  now?: number;
  /** The most seconds since `iat`. Default 900. */
  maxAge?: number;
  /** Raises a token that it holds to level 3. Required when `minLevel` is 3. */
  ledger?: EctLedger;
  /** Asked once the signature holds, whether the key or the token has been revoked. */
  isRevoked?(ect: Ect<SignedEctClaims> & { readonly key: OwnedKey }): MaybePromise<boolean>;
}

export type VerifiedEct =
  | (Ect & { readonly level: 1; readonly key?: undefined })
  | (Ect<SignedEctClaims> & { readonly level: 2 | 3; readonly key: OwnedKey });

const DEFAULT_ALGORITHMS = ['ES256'];
const DEFAULT_MAX_AGE = 900;

/**
 * Verifies a token: its signature, claims, audience and times, that it has not been used before, and its links
 * to the tokens before it. A token that fails is refused with an `EctError`.
 *
 * @example
 * ```js
 * import { createEct, generateKey, Keyring, MemoryEctGraph, MemoryReplayStore, verifyEct } from '@actect/ect';
 *
 * const key = await generateKey();
 * const { token } = await createEct({ iss: 'agent', aud: 'server', exec_act: 'search' }, key);
 *
 * // Keep the replay store and the graph for all the tokens that this server verifies.
 * const options = { audience: 'server', replay: new MemoryReplayStore(), graph: new MemoryEctGraph() };
 * const { claims } = await verifyEct(token, new Keyring([{ owner: 'agent', key: key.publicKey }]), options);
 * ```
 */
export async function verifyEct(
  token: string,
  keys: KeyResolver,
  options: VerifyEctOptions,
): Promise<VerifiedEct> {
  assertOptions(options);
  const { now = systemClock(), replay, graph } = options;
  const ect = await verifyAlone(token, keys, options, now);
  if (graph !== 'unchecked') await checkLinks(ect.claims, graph, options);
  if (replay !== 'unchecked' && !(await useUp(ect.claims, replay, options, now))) throw replayFault(ect);
  if (graph !== 'unchecked') await addTask(ect, graph, options);
  return ect;
}

/**
 * Verifies the tokens of one request, which may follow each other in any order. If one fails, all
 * fail. The results are in the order given.
 */
export async function verifyEcts(
  tokens: readonly string[],
  keys: KeyResolver,
  options: VerifyEctOptions,
): Promise<VerifiedEct[]> {
  assertOptions(options);
  if (tokens.length === 0) throw new EctError('ECT_FIELD_MISSING', 'there is no token to verify');
  const { now = systemClock(), replay, graph } = options;
  const ects: VerifiedEct[] = [];
  for (const token of tokens) ects.push(await verifyAlone(token, keys, options, now));
  const ordered = graph === 'unchecked' ? ects : await checkLinksTogether(ects, graph, options);
  if (replay !== 'unchecked') {
    for (const ect of ordered) if (!(await useUp(ect.claims, replay, options, now))) throw replayFault(ect);
  }
  if (graph !== 'unchecked') for (const ect of ordered) await addTask(ect, graph, options);
  return ects;
}

/** Every step that does not depend on other tokens. */
async function verifyAlone(
  token: string,
  keys: KeyResolver,
  options: VerifyEctOptions,
  now: number,
): Promise<VerifiedEct> {
  // Level detection. An unsigned token has only its claims to check.
  if (isUnsigned(token)) {
    const claims = readUnsigned(token, options);
    assertAudience(claims, options);
    assertFresh(claims, options, now);
    return { token, claims, level: 1 };
  }
  const { algorithms = DEFAULT_ALGORITHMS, maxTokenBytes, ledger, minLevel = DEFAULT_MIN_LEVEL } = options;

  // Syntax, `typ` and `alg`.
  const opened = openToken(token, FORMAT, { algorithms, maxTokenBytes });
  // The key, its binding to `iss`, and the signature.
  const owner = opened.claims.iss;
  assertName(owner, 'iss');
  const key = await authenticateToken(opened, FORMAT, { keys, owner, now });
  // Required claims, formats and limits: ahead of the steps that read the claims.
  const claims = readClaims(opened, options) as SignedEctClaims;
  // Revocation.
  if (options.isRevoked && (await options.isRevoked({ token, claims, key }))) {
    throw new EctError('ECT_REVOKED', 'the token or its key is revoked');
  }
  assertAudience(claims, options);
  assertFresh(claims, options, now);
  // Proof of recording.
  return { token, claims, key, level: ledger ? await levelInLedger(token, ledger, minLevel) : 2 };
}

/** Plain JavaScript can leave an option out, and that must never skip a check. */
function assertOptions(options: VerifyEctOptions | undefined): void {
  const { audience, replay, graph, ledger, minLevel = DEFAULT_MIN_LEVEL } = options ?? {};
  if (typeof audience !== 'string' || audience === '') throw missingOption('audience', 'an identity');
  if (replay !== 'unchecked' && !replay?.claim) throw missingOption('replay', 'a replay store');
  if (graph !== 'unchecked' && !graph?.find) throw missingOption('graph', 'a graph');
  if (minLevel !== 1 && minLevel !== 2 && !(minLevel === 3 && ledger)) {
    throw new EctError('ECT_OPTIONS', '"minLevel" must be 1, 2, or 3 together with a "ledger"');
  }
}

function missingOption(name: string, expected: string): EctError {
  return new EctError('ECT_OPTIONS', `"${name}" must be ${expected} or 'unchecked'`);
}

function assertAudience({ aud }: EctClaims, { audience }: VerifyEctOptions): void {
  if (audience === 'unchecked' || aud === undefined || aud.includes(audience)) return;
  throw new EctError('ECT_AUDIENCE', `the token is not addressed to ${quote(audience)}`);
}

/** Each comparison is written so that NaN refuses. */
function assertFresh({ iat, exp, nbf }: EctClaims, options: VerifyEctOptions, now: number): void {
  const { clockTolerance = DEFAULT_CLOCK_TOLERANCE, maxAge = DEFAULT_MAX_AGE } = options;
  if (!(now < exp)) throw new EctError('ECT_EXPIRED', `the token expired ${now - exp} s ago`);
  if (!(now - iat <= maxAge)) throw new EctError('ECT_TOO_OLD', `the token is over ${maxAge} s old`);
  if (!(iat - now <= clockTolerance)) {
    throw new EctError('ECT_ISSUED_IN_FUTURE', `the token is dated ${iat - now} s ahead of this clock`);
  }
  if (nbf !== undefined && !(nbf - now <= clockTolerance)) {
    throw new EctError('ECT_NOT_YET_VALID', `the token becomes valid in ${nbf - now} s`);
  }
}

/** A token's identity is its issuer and id, not its bytes: anyone can vary an ES256 signature. */
function useUp(claims: EctClaims, replay: ReplayStore, options: VerifyEctOptions, now: number) {
  const { clockTolerance = DEFAULT_CLOCK_TOLERANCE, maxAge = DEFAULT_MAX_AGE } = options;
  const { iss = '', jti, iat, exp } = claims;
  // The tolerance covers another verifier on this store whose clock is behind.
  const until = Math.min(exp, iat + Number(maxAge)) + Number(clockTolerance);
  return replay.claim(`ect ${iss.length} ${iss}${jti}`, until, now);
}

function replayFault({ claims }: Ect): EctError {
  return new EctError('ECT_REPLAY', `the token ${quote(claims.jti)} has been used before`);
}
