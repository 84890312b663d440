import { type JsonObject, type Signer, signJws } from '@actect/core';
import {
  DEFAULT_MAX_TOKEN_BYTES,
  decodeObject,
  encodeBase64url,
  encodeUtf8,
  quote,
  systemClock,
} from '@actect/core/internal';
import { type ClaimOptions, checkClaims, type Ect, type EctClaims, type SignedEctClaims } from './claims.js';
import { ALGORITHMS, FORMAT } from './decode.js';
import { EctError } from './errors.js';
import { type EctRecorder, record } from './levels.js';
import { TYPE } from './revisions.js';

export interface UnsignedEctInput {
  iss?: string;
  aud?: string | readonly string[];
  /** Default: now. */
  iat?: number;
  /** Default: `iat` plus `lifetime`. */
  exp?: number;
  /** Seconds. Default 600. */
  lifetime?: number;
  /** Default: a random UUID. */
  jti?: string;
  wid?: string;
  exec_act: string;
  /** Default: none, which makes a root. */
  pred?: readonly string[];
  inp_hash?: string;
  out_hash?: string;
  ect_ext?: JsonObject;
}

export interface EctInput extends UnsignedEctInput {
  iss: string;
  aud: string | readonly string[];
}

export interface CreateUnsignedEctOptions extends ClaimOptions {
  now?: number;
  /** Default 65,536. */
  maxTokenBytes?: number;
}

export interface CreateEctOptions extends CreateUnsignedEctOptions {
  /** Further JOSE header members that the verifier's key resolver needs, such as `x5c`. */
  header?: JsonObject;
  /** Records the token before it is returned, which makes it level 3. */
  ledger?: EctRecorder;
}

/**
 * Makes a signed token: level 2, or level 3 with a ledger.
 *
 * @example
 * ```js
 * import { createEct, digest, generateKey } from '@actect/ect';
 *
 * const key = await generateKey();
 * const parties = { iss: 'agent', aud: 'server' };
 * const plan = await createEct({ ...parties, exec_act: 'plan', inp_hash: digest('question') }, key);
 * const search = await createEct({ ...parties, exec_act: 'search', pred: [plan.claims.jti] }, key);
 * ```
 */
export async function createEct(
  input: EctInput,
  signer: Signer,
  options: CreateEctOptions = {},
): Promise<Ect<SignedEctClaims>> {
  if (!ALGORITHMS.includes(signer.alg))
    throw FORMAT.refuse('ALGORITHM', 'the signer must use ES256 or EdDSA');
  const { payload, claims } = writePayload(input, true, options);
  const token = withinLimit(await signJws(payload, signer, { ...options.header, typ: TYPE }), options);
  if (options.ledger) await record(token, options.ledger);
  return { token, claims: claims as SignedEctClaims };
}

/** Makes a level 1 token, which anyone can forge. For use inside one trusted system. */
export function createUnsignedEct(input: UnsignedEctInput, options: CreateUnsignedEctOptions = {}): Ect {
  const { payload, claims } = writePayload(input, false, options);
  return { token: withinLimit(encodeBase64url(payload), options), claims };
}

function writePayload(
  input: UnsignedEctInput,
  signed: boolean,
  options: CreateUnsignedEctOptions,
): { payload: Uint8Array; claims: EctClaims } {
  assertKnownInput(input);
  // Ignored, it would leave the token with the default, which may be longer.
  if ('lifetime' in options) throw new EctError('ECT_OPTIONS', '"lifetime" must be given in the input');
  // The reference implementations' default accepts 100 predecessors, so we write no more.
  const { now = systemClock(), maxPredecessors = 100, ...claimOptions } = options;
  const { iss, aud, wid, exec_act, pred = [], inp_hash, out_hash, ect_ext } = input;
  const { lifetime = 600 } = input;
  if (!(Number.isSafeInteger(lifetime) && lifetime > 0)) {
    throw new EctError('ECT_CLAIM_INVALID', '"lifetime" must be a positive number of whole seconds');
  }
  const { jti = crypto.randomUUID(), iat = Math.floor(now), exp = iat + lifetime } = input;
  const audience = Array.isArray(aud) && aud.length === 1 ? aud[0] : aud;
  const payload = encodeUtf8(
    JSON.stringify({ iss, aud: audience, iat, exp, jti, wid, exec_act, pred, inp_hash, out_hash, ect_ext }),
  );
  // Reading the bytes back checks what a verifier will see, and shares no object with the caller.
  const written = decodeObject(payload, 'payload', FORMAT.refuse);
  return { payload, claims: checkClaims(written, signed, { maxPredecessors, ...claimOptions }) };
}

const INPUT_MEMBERS = new Set<string>([
  'iss',
  'aud',
  'iat',
  'exp',
  'lifetime',
  'jti',
  'wid',
  'exec_act',
  'pred',
  'inp_hash',
  'out_hash',
  'ect_ext',
] satisfies (keyof UnsignedEctInput)[]);

/** A member that was dropped would sign less than its author meant: with `par` for `pred`, a root. */
function assertKnownInput(input: UnsignedEctInput): void {
  for (const name in input) {
    if (INPUT_MEMBERS.has(name)) continue;
    const advice = `use ${[...INPUT_MEMBERS].join(', ')}`;
    throw new EctError('ECT_CLAIM_INVALID', `${quote(name)} is not a claim that can be written; ${advice}`);
  }
}

function withinLimit(token: string, { maxTokenBytes = DEFAULT_MAX_TOKEN_BYTES }: CreateUnsignedEctOptions) {
  if (token.length <= maxTokenBytes) return token;
  throw new EctError('ECT_TOO_LARGE', `the token would be over ${maxTokenBytes} bytes`);
}
