// What approvals and revocations share: each is a small JWT with a type of its own.
import type { JsonObject, KeyResolver } from '@actect/core';
import { authenticateToken, openToken, type TokenFormat } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import type { McpBindErrorCode } from '../refusals.js';
import { ECT_ALGORITHMS } from '../tokens/call-token.js';

export interface StatementClaims {
  readonly iss: string;
  readonly iat: number;
  readonly jti: string;
}

export function statementFormat(type: string, code: McpBindErrorCode): TokenFormat & { type: string } {
  return {
    type,
    types: [type],
    refuse: (_rule, detail) => new McpBindError(code, `the ${type} is invalid: ${detail}`),
  };
}

/** A string given in place of the list has `includes` too, and would match any part of itself. */
export function isListed(names: readonly string[] | undefined, name: string): boolean {
  return Array.isArray(names) && names.includes(name);
}

export function unverifiedClaims(token: string, format: TokenFormat): JsonObject {
  return openToken(token, format, { algorithms: ECT_ALGORITHMS }).claims;
}

/** Verifies the signature and the common claims. The caller checks the rest of `Claims`. */
export async function verifyStatement<Claims extends StatementClaims>(
  token: string,
  format: TokenFormat,
  { keys, now }: { keys: KeyResolver; now: number },
): Promise<Claims> {
  const opened = openToken(token, format, { algorithms: ECT_ALGORITHMS });
  const { iss, iat, jti } = opened.claims;
  if (typeof iss !== 'string' || typeof jti !== 'string' || !Number.isSafeInteger(iat)) {
    throw format.refuse('MALFORMED', 'it needs "iss", "iat" and "jti"');
  }
  await authenticateToken(opened, format, { keys, owner: iss, now });
  return opened.claims as unknown as Claims;
}
