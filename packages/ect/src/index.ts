export {
  ActectError,
  type Algorithm,
  createSigner,
  digest,
  generateKey,
  importPrivateKey,
  importPublicKey,
  type JsonObject,
  type JsonValue,
  type JwsHeader,
  type KeyResolver,
  Keyring,
  type MaybePromise,
  MemoryReplayStore,
  type OwnedKey,
  type PrivateKey,
  type PublicKey,
  type ReplayStore,
  type Signer,
} from '@actect/core';
export type { Ect, EctClaims, SignedEctClaims } from './claims.js';
export {
  type CreateEctOptions,
  type CreateUnsignedEctOptions,
  createEct,
  createUnsignedEct,
  type EctInput,
  type UnsignedEctInput,
} from './create.js';
export { type DecodedEct, type DecodeEctOptions, decodeEct } from './decode.js';
export { EctError, type EctErrorCode } from './errors.js';
export { checkEctGraph, type EctGraphReport, type EctTask } from './graph-check.js';
export type { EctGraphOptions, EctLinks } from './graph-rules.js';
export { type EctGraph, type EctNode, MemoryEctGraph, type MemoryEctGraphOptions } from './graph-store.js';
export {
  EXECUTION_CONTEXT_FIELD,
  type ExecutionContextOptions,
  formatExecutionContext,
  parseExecutionContext,
} from './http.js';
export type { EctLedger, EctLevel, EctRecorder } from './levels.js';
export { type VerifiedEct, type VerifyEctOptions, verifyEct, verifyEcts } from './verify.js';
