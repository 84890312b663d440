// Path validation after RFC 5280 §6.1. What it does not implement, such as name constraints, it refuses.
import { quote } from '@actect/core/internal';
import { KeyUsageFlags } from '@peculiar/asn1-x509';
import { ActError } from '../errors.js';
import type { Certificate } from './certificate.js';
import { isSignedWith } from './certificate-signature.js';

const UNDERSTOOD = ['2.5.29.15', '2.5.29.17', '2.5.29.19']; // key usage, alternative names, basic constraints
const EXTENDED_KEY_USAGE = '2.5.29.37';
/** Name and policy constraints. To ignore one would widen what a CA may sign, critical or not. */
const RESTRICTIONS = ['2.5.29.30', '2.5.29.36'];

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
  return certificate.issuerId === issuer.subjectId && isSignedWith(certificate.signature, issuer.key);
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
      if (purpose && !certificate.purposes) throw wrongUsage(certificate);
      continue;
    }
    const { constraints } = certificate;
    if (!constraints?.cA) throw new ActError('ACT_X509_NOT_CA', `${quote(certificate.subject)} is not a CA`);
    assertUsage(certificate, KeyUsageFlags.keyCertSign, purpose);
    if (intermediates > (constraints.pathLenConstraint ?? Infinity)) {
      throw new ActError('ACT_X509_PATH_LENGTH', `${quote(certificate.subject)} allows fewer CAs below it`);
    }
    // A CA's certificate for its own new key does not count (RFC 5280 §6.1.4 (l)).
    if (certificate.subjectId !== certificate.issuerId) intermediates++;
  }
}

function assertExtensionsKnown({ extensions, subject }: Certificate, purpose: string | undefined): void {
  const isUnderstood = (type: string) =>
    UNDERSTOOD.includes(type) || (purpose && type === EXTENDED_KEY_USAGE);
  const unknown = extensions.find(
    ({ extnID, critical }) => RESTRICTIONS.includes(extnID) || (critical && !isUnderstood(extnID)),
  );
  if (unknown) {
    throw new ActError(
      'ACT_X509_EXTENSION',
      `${quote(subject)} has the unsupported extension ${quote(unknown.extnID)}`,
    );
  }
}

function assertStrongSignature({ signature, subject }: Certificate, issuer: Certificate): void {
  const { rsaBits = Infinity } = issuer.key;
  if (signature.scheme?.hash === 'SHA-1' || rsaBits < 2048) {
    throw new ActError(
      'ACT_X509_ALGORITHM',
      `${quote(subject)} is signed with SHA-1, or RSA of under 2,048 bits`,
    );
  }
}

function assertUsage(certificate: Certificate, flag: KeyUsageFlags, purpose: string | undefined): void {
  const { usages = flag, purposes } = certificate;
  if (!(usages & flag) || (purpose && purposes && !purposes.includes(purpose))) throw wrongUsage(certificate);
}

const wrongUsage = ({ subject }: Certificate) =>
  new ActError('ACT_X509_KEY_USAGE', `the key of ${quote(subject)} is not certified for this use`);
