export {
  ActectError,
  type Clock,
  CoreError,
  generateKey,
  importPrivateKey,
  importPublicKey,
  type JsonObject,
  type JsonValue,
  type KeyResolver,
  Keyring,
  type KeySource,
  type MaybePromise,
  MemoryReplayStore,
  type OwnedKey,
  type PrivateKey,
  type PublicKey,
  type ReplayStore,
  resolveKey,
  type Signer,
  type SignWith,
  type Verifier,
} from '@actect/core';
export {
  createAcceptSignature,
  type FulfillOptions,
  fulfillSignature,
  parseAcceptSignature,
  type RequestedSignature,
} from './accept-signature.js';
export type { SignatureAlgorithm } from './algorithms.js';
export { type SigningFetchOptions, signingFetch } from './client.js';
export {
  createDigest,
  createWantDigest,
  type DigestAlgorithm,
  type DigestOptions,
  type DigestPreferences,
  type DigestSource,
  parseWantDigest,
  preferredDigest,
  verifyDigest,
} from './digest.js';
export { HttpSigError, type HttpSigErrorCode } from './errors.js';
export { type RequireSignatureOptions, requireSignature } from './gate.js';
export {
  createSigner,
  type HmacSecret,
  type ImportOptions,
  importSigner,
  importVerifier,
  type NamedVerifier,
} from './keys.js';
export type { FieldLines, Message, RequestMessage, ResponseMessage } from './message.js';
export type { ParameterTemplate, SignatureParameters } from './parameters.js';
export { type CreatedSignature, type SignOptions, signMessage } from './sign.js';
export type { SignatureInfo } from './signature-fields.js';
export {
  type KeyLookup,
  type SignatureBaseOptions,
  signatureBase,
  type VerifiedSignature,
  type VerifyOptions,
  verifyMessage,
} from './verify.js';
