// Shared by the @actect packages, which depend on one exact version of this one. Not public API.
export { BoundedBuffer, type ByteStream, forEachChunk } from './bounded-buffer.js';
export {
  createHasher,
  decodeBase64url,
  encodeBase64url,
  encodeUtf8,
  equalBytes,
  sha256,
  sha256Hex,
} from './bytes.js';
export { ecdsaFromDer } from './der.js';
export { isDigest } from './digest.js';
export { asObject, closingQuote, isJsonObject } from './json.js';
export { DEFAULT_MAX_TOKEN_BYTES, decodeJws, decodeObject, signChecked } from './jws.js';
export { bytesAsText, readJwk } from './key-formats.js';
export { assertKeyUsable, isKeyRefusal } from './key-resolver.js';
export { inBackground } from './keys.js';
export { pemFromDer } from './pem.js';
export { verifiedSign } from './signer.js';
export { isLoopback, quote } from './text.js';
export { DEFAULT_CLOCK_TOLERANCE, systemClock } from './time.js';
export {
  authenticateToken,
  openToken,
  signToken,
  type TokenFormat,
  type TokenRule,
  type UnverifiedToken,
} from './token.js';
