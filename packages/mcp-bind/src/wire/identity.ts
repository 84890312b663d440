import type { Mandate } from '@actect/act';
import { digest } from '@actect/core';

export type TokenId = { readonly iss: string; readonly jti: string };

/** A token is known by its issuer and id, never by its bytes: anyone can vary an ES256 signature. */
export function identityOf({ iss, jti }: TokenId): string {
  return digest(JSON.stringify([iss, jti]));
}

/** Names a chain as it was sent, leaf first. */
export function chainDigest(tokens: readonly string[]): string {
  return digest(tokens.join(','));
}

export const tokensOf = (chain: readonly Mandate[]): string[] => chain.map(({ token }) => token);
export const leafOf = <Link>(chain: readonly Link[]): Link => chain[0] as Link;
export const rootOf = <Link>(chain: readonly Link[]): Link => chain.at(-1) as Link;

export function isSameToken(claimed: unknown, { iss, jti }: TokenId): boolean {
  const other = claimed as Partial<TokenId> | null | undefined;
  return other?.iss === iss && other.jti === jti;
}
