// Reads what path validation needs from a certificate (RFC 5280 §4).
import { AsnConvert } from '@peculiar/asn1-schema';
import * as x509 from '@peculiar/asn1-x509';
import { hex } from '@scure/base';
import { fromBER } from 'asn1js';
import { ActError } from '../errors.js';
import { type CertifiedKey, readKey, readSignature, type Signature } from './certificate-signature.js';

export interface Certificate {
  readonly der: Uint8Array;
  readonly subject: string;
  readonly issuer: string;
  /** The two names as DER in hexadecimal, which is how they are compared. */
  readonly subjectId: string;
  readonly issuerId: string;
  readonly serialNumber: string;
  readonly notBefore: Date;
  readonly notAfter: Date;
  readonly key: CertifiedKey;
  readonly signature: Signature;
  readonly extensions: readonly x509.Extension[];
  readonly constraints: x509.BasicConstraints | undefined;
  /** The bits of `KeyUsageFlags`. */
  readonly usages: number | undefined;
  /** The OIDs of the extended key usage. */
  readonly purposes: readonly string[] | undefined;
  /** The URI and DNS names; or the common name, in a certificate that has no alternative names at all. */
  readonly names: readonly string[];
}

export function parseCertificate(der: Uint8Array): Certificate {
  const malformed = (detail: string, options?: ErrorOptions) =>
    new ActError('ACT_X509_MALFORMED', `a certificate ${detail}`, options);
  let certificate: Certificate;
  try {
    certificate = read(der);
  } catch (cause) {
    throw malformed('is not well-formed DER', { cause });
  }
  const { extensions, notBefore, notAfter } = certificate;
  if (new Set(extensions.map(({ extnID }) => extnID)).size < extensions.length)
    throw malformed('repeats an extension');
  if (!(notBefore <= notAfter)) throw malformed('has no period of validity');
  return certificate;
}

function read(der: Uint8Array): Certificate {
  if (fromBER(der).offset !== der.length) throw new Error('not one whole element');
  const parsed = AsnConvert.parse(der, x509.Certificate);
  const {
    subject,
    issuer,
    serialNumber,
    validity,
    subjectPublicKeyInfo,
    extensions = [],
  } = parsed.tbsCertificate;
  function extension<Value>(id: string, type: new () => Value): Value | undefined {
    const found = extensions.find(({ extnID }) => extnID === id);
    return found && AsnConvert.parse(found.extnValue.buffer, type);
  }
  const alternatives = extension(x509.id_ce_subjectAltName, x509.SubjectAlternativeName);
  return {
    der,
    subject: nameAsText(subject),
    issuer: nameAsText(issuer),
    subjectId: hexOf(AsnConvert.serialize(subject)),
    issuerId: hexOf(AsnConvert.serialize(issuer)),
    // A zero that only keeps the number positive is no digit of it.
    serialNumber: hexOf(serialNumber).replace(/^00(?=[89a-f])/, ''),
    notBefore: validity.notBefore.getTime(),
    notAfter: validity.notAfter.getTime(),
    key: readKey(subjectPublicKeyInfo),
    signature: readSignature(parsed),
    extensions: [...extensions],
    constraints: extension(x509.id_ce_basicConstraints, x509.BasicConstraints),
    usages: extension(x509.id_ce_keyUsage, x509.KeyUsage)?.toNumber(),
    purposes: extension(x509.id_ce_extKeyUsage, x509.ExtendedKeyUsage),
    names: alternatives
      ? [...alternatives].flatMap((name) => name.dNSName ?? name.uniformResourceIdentifier ?? [])
      : partsOf(subject)
          .flat()
          .flatMap(({ type, value }) => (type === COMMON_NAME ? String(value) : [])),
  };
}

const hexOf = (bytes: ArrayBuffer) => hex.encode(new Uint8Array(bytes));

/** As plain arrays, since the library's own would pass their constructors on to `map`. */
const partsOf = (name: x509.Name) => Array.from(name, (part) => [...part]);

const COMMON_NAME = '2.5.4.3';
const SHORT_NAMES = new Map([
  [COMMON_NAME, 'CN'],
  ['2.5.4.4', 'SN'],
  ['2.5.4.6', 'C'],
  ['2.5.4.7', 'L'],
  ['2.5.4.8', 'ST'],
  ['2.5.4.10', 'O'],
  ['2.5.4.11', 'OU'],
  ['2.5.4.12', 'T'],
  ['2.5.4.42', 'G'],
  ['2.5.4.43', 'I'],
  ['0.9.2342.19200300.100.1.25', 'DC'],
  ['1.2.840.113549.1.9.1', 'E'],
]);

/** Users keep this text in their lists of what is revoked, so its spelling must never change. */
function nameAsText(name: x509.Name): string {
  const spell = ({ type, value }: x509.AttributeTypeAndValue) =>
    `${SHORT_NAMES.get(type) ?? type}=${value.anyValue ? `#${hexOf(value.anyValue)}` : escaped(String(value))}`;
  return partsOf(name)
    .map((part) => part.map(spell).join('+'))
    .join(', ');
}

function escaped(text: string): string {
  return text
    .replace(/^[ #]|["+,;<>\\]/g, '\\$&')
    .replace(/ $/, '\\ ')
    .replace(/[\t\n\r]/, (first) => `\\0${first.charCodeAt(0).toString(16).toUpperCase()}`);
}
