import { ActectError } from '@actect/core';
import type { TokenRule } from '@actect/core/internal';

/** Why a valid chain refuses one call. */
export type CallRefusalCode =
  | 'ACT_ACTION_NOT_GRANTED'
  | 'ACT_ARGUMENT_UNLISTED'
  | 'ACT_ARGUMENT_MISSING'
  | 'ACT_ARGUMENT_REFUSED'
  | 'ACT_CONSTRAINT_UNKNOWN'
  | 'ACT_CONSTRAINT_INVALID';

export type ActErrorCode =
  | `ACT_${TokenRule}`
  | CallRefusalCode
  | 'ACT_OPTIONS'
  | 'ACT_MANDATE_MISSING'
  | 'ACT_PHASE'
  | 'ACT_CLAIM_MISSING'
  | 'ACT_CLAIM_INVALID'
  | 'ACT_CLAIM_OBSOLETE'
  | 'ACT_NOT_YET_VALID'
  | 'ACT_EXPIRED'
  | 'ACT_AUDIENCE'
  | 'ACT_SUBJECT'
  | 'ACT_ISSUER_UNTRUSTED'
  | 'ACT_CHAIN_TOO_LONG'
  | 'ACT_CHAIN_INCOMPLETE'
  | 'ACT_CHAIN_MISMATCH'
  | 'ACT_CHAIN_DUPLICATE'
  | 'ACT_CHAIN_DELEGATOR'
  | 'ACT_CHAIN_SIGNATURE'
  | 'ACT_NOT_DELEGABLE'
  | 'ACT_DEPTH_EXCEEDED'
  | 'ACT_WIDENS_ACTION'
  | 'ACT_WIDENS_AUDIENCE'
  | 'ACT_WIDENS_CONSTRAINT'
  | 'ACT_WIDENS_BUDGET'
  | 'ACT_WIDENS_LIFETIME'
  | 'ACT_WIDENS_DEPTH'
  | 'ACT_WIDENS_APPROVAL'
  | 'ACT_RECORD_MISMATCH'
  | 'ACT_RECORD_EARLY'
  | 'ACT_RECORD_LATE'
  | 'ACT_RECORD_FUTURE'
  | 'ACT_RECORD_UNVERIFIED'
  | 'ACT_INPUT_HASH'
  | 'ACT_OUTPUT_HASH'
  | 'ACT_DUPLICATE'
  | 'ACT_PREDECESSOR_UNKNOWN'
  | 'ACT_PREDECESSOR_REPEATED'
  | 'ACT_PREDECESSOR_ORDER'
  | 'ACT_CYCLE'
  | 'ACT_PREDECESSOR_WORKFLOW'
  | 'ACT_FIELD_MALFORMED'
  | 'ACT_FIELD_TOO_LARGE'
  | 'ACT_DID_MALFORMED'
  | 'ACT_DID_HOST'
  | 'ACT_DID_UNAVAILABLE'
  | 'ACT_DID_DOCUMENT'
  | 'ACT_X509_MALFORMED'
  | 'ACT_X509_UNTRUSTED'
  | 'ACT_X509_ALGORITHM'
  | 'ACT_X509_NOT_CA'
  | 'ACT_X509_PATH_LENGTH'
  | 'ACT_X509_KEY_USAGE'
  | 'ACT_X509_EXTENSION'
  | 'ACT_X509_REVOKED';

export interface ActErrorOptions extends ErrorOptions {
  hop?: number;
}

export class ActError extends ActectError<ActErrorCode> {
  override readonly name = 'ActError';
  /** The delegation depth of the mandate at fault, where there is one. The root is 0. */
  readonly hop: number | undefined;

  constructor(code: ActErrorCode, detail: string, options: ActErrorOptions = {}) {
    super(code, options.hop ? `${detail} (hop ${options.hop})` : detail, options);
    this.hop = options.hop;
  }
}

export const invalidOption = (name: string, expected: string) =>
  new ActError('ACT_OPTIONS', `the option "${name}" must be ${expected}`);

/** Says which mandate an error is about. Errors of other classes, such as a resolver's own, pass as they are. */
export function atHop(error: unknown, hop: number): unknown {
  if (!(error instanceof ActError) || error.hop !== undefined) return error;
  return new ActError(error.code, error.message, { hop, cause: error.cause });
}
