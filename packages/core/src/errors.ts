/**
 * The base of every error that an actect package throws on purpose. Codes are public API;
 * messages are not, and never hold a key or a token.
 */
export class ActectError<Code extends string = string> extends Error {
  override readonly name: string = 'ActectError';
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Why a key does not speak for someone. Each token format has these codes under its own prefix. */
export const KEY_RULES = [
  'KEY_UNKNOWN',
  'KEY_OWNER',
  'KEY_COMPROMISED',
  'KEY_NOT_YET_VALID',
  'KEY_RETIRED',
] as const;
export type KeyRule = (typeof KEY_RULES)[number];

export type CoreErrorCode =
  | KeyRule
  | 'JSON_ENCODING'
  | 'JSON_SYNTAX'
  | 'JSON_TOO_DEEP'
  | 'JSON_DUPLICATE_MEMBER'
  | 'JSON_INEXACT_NUMBER'
  | 'JSON_LONE_SURROGATE'
  | 'JSON_NOT_CANONICALIZABLE'
  | 'JWS_TOO_LARGE'
  | 'JWS_MALFORMED'
  | 'JWS_CRITICAL_HEADER'
  | 'JWS_ALGORITHM'
  | 'JWS_SIGNATURE'
  | 'KEY_MALFORMED'
  | 'KEY_UNSUPPORTED'
  | 'KEY_NOT_PRIVATE'
  | 'KEY_NOT_PUBLIC'
  | 'KEY_PAIR_MISMATCH'
  | 'KEYRING_MALFORMED'
  | 'KEYRING_VERSION'
  | 'KEYRING_DUPLICATE_KEY'
  | 'SIGNER_OUTPUT'
  | 'REPLAY_STORE_FULL';

export class CoreError extends ActectError<CoreErrorCode> {
  override readonly name = 'CoreError';
}
