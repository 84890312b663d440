export type MaybePromise<T> = T | Promise<T>;

export type JsonValue = null | boolean | number | string | JsonValue[] | JsonObject;
export type JsonObject = { [member: string]: JsonValue };

/** The JWS algorithms of the keys that this package makes and imports. */
export type Algorithm = 'ES256' | 'EdDSA';

export type PublicJwk =
  | { readonly kty: 'EC'; readonly crv: 'P-256'; readonly x: string; readonly y: string }
  | { readonly kty: 'OKP'; readonly crv: 'Ed25519'; readonly x: string };

export type PrivateJwk = PublicJwk & { readonly d: string };

/** Anything that can sign: a local key, a KMS, a hardware token. */
export interface Signer<Alg extends string = Algorithm> {
  readonly alg: Alg;
  readonly kid: string;
  /**
   * Signs the whole message, not a digest of it. The result has the JWS form, which for ECDSA is
   * `r` then `s` (RFC 7518 §3.4), not the DER that most key services return. `createSigner` converts that.
   */
  sign(message: Uint8Array): MaybePromise<Uint8Array>;
}

export interface Verifier<Alg extends string = Algorithm> {
  readonly alg: Alg;
  verify(message: Uint8Array, signature: Uint8Array): MaybePromise<boolean>;
}
