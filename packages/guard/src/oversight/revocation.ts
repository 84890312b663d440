// A revocation ends a mandate, and with it every mandate delegated from it. The token is our own addition.
import type { Mandate, MandateChain } from '@actect/act';
import type { Signer } from '@actect/core';
import { quote, signToken, systemClock } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { decodeHeld, isSameToken, leafOf, type TokenId, tokensOf } from '../tokens/identity.js';
import type { Trust } from '../trust.js';
import { isListed, type StatementClaims, statementFormat, verifyStatement } from './statement.js';

export const REVOCATION = statementFormat('actect-revocation+jwt', 'MCP_REVOCATION_INVALID');

export interface RevocationClaims extends StatementClaims {
  readonly mandate: TokenId;
}

export interface Revocation {
  readonly token: string;
  readonly claims: RevocationClaims;
}

export interface SignRevocationOptions {
  /** Who revokes. */
  iss: string;
  now?: number;
}

/** Revokes the chain's leaf. */
export async function signRevocation(
  chain: MandateChain,
  signer: Signer,
  options: SignRevocationOptions,
): Promise<Revocation> {
  const { iss, now = systemClock() } = options;
  const mandate = decodeHeld(leafOf(tokensOf(chain)));
  const claims: RevocationClaims = {
    iss,
    iat: Math.floor(now),
    jti: crypto.randomUUID(),
    mandate: { iss: mandate.claims.iss, jti: mandate.claims.jti },
  };
  return { token: await signToken(claims, signer, { typ: REVOCATION.type }), claims };
}

export interface VerifyRevocationOptions {
  /** The verified chain whose leaf is revoked. */
  chain: readonly Mandate[];
  now?: number;
}

export async function verifyRevocation(
  token: string,
  trust: Trust,
  { chain, now = systemClock() }: VerifyRevocationOptions,
): Promise<RevocationClaims> {
  const claims = await verifyStatement<RevocationClaims>(token, REVOCATION, { keys: trust.keys, now });
  if (!isSameToken(claims.mandate, leafOf(chain).claims)) {
    throw new McpBindError('MCP_REVOCATION_WRONG_MANDATE', 'the revocation is for another mandate');
  }
  if (!chain.some((link) => link.claims.iss === claims.iss) && !isListed(trust.operators, claims.iss)) {
    throw new McpBindError(
      'MCP_REVOCATION_WRONG_REVOKER',
      `${quote(claims.iss)} may not revoke: it takes the mandate's issuer, an ancestor's issuer or an operator`,
    );
  }
  return claims;
}
