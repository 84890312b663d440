// Path validation after RFC 5280 §6.1. What it does not implement, such as name constraints, it refuses.
import 'reflect-metadata/lite'; // @peculiar/x509 needs this loaded first.
import { equalBytes, quote } from '@actect/core/internal';
import {
  BasicConstraintsExtension,
  ExtendedKeyUsageExtension,
  KeyUsageFlags,
  KeyUsagesExtension,
  type Name,
  SubjectAlternativeNameExtension,
  X509Certificate,
} from '@peculiar/x509';
import { ActError } from '../errors.js';

export type Certificate = X509Certificate;

const UNDERSTOOD = ['2.5.29.15', '2.5.29.17', '2.5.29.19']; // key usage, alternative names, basic constraints
const EXTENDED_KEY_USAGE = '2.5.29.37';
/** Name and policy constraints. To ignore one would widen what a CA may sign, critical or not. */
const RESTRICTIONS = ['2.5.29.30', '2.5.29.36'];

const USED_PARTS = [
  'extensions',
  'notBefore',
  'notAfter',
  'subject',
  'issuer',
  'serialNumber',
  'publicKey',
  'signatureAlgorithm',
] as const;

export function parseCertificate(der: Uint8Array): Certificate {
  const malformed = (detail: string) => new ActError('ACT_X509_MALFORMED', `a certificate ${detail}`);
  let certificate: Certificate;
  try {
    certificate = new X509Certificate(der as Uint8Array<ArrayBuffer>);
    // The library parses on demand, so all that is used later is read here, where a fault gets its code.
    for (const part of USED_PARTS) void certificate[part];
    certificate.subjectName.toArrayBuffer();
    certificate.issuerName.toArrayBuffer();
  } catch {
    throw malformed('is not well-formed DER');
  }
  const { extensions, notBefore, notAfter } = certificate;
  if (new Set(extensions.map(({ type }) => type)).size < extensions.length)
    throw malformed('repeats an extension');
  if (!(notBefore <= notAfter)) throw malformed('has no period of validity');
  return certificate;
}

const sameBytes = (left: ArrayBuffer, right: ArrayBuffer) =>
  equalBytes(new Uint8Array(left), new Uint8Array(right));
const sameName = (left: Name, right: Name) => sameBytes(left.toArrayBuffer(), right.toArrayBuffer());

/** Each path from the presented leaf to a root. A renewed root gives more than one. Times are not checked. */
export async function findPaths(
  presented: readonly Certificate[],
  roots: readonly Certificate[],
): Promise<Certificate[][]> {
  // From the leaf up, so that the search stops at the first trusted issuer and ignores any that follow.
  for (const [index, certificate] of presented.entries()) {
    const anchors: Certificate[] = [];
    for (const root of roots) if (await isIssuedBy(certificate, root)) anchors.push(root);
    if (anchors.length === 0) continue;
    // From the root down, so that no stranger's key is ever used.
    for (let below = index - 1; below >= 0; below--) {
      if (!(await isIssuedBy(presented[below] as Certificate, presented[below + 1] as Certificate)))
        throw untrusted();
    }
    return anchors.map((root) => [...presented.slice(0, index + 1), root]);
  }
  throw untrusted();
}

const untrusted = () => new ActError('ACT_X509_UNTRUSTED', 'the certificates do not lead to a trusted root');

async function isIssuedBy(certificate: Certificate, issuer: Certificate): Promise<boolean> {
  if (!sameName(certificate.issuerName, issuer.subjectName)) return false;
  return certificate.verify({ publicKey: issuer.publicKey, signatureOnly: true }, crypto).catch(() => false);
}

/** Checks what each certificate of a path, leaf first, may be used for. */
export function assertPathRules(path: readonly Certificate[], purpose: string | undefined): void {
  let intermediates = 0;
  for (const [index, certificate] of path.entries()) {
    assertExtensionsKnown(certificate, purpose);
    const issuer = path[index + 1];
    if (issuer) assertStrongSignature(certificate, issuer);
    if (index === 0) {
      assertUsage(certificate, KeyUsageFlags.digitalSignature, purpose);
      if (purpose && !certificate.getExtension(ExtendedKeyUsageExtension)) throw wrongUsage(certificate);
      continue;
    }
    const constraints = certificate.getExtension(BasicConstraintsExtension);
    if (!constraints?.ca) throw new ActError('ACT_X509_NOT_CA', `${quote(certificate.subject)} is not a CA`);
    assertUsage(certificate, KeyUsageFlags.keyCertSign, purpose);
    if (intermediates > (constraints.pathLength ?? Infinity)) {
      throw new ActError('ACT_X509_PATH_LENGTH', `${quote(certificate.subject)} allows fewer CAs below it`);
    }
    // A CA's certificate for its own new key does not count (RFC 5280 §6.1.4 (l)).
    if (!sameName(certificate.subjectName, certificate.issuerName)) intermediates++;
  }
}

function assertExtensionsKnown({ extensions, subject }: Certificate, purpose: string | undefined): void {
  const isUnderstood = (type: string) =>
    UNDERSTOOD.includes(type) || (purpose && type === EXTENDED_KEY_USAGE);
  const unknown = extensions.find(
    ({ type, critical }) => RESTRICTIONS.includes(type) || (critical && !isUnderstood(type)),
  );
  if (unknown) {
    throw new ActError(
      'ACT_X509_EXTENSION',
      `${quote(subject)} has the unsupported extension ${quote(unknown.type)}`,
    );
  }
}

function assertStrongSignature({ signatureAlgorithm, subject }: Certificate, issuer: Certificate): void {
  const { modulusLength = Infinity } = issuer.publicKey.algorithm as Partial<RsaKeyAlgorithm>;
  if (signatureAlgorithm.hash?.name === 'SHA-1' || modulusLength < 2048) {
    throw new ActError(
      'ACT_X509_ALGORITHM',
      `${quote(subject)} is signed with SHA-1, or RSA of under 2,048 bits`,
    );
  }
}

function assertUsage(certificate: Certificate, flag: KeyUsageFlags, purpose: string | undefined): void {
  const usages = certificate.getExtension(KeyUsagesExtension)?.usages ?? flag;
  const purposes = certificate.getExtension(ExtendedKeyUsageExtension)?.usages;
  if (!(usages & flag) || (purpose && purposes && !purposes.includes(purpose))) throw wrongUsage(certificate);
}

const wrongUsage = ({ subject }: Certificate) =>
  new ActError('ACT_X509_KEY_USAGE', `the key of ${quote(subject)} is not certified for this use`);

/** The URI and DNS names; or the common name, in a certificate that has no alternative names at all. */
export function namesOf(certificate: Certificate): string[] {
  const alternatives = certificate.getExtension(SubjectAlternativeNameExtension)?.names.items;
  if (!alternatives) return certificate.subjectName.getField('CN');
  return alternatives.filter(({ type }) => type === 'url' || type === 'dns').map(({ value }) => value);
}
