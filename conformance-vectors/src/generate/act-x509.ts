import 'reflect-metadata/lite'; // @peculiar/x509 needs this loaded first.
import type { PrivateKey } from '@actect/core';
import {
  BasicConstraintsExtension,
  ExtendedKeyUsageExtension,
  Extension,
  KeyUsageFlags,
  KeyUsagesExtension,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from '@peculiar/x509';
import type { VerifierInput } from '../suites/act.js';
import type { Recipe } from '../types.js';
import {
  agentKey,
  mandateCases,
  type Outcome,
  ourReading,
  signed,
  userEdwardsKey,
  userKey,
} from './act-parts.js';
import { NOW, testKey } from './fixtures.js';

interface Holder {
  name: string;
  key: PrivateKey;
}

interface Details {
  extensions?: Extension[];
  from?: number;
  until?: number;
  hash?: string;
  serialNumber?: string;
}

function cryptoKey(jwk: JsonWebKey): Promise<CryptoKey> {
  const algorithm = jwk.kty === 'EC' ? { name: 'ECDSA', namedCurve: 'P-256' } : 'Ed25519';
  return crypto.subtle.importKey('jwk', jwk, algorithm, true, [jwk.d ? 'sign' : 'verify']);
}

async function certify(subject: Holder, issuer: Holder, details: Details): Promise<string> {
  const {
    extensions,
    from = NOW - 3600,
    until = NOW + 3600,
    hash = 'SHA-256',
    serialNumber = '01',
  } = details;
  const certificate = await X509CertificateGenerator.create({
    subject: `CN=${subject.name}`,
    issuer: `CN=${issuer.name}`,
    serialNumber,
    notBefore: new Date(from * 1000),
    notAfter: new Date(until * 1000),
    extensions,
    publicKey: await cryptoKey(subject.key.publicKey.jwk),
    signingKey: await cryptoKey(issuer.key.exportJwk()),
    signingAlgorithm: { name: 'ECDSA', hash },
  });
  return certificate.toString('base64');
}

const ISSUER = 'spiffe://example.org/user';
const PURPOSE = '2.999.1'; // Under the arc for examples.
const ROOT = { name: 'Root', key: await testKey('x509 root') };
const CA = { name: 'Issuing CA', key: await testKey('x509 issuing') };
const USER = { name: 'user', key: userKey };

const usage = (flags: KeyUsageFlags) => new KeyUsagesExtension(flags, true);
const authority = (pathLength?: number) => [
  new BasicConstraintsExtension(true, pathLength, true),
  usage(KeyUsageFlags.keyCertSign),
];
const named = new SubjectAlternativeNameExtension([
  { type: 'dns', value: 'example.org' },
  { type: 'url', value: ISSUER },
]);
const emptySequence = (oid: string, critical: boolean) =>
  new Extension(oid, critical, Uint8Array.of(0x30, 0));

const rootWith = (details: Details = {}) => certify(ROOT, ROOT, { extensions: authority(1), ...details });
const caWith = (details: Details = {}) =>
  certify(CA, ROOT, { extensions: authority(0), serialNumber: '02', ...details });
const leafWith = (details: Details = {}, holder = USER, issuer = CA) =>
  certify(holder, issuer, {
    extensions: [named, usage(KeyUsageFlags.digitalSignature)],
    serialNumber: '03',
    ...details,
  });
const leafAlso = (extension: Extension) => leafWith({ extensions: [named, extension] });

const [root, ca, leaf] = await Promise.all([rootWith(), caWith(), leafWith()]);
const x509Case = mandateCases('x509', `${ourReading('5')}; RFC 5280 §6.1`, { keys: { keys: [] } });

type Setting = Partial<VerifierInput['x509']> & { iss?: string; key?: PrivateKey };

function path(name: string, why: string, outcome: Outcome, x5c: unknown, setting: Setting = {}) {
  const { iss = ISSUER, key = userKey, ...x509 } = setting;
  return x509Case(name, why, outcome, signed({ iss }, { x5c }, key), {
    trustedIssuers: [iss],
    x509: { roots: [root], ...x509 },
  });
}

// biome-ignore format: one case a line reads as a table
export const x509Recipes: Recipe[] = [
  path('through-intermediate', 'The leaf names the issuer by URI.', 'ok', [leaf, ca]),
  path('root-included', 'The root may be sent too.', 'ok', [leaf, ca, root]),
  path('ed25519-leaf', 'An Ed25519 key, directly under the root.', 'ok', [await leafWith({}, { ...USER, key: userEdwardsKey }, ROOT)], { key: userEdwardsKey }),
  path('dns-name', 'A DNS name counts too.', 'ok', [leaf, ca], { iss: 'example.org' }),
  path('common-name', 'It counts when there are no alternative names.', 'ok', [await leafWith({ extensions: [] }), ca], { iss: 'user' }),
  path('common-name-ignored', 'It does not when there are.', 'ACT_KEY_OWNER', [leaf, ca], { iss: 'user' }),
  path('borrowed-certificate', 'The token was signed with another key.', 'ACT_SIGNATURE', [leaf, ca], { key: agentKey }),
  path('no-x5c', 'There is no key to find.', 'ACT_KEY_UNKNOWN', undefined),
  path('empty', '`x5c` holds at least the leaf.', 'ACT_X509_MALFORMED', []),
  path('not-der', 'Base64, but not a certificate.', 'ACT_X509_MALFORMED', ['AAAA']),
  path('repeated-extension', 'Two readers could see two usages.', 'ACT_X509_MALFORMED', [await leafAlso(named), ca]),
  path('intermediate-left-out', 'Nothing is fetched.', 'ACT_X509_UNTRUSTED', [leaf]),
  path('other-root', 'The same name, with another key.', 'ACT_X509_UNTRUSTED', [leaf, ca, root], { roots: [await certify({ ...ROOT, key: agentKey }, { ...ROOT, key: agentKey }, { extensions: authority() })] }),
  path('forged-leaf', 'The CA did not sign it.', 'ACT_X509_UNTRUSTED', [await leafWith({}, USER, { ...CA, key: userKey }), ca]),
  path('issuer-not-a-ca', 'An end entity cannot certify.', 'ACT_X509_NOT_CA', [leaf, await caWith({ extensions: [new BasicConstraintsExtension(false)] })]),
  path('issuer-unmarked', 'A CA says that it is one.', 'ACT_X509_NOT_CA', [leaf, await caWith({ extensions: [] })]),
  path('too-deep', 'The root allows no CA below it.', 'ACT_X509_PATH_LENGTH', [leaf, ca], { roots: [await rootWith({ extensions: authority(0) })] }),
  path('issuer-key-usage', 'The CA may sign revocation lists only.', 'ACT_X509_KEY_USAGE', [leaf, await caWith({ extensions: [new BasicConstraintsExtension(true), usage(KeyUsageFlags.cRLSign)] })]),
  path('leaf-key-usage', 'The key is for key agreement.', 'ACT_X509_KEY_USAGE', [await leafAlso(usage(KeyUsageFlags.keyAgreement)), ca]),
  path('purpose', 'The leaf lists the required purpose.', 'ok', [await leafAlso(new ExtendedKeyUsageExtension([PURPOSE], true)), ca], { extendedKeyUsage: PURPOSE }),
  path('other-purpose', 'It lists another.', 'ACT_X509_KEY_USAGE', [await leafAlso(new ExtendedKeyUsageExtension(['2.999.2'])), ca], { extendedKeyUsage: PURPOSE }),
  path('no-purpose', 'It lists none.', 'ACT_X509_KEY_USAGE', [leaf, ca], { extendedKeyUsage: PURPOSE }),
  path('unknown-extension', 'Not critical, so ignored.', 'ok', [await leafAlso(emptySequence('2.999.3', false)), ca]),
  path('unknown-critical-extension', 'RFC 5280 §4.2.', 'ACT_X509_EXTENSION', [await leafAlso(emptySequence('2.999.3', true)), ca]),
  path('name-constraints', 'They are not implemented, and must not be ignored.', 'ACT_X509_EXTENSION', [leaf, await caWith({ extensions: [...authority(), emptySequence('2.5.29.30', false)] })]),
  path('sha-1', 'Its collisions can forge certificates.', 'ACT_X509_ALGORITHM', [await leafWith({ hash: 'SHA-1' }), ca]),
  path('only-second', "Both ends of a certificate's period are inclusive.", 'ok', [await leafWith({ from: NOW, until: NOW }), ca]),
  path('leaf-not-yet-valid', 'There is no tolerance for keys.', 'ACT_KEY_NOT_YET_VALID', [await leafWith({ from: NOW + 1 }), ca]),
  path('intermediate-expired', 'Every certificate counts.', 'ACT_KEY_RETIRED', [leaf, await caWith({ until: NOW - 1 })]),
  path('root-expired', 'The root too.', 'ACT_KEY_RETIRED', [leaf, ca], { roots: [await rootWith({ until: NOW - 1 })] }),
  path('root-renewed', 'The current of two certificates for one root is used.', 'ok', [leaf, ca], { roots: [await rootWith({ until: NOW - 1 }), root] }),
  path('revoked', 'The intermediate is revoked.', 'ACT_X509_REVOKED', [leaf, ca], { revoked: ['02'] }),
];
