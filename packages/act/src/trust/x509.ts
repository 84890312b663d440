// Trust tier 2, draft-nennemann-act-01 §5: certificates in `x5c` (RFC 7515 §4.1.6), up to configured roots.
import {
  digest,
  importPublicKey,
  type JsonValue,
  type KeyResolver,
  type MaybePromise,
  type PublicKey,
} from '@actect/core';
import { quote } from '@actect/core/internal';
import { base64 } from '@scure/base';
import QuickLRU from 'quick-lru';
import { ActError } from '../errors.js';
import { type Certificate, parseCertificate } from './certificate.js';
import { assertPathRules, findPaths } from './certificate-path.js';

export interface CertificateInfo {
  readonly subject: string;
  readonly issuer: string;
  /** In lower-case hexadecimal. */
  readonly serialNumber: string;
  readonly der: Uint8Array;
}

export interface X509ResolverOptions {
  /** An OID that the leaf's extended key usage must list, for roots that also certify other things. */
  extendedKeyUsage?: string;
  /** Asked of each certificate below the root, on every use. No CRL or OCSP responder is consulted. */
  isRevoked?(certificate: CertificateInfo): MaybePromise<boolean>;
  /** The most certificates in `x5c`. Default 8. */
  maxCertificates?: number;
  /** The most validated chains kept. Default 1,000. */
  maxEntries?: number;
}

/** Every certificate in PEM text or a PEM file's bytes, in the form and order of an `x5c` header. */
export function x5cFromPem(pem: string | Uint8Array): string[] {
  const text = typeof pem === 'string' ? pem : new TextDecoder().decode(pem);
  const blocks = [...text.matchAll(/-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g)];
  if (blocks.length === 0) throw new ActError('ACT_X509_MALFORMED', 'the text holds no PEM certificate');
  return blocks.map(([, body = '']) => body.replace(/\s/g, ''));
}

/**
 * Resolves the key of a token that has `x5c`. The key belongs to the names in its certificate, and is valid
 * while the whole path is. Any root can vouch for any name.
 */
export function x509Resolver(
  roots: string | Uint8Array | readonly (string | Uint8Array)[],
  options: X509ResolverOptions = {},
): KeyResolver {
  const { extendedKeyUsage, isRevoked, maxCertificates = 8, maxEntries = 1000 } = options;
  const anchors = [roots].flat().flatMap(x5cFromPem).map(decodeCertificate);
  const cache = new QuickLRU<string, { key: PublicKey; paths: Certificate[][] }>({ maxSize: maxEntries });

  async function validate(x5c: JsonValue) {
    if (!Array.isArray(x5c) || x5c.length === 0 || !(x5c.length <= maxCertificates)) {
      throw new ActError('ACT_X509_MALFORMED', `"x5c" must list from 1 to ${maxCertificates} certificates`);
    }
    const id = digest(JSON.stringify(x5c));
    let chain = cache.get(id);
    if (!chain) {
      const presented = x5c.map(decodeCertificate);
      chain = { paths: await findPaths(presented, anchors), key: await leafKey(presented[0] as Certificate) };
      cache.set(id, chain);
    }
    return chain;
  }

  return {
    async resolve({ kid, owner, now, header }) {
      if (header?.x5c === undefined) return undefined;
      const { key, paths } = await validate(header.x5c);
      const periods = paths.map((path) => ({ path, ...validityOf(path) }));
      const current = periods.find(({ notBefore, notAfter }) => notBefore <= now && now < notAfter);
      const { path, notBefore, notAfter } = current ?? (periods[0] as (typeof periods)[number]);
      assertPathRules(path, extendedKeyUsage);
      for (const { subject, issuer, serialNumber, der } of path.slice(0, -1)) {
        if (await isRevoked?.({ subject, issuer, serialNumber, der: der.slice() })) {
          throw new ActError('ACT_X509_REVOKED', `the certificate of ${quote(subject)} is revoked`);
        }
      }
      const { names } = path[0] as Certificate;
      return {
        owner: names.includes(owner) ? owner : (names[0] ?? ''),
        key: { ...key, kid },
        notBefore,
        notAfter,
      };
    },
  };
}

function decodeCertificate(text: JsonValue): Certificate {
  let der: Uint8Array;
  try {
    der = base64.decode(text as string);
  } catch {
    throw new ActError('ACT_X509_MALFORMED', 'a certificate is not in padded base64');
  }
  return parseCertificate(der);
}

function leafKey({ key }: Certificate): Promise<PublicKey> {
  return importPublicKey(key.spki).catch(() => {
    throw new ActError('ACT_X509_ALGORITHM', 'the certified key is neither Ed25519 nor P-256');
  });
}

function validityOf(path: readonly Certificate[]): { notBefore: number; notAfter: number } {
  const seconds = (date: Date) => Math.floor(date.getTime() / 1000);
  return {
    notBefore: Math.max(...path.map(({ notBefore }) => seconds(notBefore))),
    // A certificate's last second is inside its period (RFC 5280 §4.1.2.5), and a key's is not.
    notAfter: Math.min(...path.map(({ notAfter }) => seconds(notAfter))) + 1,
  };
}
