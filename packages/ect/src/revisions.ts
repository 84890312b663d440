// What revision -00 spelled differently. We read both spellings and write only the newer.
import type { JsonObject } from '@actect/core';
import { EctError } from './errors.js';

export const TYPE = 'exec+jwt';
export const OLD_TYPE = 'wimse-exec+jwt';

export interface RevisionOptions {
  /** Reads a token without `pred` as a root, although the draft requires the claim. Default false. */
  allowMissingPred?: boolean;
}

/** Rewrites `par` and `ext` as `pred` and `ect_ext`, in place. */
export function upgradeClaims(claims: JsonObject, type: string | undefined, options: RevisionOptions): void {
  if (claims.ext !== undefined) rename(claims, 'ext', 'ect_ext');
  if (claims.par === undefined) {
    if (options.allowMissingPred && claims.pred === undefined) claims.pred = [];
  } else if (type === OLD_TYPE || claims.pred !== undefined) {
    rename(claims, 'par', 'pred');
  }
  // Otherwise `pred` stays missing, so that a token which names parents never passes as a root.
}

function rename(claims: JsonObject, oldName: string, name: string): void {
  if (claims[name] !== undefined) {
    throw new EctError(
      'ECT_CLAIM_CONFLICT',
      `the token has both "${name}" and its old spelling "${oldName}"`,
    );
  }
  claims[name] = claims[oldName] ?? null;
  delete claims[oldName];
}
