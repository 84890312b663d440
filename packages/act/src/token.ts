// The envelope that both phases share, draft-nennemann-act-01 §4 and §4.1.
import { type Algorithm, type JsonObject, parseJson, type Signer } from '@actect/core';
import {
  DEFAULT_MAX_TOKEN_BYTES,
  openToken,
  signToken,
  type TokenFormat,
  type UnverifiedToken,
} from '@actect/core/internal';
import { readMandateClaims, readRecordClaims } from './claim-shapes.js';
import type { ExecutionRecord, Mandate } from './claims.js';
import { ActError } from './errors.js';

const TYPE = 'act+jwt';
const ALGORITHMS: readonly Algorithm[] = ['EdDSA', 'ES256'];

export const ACT: TokenFormat = {
  types: [TYPE],
  refuse: (rule, detail) => new ActError(`ACT_${rule}`, detail),
};

export interface DecodeOptions {
  /** Default 65,536. */
  maxTokenBytes?: number;
  /** Default: both EdDSA and ES256. */
  algorithms?: readonly Algorithm[];
}

export interface SignOptions {
  /** Unix seconds. Default: the system's time. */
  now?: number;
  /** Default 65,536. A token that a verifier would refuse as too large is refused here first. */
  maxTokenBytes?: number;
  /** Further JOSE header members that the verifier's key resolver needs, such as `x5c`. */
  header?: JsonObject;
}

export function openAct(
  token: string,
  { maxTokenBytes, algorithms = ALGORITHMS }: DecodeOptions,
): UnverifiedToken {
  return openToken(token, ACT, { maxTokenBytes, algorithms });
}

/** Reads a mandate and checks its shape. **It verifies nothing**: anyone could have written the result. */
export function decodeMandate(token: string, options: DecodeOptions = {}): Mandate {
  return { token, claims: readMandateClaims(openAct(token, options).claims) };
}

/** Reads a record and checks its shape. **It verifies nothing**: anyone could have written the result. */
export function decodeRecord(token: string, options: DecodeOptions = {}): ExecutionRecord {
  return { token, claims: readRecordClaims(openAct(token, options).claims) };
}

/** A copy of the claims as a verifier will see them, so that what is checked is what is signed. */
export function asSent(claims: object): JsonObject {
  return parseJson(JSON.stringify(claims)) as JsonObject;
}

export async function signAct(
  claims: object,
  signer: Signer,
  { maxTokenBytes = DEFAULT_MAX_TOKEN_BYTES, header }: SignOptions,
): Promise<string> {
  if (!ALGORITHMS.includes(signer.alg)) throw ACT.refuse('ALGORITHM', 'the signer must use EdDSA or ES256');
  const token = await signToken(claims, signer, { ...header, typ: TYPE });
  if (!(token.length <= maxTokenBytes)) {
    throw ACT.refuse(
      'TOO_LARGE',
      `the token would have ${token.length} bytes, over the limit of ${maxTokenBytes}`,
    );
  }
  return token;
}
