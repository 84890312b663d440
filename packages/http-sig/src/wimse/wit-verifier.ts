// Validating a Workload Identity Token, draft-ietf-wimse-workload-creds-02 §3 and §5.1.
import type { Clock, JwsHeader, PublicKey, Verifier } from '@actect/core';
import {
  DEFAULT_CLOCK_TOLERANCE,
  openToken,
  quote,
  systemClock,
  type TokenFormat,
} from '@actect/core/internal';
import QuickLru from 'quick-lru';
import { isAllowed } from '../algorithms.js';
import { HttpSigError, type HttpSigErrorCode } from '../errors.js';
import {
  ASYMMETRIC_ALGORITHMS,
  checkClaims,
  confirmationKey,
  trustDomainOf,
  WIT_TYPE,
  type WitClaims,
} from './wit.js';

export interface TrustDomain {
  /** The keys that sign this domain's tokens. They vouch for no other domain. */
  readonly keys: readonly (Verifier<string> & { readonly kid?: string })[];
  /** If set, the `iss` that its tokens must have. */
  readonly issuer?: string;
  /** The JWS algorithms that its tokens and its workloads may use. Default: every asymmetric one. */
  readonly algorithms?: readonly string[];
}

export interface WitVerifierOptions {
  /** Default 8,192. */
  maxTokenBytes?: number;
  /** Roughly how many authenticated tokens are remembered. Default 1,000. */
  maxEntries?: number;
  clock?: Clock;
}

export interface VerifyWitOptions {
  /** Default: the verifier's clock. */
  now?: number;
  /** Default 30. */
  clockTolerance?: number;
}

export interface VerifiedWit {
  readonly sub: string;
  readonly trustDomain: string;
  /** The key in `cnf`. A WIT proves nothing until its bearer has signed with this. */
  readonly key: Verifier<string>;
  /** The same key, if it is for ES256 or EdDSA. */
  readonly publicKey?: PublicKey;
  readonly claims: WitClaims;
}

const FORMAT: TokenFormat = {
  types: [WIT_TYPE],
  refuse: (rule, detail) => new HttpSigError(`WIT_${rule}` as HttpSigErrorCode, detail),
};
const HEADER_ALGORITHMS = [...ASYMMETRIC_ALGORITHMS, 'Ed25519'];

/**
 * Verifies tokens against a fixed set of trust domains; to change a key, make a new verifier. It checks
 * a token's signature once and its times on every use.
 */
export class WitVerifier {
  readonly #domains: ReadonlyMap<string, TrustDomain>;
  readonly #cache: QuickLru<string, VerifiedWit>;
  readonly #maxTokenBytes: number;
  readonly #clock: Clock;

  /** `trustDomains` is keyed by name, such as `example.org`. */
  constructor(trustDomains: Readonly<Record<string, TrustDomain>>, options: WitVerifierOptions = {}) {
    const { maxTokenBytes = 8192, maxEntries = 1000, clock = systemClock } = options;
    this.#domains = new Map(
      Object.entries(trustDomains).map(([name, domain]) => {
        if (Array.isArray(domain.keys)) return [name.toLowerCase(), { ...domain, keys: [...domain.keys] }];
        throw new HttpSigError('SIG_OPTIONS', `the trust domain ${quote(name)} needs a "keys" array`);
      }),
    );
    this.#cache = new QuickLru({ maxSize: Math.max(1, maxEntries) });
    this.#maxTokenBytes = maxTokenBytes;
    this.#clock = clock;
  }

  async verify(token: string, options: VerifyWitOptions = {}): Promise<VerifiedWit> {
    const { now = this.#clock(), clockTolerance = DEFAULT_CLOCK_TOLERANCE } = options;
    const cached = this.#cache.get(token);
    const wit = cached ?? (await this.#authenticate(token));
    const { exp, iat = -Infinity, nbf = -Infinity } = wit.claims;
    // Unlike a signature's `expires`, the instant of `exp` is too late (RFC 7519 §4.1.4).
    if (!(now - exp < clockTolerance)) throw new HttpSigError('WIT_EXPIRED', 'the WIT has expired');
    if (!(Math.max(iat, nbf) - now <= clockTolerance)) {
      throw new HttpSigError('WIT_NOT_YET_VALID', 'the WIT is dated in the future');
    }
    if (!cached) this.#cache.set(token, wit);
    return wit;
  }

  async #authenticate(token: string): Promise<VerifiedWit> {
    const opened = openToken(token, FORMAT, {
      algorithms: HEADER_ALGORITHMS,
      maxTokenBytes: this.#maxTokenBytes,
    });
    // The subject's trust domain chooses the keys. Nothing is fetched from `iss`, `jku` or `x5u`.
    const trustDomain = trustDomainOf(opened.claims.sub);
    const domain = this.#domains.get(trustDomain);
    if (!domain) throw new HttpSigError('WIT_TRUST_DOMAIN', `${quote(trustDomain)} is not a trusted domain`);
    if (!(await issuerKey(domain, opened.header).verify(opened.signingInput, opened.signature))) {
      throw new HttpSigError('WIT_SIGNATURE', "the WIT's signature does not verify");
    }
    const claims = deepFreeze(checkClaims(opened.claims));
    if (domain.issuer !== undefined && claims.iss !== domain.issuer) {
      throw new HttpSigError('WIT_ISSUER', `the WIT was not issued by ${quote(domain.issuer)}`);
    }
    const key = await confirmationKey(claims, domain.algorithms ?? ASYMMETRIC_ALGORITHMS);
    const publicKey = 'jwk' in key ? (key as PublicKey) : undefined;
    return Object.freeze({ sub: claims.sub, trustDomain, key, publicKey, claims });
  }
}

/** Without a `kid`, the choice must be unambiguous. A key that has no `kid` answers to any. */
function issuerKey({ keys, algorithms }: TrustDomain, { alg, kid }: JwsHeader): Verifier<string> {
  const named = keys.filter((key) => kid === undefined || key.kid === undefined || key.kid === kid);
  const [only, ...others] = named.filter((key) => isAllowed(alg, [key.alg]));
  if (named.length === 0 || others.length > 0) {
    throw new HttpSigError('WIT_KEY_UNKNOWN', 'the "kid" does not name one key of the trust domain');
  }
  if (only && (!algorithms || isAllowed(alg, algorithms))) return only;
  throw new HttpSigError('WIT_ALGORITHM', `the trust domain does not sign with ${quote(alg)}`);
}

/** Every caller shares a cached token's claims. */
function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
