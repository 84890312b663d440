// OpenSSL imports any 32 bytes as an Ed25519 key, even one that has no secret.
import { decodeBase64url } from './bytes.js';

const FIELD_PRIME = 2n ** 255n - 19n;
const Y_OF_ORDER_8 = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;

/** The y of the eight points whose order divides 8. A point and its negative share one. */
const SMALL_ORDER = [1n, FIELD_PRIME - 1n, 0n, Y_OF_ORDER_8, FIELD_PRIME - Y_OF_ORDER_8];

/**
 * Whether anyone could sign for the JWK member `x`, because the point has small order; or whether it is a second
 * spelling of a point, which RFC 8032 §5.1.3 refuses.
 */
export function isWeakEd25519Key(x: string): boolean {
  const bytes = decodeBase64url(x) ?? new Uint8Array();
  // Little-endian, and the top bit is the sign of the other coordinate.
  const y = BigInt.asUintN(
    255,
    bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n),
  );
  return y >= FIELD_PRIME || SMALL_ORDER.includes(y);
}
