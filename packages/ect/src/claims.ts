// The payload, which all three assurance levels share.
import type { JsonObject, JsonValue } from '@actect/core';
import { encodeUtf8, isDigest, isJsonObject } from '@actect/core/internal';
import { EctError } from './errors.js';

/** A token's claims in today's spelling. Claims that this package does not know are kept. */
export interface EctClaims {
  /** Who did the task. Required from level 2. */
  readonly iss?: string;
  /** Everyone who will verify the token, as a list however it was written. Required from level 2. */
  readonly aud?: readonly string[];
  readonly iat: number;
  readonly exp: number;
  /** We never write it, but honour it as RFC 7519 §4.1.5 asks. */
  readonly nbf?: number;
  /** Names both the token and the task. */
  readonly jti: string;
  /** The workflow. */
  readonly wid?: string;
  /** The action performed. */
  readonly exec_act: string;
  /** The `jti` of each task that this one follows. Empty for a root. */
  readonly pred: readonly string[];
  /** The `digest` of the task's input. */
  readonly inp_hash?: string;
  /** The `digest` of the task's output. */
  readonly out_hash?: string;
  readonly ect_ext?: JsonObject;
  readonly [claim: string]: unknown;
}

export interface SignedEctClaims extends EctClaims {
  readonly iss: string;
  readonly aud: readonly string[];
}

export interface Ect<Claims extends EctClaims = EctClaims> {
  readonly token: string;
  readonly claims: Claims;
}

export interface ClaimOptions {
  /** The longest `pred`. Default 256 when reading, and 100 when creating. */
  maxPredecessors?: number;
  /** The size of `ect_ext` as compact JSON in UTF-8. Default 4,096. */
  maxExtensionBytes?: number;
  /** The nesting of `ect_ext`, which itself counts as one level. Default 5. */
  maxExtensionDepth?: number;
  /** Refuses a `jti`, `wid` or predecessor that lacks the shape of a UUID. Default false. */
  requireUuids?: boolean;
}

/** Required claims, formats and limits. Turns a single `aud` into a list, in place. */
export function checkClaims(claims: JsonObject, signed: boolean, options: ClaimOptions): EctClaims {
  const { maxPredecessors = 256 } = options;
  const { iss, aud, jti, wid, pred } = claims;

  if (signed || iss !== undefined) assertName(iss, 'iss');
  if (signed || aud !== undefined) claims.aud = readAudience(aud);
  assertTime(claims.iat, 'iat');
  assertTime(claims.exp, 'exp');
  if (claims.nbf !== undefined) assertTime(claims.nbf, 'nbf');
  assertName(jti, 'jti');
  if (wid !== undefined) assertName(wid, 'wid');
  assertName(claims.exec_act, 'exec_act');

  if (!isNameList(pred)) throw refuseClaim(pred, 'pred', 'an array of non-empty strings');
  if (!(pred.length <= maxPredecessors)) {
    throw new EctError('ECT_TOO_MANY_PREDECESSORS', `"pred" has more than ${maxPredecessors} entries`);
  }
  if (options.requireUuids && ![jti, wid ?? jti, ...pred].every((id) => UUID.test(id))) {
    throw new EctError('ECT_NOT_UUID', '"jti", "wid" and each entry of "pred" must be UUIDs');
  }

  assertHash(claims.inp_hash, 'inp_hash');
  assertHash(claims.out_hash, 'out_hash');
  if (claims.ect_ext !== undefined) assertExtension(claims.ect_ext, options);
  return claims as EctClaims;
}

/** The text form of RFC 9562 §4, of any version. */
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

const isName = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isNameList = (value: unknown): value is string[] => Array.isArray(value) && value.every(isName);

function refuseClaim(value: unknown, name: string, expected: string): EctError {
  return value === undefined
    ? new EctError('ECT_CLAIM_MISSING', `the claim "${name}" is missing`)
    : new EctError('ECT_CLAIM_INVALID', `the claim "${name}" must be ${expected}`);
}

export function assertName(value: unknown, name: string): asserts value is string {
  if (!isName(value)) throw refuseClaim(value, name, 'a non-empty string');
}

function assertTime(value: unknown, name: string): void {
  if (!Number.isSafeInteger(value)) throw refuseClaim(value, name, 'a whole number of seconds');
}

function readAudience(aud: unknown): string[] {
  if (isName(aud)) return [aud];
  if (isNameList(aud) && aud.length > 0) return aud;
  throw refuseClaim(aud, 'aud', 'one or more non-empty strings');
}

function assertHash(value: unknown, name: string): void {
  if (value === undefined || isDigest(value)) return;
  throw new EctError('ECT_HASH_FORMAT', `"${name}" must be a SHA-256 in unpadded base64url, with no prefix`);
}

function assertExtension(
  extension: JsonValue,
  { maxExtensionBytes = 4096, maxExtensionDepth = 5 }: ClaimOptions,
): void {
  if (!isJsonObject(extension)) throw refuseClaim(extension, 'ect_ext', 'an object');
  if (!nestsWithin(extension, maxExtensionDepth)) {
    throw new EctError('ECT_EXTENSION_TOO_DEEP', `"ect_ext" nests deeper than ${maxExtensionDepth} levels`);
  }
  // A UTF-16 unit takes at most three bytes, so most extensions need no encoding to be measured.
  const text = JSON.stringify(extension);
  if (!(text.length * 3 <= maxExtensionBytes || encodeUtf8(text).length <= maxExtensionBytes)) {
    throw new EctError('ECT_EXTENSION_TOO_LARGE', `"ect_ext" is over ${maxExtensionBytes} bytes`);
  }
}

function nestsWithin(value: JsonValue, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels >= 1 && Object.values(value).every((child) => nestsWithin(child, levels - 1));
}
