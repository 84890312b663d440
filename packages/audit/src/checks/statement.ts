import { parseJson } from '@actect/core';
import { decodeBase64url, isJsonObject } from '@actect/core/internal';
import { asRefusal } from '../errors.js';
import type { FindingSite, Notes } from '../notes.js';
import type { FindingCode } from '../result.js';

/** What an approval or a revocation says, unverified, so that a forged one can still be shown. */
export function readStatementClaims<Claims>(
  token: string,
  notes: Notes,
  code: FindingCode,
  site: FindingSite,
): Claims | undefined {
  try {
    const claims = parseJson(decodeBase64url(token.split('.', 2)[1] ?? '') ?? '');
    if (isJsonObject(claims) && typeof claims.iss === 'string' && typeof claims.jti === 'string')
      return claims as Claims;
  } catch (error) {
    asRefusal(error);
  }
  notes.error(code, site, 'the token cannot be read');
  return undefined;
}
