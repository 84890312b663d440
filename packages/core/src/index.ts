export { canonicalJson, digest, digestJson } from './digest.js';
export { ActectError, CoreError, type CoreErrorCode } from './errors.js';
export { type ParseJsonOptions, parseJson } from './json.js';
export { type Jws, type JwsHeader, type JwsOptions, signJws, verifyJws } from './jws.js';
export type { KeySource } from './key-formats.js';
export {
  combineResolvers,
  type KeyQuery,
  type KeyResolver,
  type OwnedKey,
  type ResolveKeyOptions,
  resolveKey,
} from './key-resolver.js';
export { type ImportKeyringOptions, Keyring, type KeyringJson } from './keyring.js';
export {
  generateKey,
  importPrivateKey,
  importPublicKey,
  type KeyOptions,
  type PrivateKey,
  type PublicKey,
  thumbprint,
} from './keys.js';
export { MemoryReplayStore, type MemoryReplayStoreOptions, type ReplayStore } from './replay.js';
export { createSigner, type SignWith } from './signer.js';
export { printable } from './text.js';
export type { Clock } from './time.js';
export type {
  Algorithm,
  JsonObject,
  JsonValue,
  MaybePromise,
  PrivateJwk,
  PublicJwk,
  Signer,
  Verifier,
} from './types.js';
