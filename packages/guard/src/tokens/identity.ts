import { decodeMandate, type Mandate, type MandateChain, splitMandate } from '@actect/act';
import { digest } from '@actect/core';
import { McpBindError } from '../errors.js';

export type TokenId = { readonly iss: string; readonly jti: string };

/** A token is known by its issuer and id, never by its bytes: anyone can vary an ES256 signature. */
export function identityOf({ iss, jti }: TokenId): string {
  return digest(JSON.stringify([iss, jti]));
}

/** Names a chain as it was sent, leaf first. */
export function chainDigest(tokens: readonly string[]): string {
  return digest(tokens.join(','));
}

/** Leaf first, and never empty. */
export function tokensOf(chain: MandateChain): string[] {
  const tokens = splitMandate(chain);
  if (tokens.length === 0) throw new McpBindError('MCP_MANDATE_MISSING', 'the mandate is empty');
  return tokens;
}

/** Reads a mandate that is in memory already, whatever its size: that is for whoever verifies it to judge. */
export function decodeHeld(token: string): Mandate {
  return decodeMandate(token, { maxTokenBytes: Number.POSITIVE_INFINITY });
}

export const leafOf = <Link>(chain: readonly Link[]): Link => chain[0] as Link;
export const rootOf = <Link>(chain: readonly Link[]): Link => chain.at(-1) as Link;

export function isSameToken(claimed: unknown, { iss, jti }: TokenId): boolean {
  const other = claimed as Partial<TokenId> | null | undefined;
  return other?.iss === iss && other.jti === jti;
}
