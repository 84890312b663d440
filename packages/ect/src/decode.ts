// The envelope: a compact JWS from level 2, and the bare payload in base64url at level 1.
import type { Algorithm, JsonObject, JwsHeader } from '@actect/core';
import {
  DEFAULT_MAX_TOKEN_BYTES,
  decodeBase64url,
  decodeObject,
  openToken,
  type TokenFormat,
  type UnverifiedToken,
} from '@actect/core/internal';
import { type ClaimOptions, checkClaims, type Ect, type EctClaims } from './claims.js';
import { EctError } from './errors.js';
import { DEFAULT_MIN_LEVEL, type EctLevel, isUnsigned } from './levels.js';
import { OLD_TYPE, type RevisionOptions, TYPE, upgradeClaims } from './revisions.js';

export const ALGORITHMS: readonly Algorithm[] = ['ES256', 'EdDSA'];

export const FORMAT: TokenFormat = {
  types: [TYPE, OLD_TYPE],
  refuse: (rule, detail) => new EctError(`ECT_${rule}`, detail),
};

export interface DecodeEctOptions extends ClaimOptions, RevisionOptions {
  /** The lowest assurance level accepted. Default 2. */
  minLevel?: EctLevel;
  /** Default: ES256 alone when verifying, and both when only decoding. */
  algorithms?: readonly Algorithm[];
  /** Default 65,536. */
  maxTokenBytes?: number;
}

export interface DecodedEct extends Ect {
  /** Absent at level 1. */
  readonly header?: JwsHeader;
}

/** Reads a token and checks its shape. It verifies nothing, so anyone may have written the result. */
export function decodeEct(token: string, options: DecodeEctOptions = {}): DecodedEct {
  if (isUnsigned(token)) return { token, claims: readUnsigned(token, options) };
  const { algorithms = ALGORITHMS, maxTokenBytes } = options;
  const opened = openToken(token, FORMAT, { algorithms, maxTokenBytes });
  return { token, claims: readClaims(opened, options), header: opened.header };
}

export function readClaims({ claims, type }: UnverifiedToken, options: DecodeEctOptions): EctClaims {
  upgradeClaims(claims, type, options);
  return checkClaims(claims, true, options);
}

export function readUnsigned(token: string, options: DecodeEctOptions): EctClaims {
  const { minLevel = DEFAULT_MIN_LEVEL, maxTokenBytes = DEFAULT_MAX_TOKEN_BYTES } = options;
  const claims = openUnsigned(token, maxTokenBytes);
  if (minLevel !== 1) {
    throw new EctError('ECT_LEVEL_TOO_LOW', `the token is unsigned, and level ${minLevel} is required`);
  }
  upgradeClaims(claims, undefined, options);
  return checkClaims(claims, false, options);
}

function openUnsigned(token: string, maxTokenBytes: number): JsonObject {
  if (!(token.length <= maxTokenBytes)) {
    throw new EctError('ECT_TOO_LARGE', `the token is over ${maxTokenBytes} bytes`);
  }
  const payload = decodeBase64url(token);
  if (!payload) {
    const hint = /\s/.test(token) ? '; it contains white space' : '';
    throw new EctError('ECT_MALFORMED', `the token is neither a JWS nor unpadded base64url${hint}`);
  }
  return decodeObject(payload, 'payload', FORMAT.refuse);
}
