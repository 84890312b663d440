// Workload Identity Tokens, draft-ietf-wimse-workload-creds-02 §5.1.
import type { JsonObject, JsonValue, PublicKey, Signer } from '@actect/core';
import { isJsonObject, signToken, systemClock } from '@actect/core/internal';
import { ALGORITHMS, canonicalAlgorithm, isAllowed } from '../algorithms.js';
import { HttpSigError } from '../errors.js';
import { importVerifier, type NamedVerifier } from '../keys.js';

export const WIT_TYPE = 'wit+jwt';

/** A token is shown to every peer, so no algorithm with a shared secret will do. */
export const ASYMMETRIC_ALGORITHMS = [...ALGORITHMS].flatMap(([alg, { kty }]) => (kty === 'oct' ? [] : alg));

export interface WitClaims {
  /** The Workload Identifier, such as `wimse://example.org/billing`. */
  readonly sub: string;
  readonly exp: number;
  readonly cnf: { readonly jwk: JsonObject };
  readonly iss?: string;
  readonly jti?: string;
  readonly iat?: number;
  readonly nbf?: number;
  readonly [claim: string]: JsonValue | undefined;
}

export interface Wit {
  readonly token: string;
  readonly claims: WitClaims;
}

export interface WitInput {
  /** The Workload Identifier, such as `wimse://example.org/billing`. */
  sub: string;
  /** The workload's public key, or a public JWK with an `alg`. */
  key: PublicKey | JsonObject;
  iss?: string;
  /** Default: a random UUID. */
  jti?: string;
  /** Seconds. Default 3,600. */
  lifetime?: number;
  /** Further claims of your own. They cannot replace those that this function sets. */
  extensions?: JsonObject;
}

export interface IssueWitOptions {
  now?: number;
}

/** Binds a workload's identifier to its key. `signer` holds a key of the identifier's trust domain. */
export async function issueWit(
  { sub, key, iss, jti = crypto.randomUUID(), lifetime = 3600, extensions }: WitInput,
  signer: Signer<string>,
  options: IssueWitOptions = {},
): Promise<Wit> {
  // Ignored, it would leave the token with the default, which may be longer.
  if ('lifetime' in options) throw new HttpSigError('SIG_OPTIONS', '"lifetime" must be given in the input');
  if (!isAllowed(signer.alg, ASYMMETRIC_ALGORITHMS)) {
    throw new HttpSigError('WIT_ALGORITHM', 'a WIT must be signed with an asymmetric algorithm');
  }
  if (!(Number.isSafeInteger(lifetime) && lifetime > 0)) {
    throw new HttpSigError('WIT_CLAIM', '"lifetime" must be a positive number of whole seconds');
  }
  const jwk = (isJsonObject(key.jwk) ? { ...key.jwk, alg: key.alg } : key) as JsonObject;
  const iat = Math.floor(options.now ?? systemClock());
  trustDomainOf(sub);
  const claims = checkClaims({ ...extensions, iss, sub, iat, exp: iat + lifetime, jti, cnf: { jwk } });
  await confirmationKey(claims, ASYMMETRIC_ALGORITHMS);
  return { token: await signToken(claims, signer, { typ: WIT_TYPE }), claims };
}

const MAX_IDENTIFIER_LENGTH = 2048;
const IDENTIFIER = /^[a-z][a-z0-9+.-]*:\/\/([\w.~!$&'()*+,;=-]+)(?:\/[\w.~!$&'()*+,;=:@%/-]*)?$/i;
const BAD_ESCAPE = /%(?![0-9a-f]{2})/i;

/** The authority of an absolute URI with no query, fragment, user or port (draft-ietf-wimse-identifier). */
export function trustDomainOf(sub: unknown): string {
  const isCandidate = typeof sub === 'string' && sub.length <= MAX_IDENTIFIER_LENGTH && !BAD_ESCAPE.test(sub);
  const authority = isCandidate && IDENTIFIER.exec(sub)?.[1];
  if (authority) return authority.toLowerCase();
  throw new HttpSigError('WIT_SUBJECT', '"sub" must be a Workload Identifier, like wimse://example.org/app');
}

const CLAIM_TYPES = { exp: 'number', iat: 'number', nbf: 'number', iss: 'string', jti: 'string' };

export function checkClaims(claims: Readonly<Record<string, JsonValue | undefined>>): WitClaims {
  for (const [name, type] of Object.entries(CLAIM_TYPES)) {
    const value = claims[name];
    if (typeof value !== type && (value !== undefined || name === 'exp')) {
      throw new HttpSigError('WIT_CLAIM', `the claim "${name}" must be a ${type}`);
    }
  }
  if (!isJsonObject(claims.cnf) || !isJsonObject(claims.cnf.jwk)) {
    throw new HttpSigError('WIT_CONFIRMATION_KEY', 'the WIT has no "cnf.jwk"');
  }
  return claims as WitClaims;
}

export async function confirmationKey(claims: WitClaims, allowed: readonly string[]): Promise<NamedVerifier> {
  const { jwk } = claims.cnf;
  if (
    typeof jwk.alg !== 'string' ||
    !isAllowed(jwk.alg, ASYMMETRIC_ALGORITHMS) ||
    !isAllowed(jwk.alg, allowed)
  ) {
    throw new HttpSigError(
      'WIT_CONFIRMATION_ALGORITHM',
      '"cnf.jwk.alg" must name an allowed asymmetric signature algorithm',
    );
  }
  // A "keys" member would make it a JWK Set, and the key used would not be the key shown.
  return importVerifier({ ...jwk, keys: undefined }, { alg: canonicalAlgorithm(jwk.alg) }).catch(
    (cause: Error) => {
      throw new HttpSigError('WIT_CONFIRMATION_KEY', `"cnf.jwk" is unusable: ${cause.message}`, { cause });
    },
  );
}
