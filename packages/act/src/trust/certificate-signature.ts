// A certificate's key and signature, in the terms of Web Crypto, which does the verifying.
import { ecdsaFromDer } from '@actect/core/internal';
import * as rsa from '@peculiar/asn1-rsa';
import { AsnConvert } from '@peculiar/asn1-schema';
import { AlgorithmIdentifier, type Certificate, SubjectPublicKeyInfo } from '@peculiar/asn1-x509';
import { hex } from '@scure/base';

interface Scheme {
  readonly name: string;
  readonly hash?: string;
  readonly saltLength?: number;
}

export interface Signature {
  /** It is missing for an algorithm that is not known here. */
  readonly scheme: Scheme | undefined;
  readonly signed: ArrayBuffer;
  readonly value: Uint8Array;
}

export interface CertifiedKey {
  readonly spki: Uint8Array;
  readonly curve?: { readonly namedCurve: string; readonly signatureBytes: number } | undefined;
  readonly rsaBits?: number;
}

/** SHA-1 is here so that its refusal can name it. */
const SCHEMES = new Map<string, Scheme>([
  ['1.2.840.10045.4.1', { name: 'ECDSA', hash: 'SHA-1' }],
  ['1.2.840.10045.4.3.2', { name: 'ECDSA', hash: 'SHA-256' }],
  ['1.2.840.10045.4.3.3', { name: 'ECDSA', hash: 'SHA-384' }],
  ['1.2.840.10045.4.3.4', { name: 'ECDSA', hash: 'SHA-512' }],
  [rsa.id_sha1WithRSAEncryption, { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-1' }],
  [rsa.id_sha256WithRSAEncryption, { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }],
  [rsa.id_sha384WithRSAEncryption, { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-384' }],
  [rsa.id_sha512WithRSAEncryption, { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-512' }],
  ['1.3.101.112', { name: 'Ed25519' }],
  ['2.16.840.1.101.3.4.3.17', { name: 'ML-DSA-44' }],
  ['2.16.840.1.101.3.4.3.18', { name: 'ML-DSA-65' }],
  ['2.16.840.1.101.3.4.3.19', { name: 'ML-DSA-87' }],
]);

const HASHES = new Map([
  [rsa.id_sha1, 'SHA-1'],
  [rsa.id_sha256, 'SHA-256'],
  [rsa.id_sha384, 'SHA-384'],
  [rsa.id_sha512, 'SHA-512'],
]);

/** By the DER of the curve's OID, which is all that an EC key's parameters hold (RFC 5480 §2.1.1). */
const CURVES = new Map([
  ['06082a8648ce3d030107', { namedCurve: 'P-256', signatureBytes: 64 }],
  ['06052b81040022', { namedCurve: 'P-384', signatureBytes: 96 }],
  ['06052b81040023', { namedCurve: 'P-521', signatureBytes: 132 }],
]);

export function readSignature({
  signatureAlgorithm,
  signatureValue,
  tbsCertificateRaw,
}: Certificate): Signature {
  return {
    scheme: schemeOf(signatureAlgorithm),
    signed: tbsCertificateRaw as ArrayBuffer,
    value: new Uint8Array(signatureValue),
  };
}

function schemeOf({ algorithm, parameters }: AlgorithmIdentifier): Scheme | undefined {
  if (algorithm !== rsa.id_RSASSA_PSS || !parameters) return SCHEMES.get(algorithm);
  const { hashAlgorithm, saltLength } = AsnConvert.parse(parameters, rsa.RsaSaPssParams);
  return { name: 'RSA-PSS', hash: HASHES.get(hashAlgorithm.algorithm), saltLength };
}

export function readKey(info: SubjectPublicKeyInfo): CertifiedKey {
  const { algorithm, subjectPublicKey } = info;
  const encode = (key: SubjectPublicKeyInfo) => new Uint8Array(AsnConvert.serialize(key));
  if (![rsa.id_rsaEncryption, rsa.id_RSASSA_PSS].includes(algorithm.algorithm)) {
    const parameters = new Uint8Array(algorithm.parameters ?? new ArrayBuffer(0));
    return { spki: encode(info), curve: CURVES.get(hex.encode(parameters)) };
  }
  // Web Crypto imports an RSA key only under this OID, also for PSS.
  const plain = new AlgorithmIdentifier({ algorithm: rsa.id_rsaEncryption, parameters: null });
  const modulus = new Uint8Array(AsnConvert.parse(subjectPublicKey, rsa.RSAPublicKey).modulus);
  return {
    spki: encode(new SubjectPublicKeyInfo({ algorithm: plain, subjectPublicKey })),
    rsaBits: 8 * (modulus.length - modulus.findIndex((byte) => byte !== 0)),
  };
}

export async function isSignedWith(
  { scheme, signed, value }: Signature,
  { spki, curve }: CertifiedKey,
): Promise<boolean> {
  const signature = scheme?.name === 'ECDSA' ? curve && ecdsaFromDer(value, curve.signatureBytes) : value;
  if (!scheme || !signature) return false;
  // The import fails if the key is of another kind than the signature claims.
  return crypto.subtle
    .importKey('spki', spki as BufferSource, { ...scheme, ...curve }, false, ['verify'])
    .then((key) => crypto.subtle.verify(scheme, key, signature as BufferSource, signed))
    .catch(() => false);
}
