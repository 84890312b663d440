// The rules of path validation are in the conformance vectors.
import 'reflect-metadata/lite';
import { rootCertificates } from 'node:tls';
import { BasicConstraintsExtension, X509Certificate, X509CertificateGenerator } from '@peculiar/x509';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { ActError, combineResolvers, Keyring, verifyMandate } from '../src/index.js';
import { parseCertificate } from '../src/trust/certificate.js';
import { isSignedWith } from '../src/trust/certificate-signature.js';
import { x5cFromPem, x509Resolver } from '../src/trust/x509.js';
import { holds, issue, NOW, trust, user } from './helpers.js';

const P256 = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const rsa = (modulusLength) => ({
  name: 'RSASSA-PKCS1-v1_5',
  modulusLength,
  publicExponent: Uint8Array.of(1, 0, 1),
  hash: 'SHA-256',
});
const userKey = await crypto.subtle.importKey('jwk', user.publicKey.jwk, P256, true, ['verify']);

/** A root with a key of this algorithm, and the certificate that it gives the user, in PEM. */
async function authority(signingAlgorithm, certifiesOwnKey = false) {
  const keys = await crypto.subtle.generateKey(signingAlgorithm, true, ['sign', 'verify']);
  const shared = {
    issuer: 'CN=Root',
    signingKey: keys.privateKey,
    signingAlgorithm,
    notBefore: new Date(0),
    notAfter: new Date((NOW + 60) * 1000),
  };
  const certify = async (details) =>
    (await X509CertificateGenerator.create({ ...shared, ...details })).toString('pem');
  return {
    root: await certify({
      subject: 'CN=Root',
      publicKey: keys.publicKey,
      extensions: [new BasicConstraintsExtension(true)],
    }),
    leaf: await certify({ subject: 'CN=user', publicKey: certifiesOwnKey ? keys.publicKey : userKey }),
  };
}

async function present(x5c, resolver, now = NOW) {
  return verifyMandate((await issue({}, { header: { x5c } })).token, resolver, { ...trust, now });
}

const { root, leaf } = await authority(P256);

test.each([
  ['RSA', rsa(2048)],
  ['P-384', { name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-384' }],
  ['P-521', { name: 'ECDSA', namedCurve: 'P-521', hash: 'SHA-512' }],
  ['P-256 with SHA-384', { ...P256, hash: 'SHA-384' }],
  ['RSA-PSS', { ...rsa(2048), name: 'RSA-PSS', hash: 'SHA-384', saltLength: 48 }],
  ['Ed25519', { name: 'Ed25519' }],
])('a root may use %s', async (_name, algorithm) => {
  const other = await authority(algorithm);
  const { chain } = await present(x5cFromPem(other.leaf), x509Resolver([root, Buffer.from(other.root)]));
  expect(chain[0].key).toMatchObject({ owner: 'user', notBefore: 0, notAfter: NOW + 61 });
});

test.each([
  ['a short RSA root', () => authority(rsa(1024))],
  ['ECDSA with SHA-1', () => authority({ ...P256, hash: 'SHA-1' })],
  ['RSA-PSS with SHA-1', () => authority({ ...rsa(2048), name: 'RSA-PSS', hash: 'SHA-1', saltLength: 32 })],
  ['a leaf on another curve', () => authority({ ...P256, namedCurve: 'P-384' }, true)],
])('%s is refused', async (_name, make) => {
  const other = await make();
  await expect(present(x5cFromPem(other.leaf), x509Resolver(other.root))).rejects.toMatchObject({
    code: 'ACT_X509_ALGORITHM',
    hop: 0,
  });
});

test('a bundle is read as people save it', () => {
  const saved = `\ufeff# The user\n${leaf}\n\n  ${root}\n`.replaceAll('\n', '\r\n');
  expect(x5cFromPem(saved)).toEqual([...x5cFromPem(leaf), ...x5cFromPem(root)]);
  expect(x5cFromPem(Buffer.from(saved))).toEqual(x5cFromPem(saved));
  expect(() => x509Resolver('roots.pem')).toThrow(/no PEM certificate/);
});

test('time and revocation are judged again when the chain is known', async () => {
  const revoked = new Set();
  const resolver = x509Resolver(root, { isRevoked: ({ subject }) => revoked.has(subject) });
  const x5c = x5cFromPem(leaf);
  await present(x5c, resolver);
  await expect(present(x5c, resolver, NOW + 61)).rejects.toMatchObject({ code: 'ACT_KEY_RETIRED' });
  revoked.add('CN=user');
  await expect(present(x5c, resolver)).rejects.toMatchObject({ code: 'ACT_X509_REVOKED' });
});

test('a key that a keyring marks as compromised cannot come back with a certificate', async () => {
  const stolen = new Keyring([{ owner: 'user', key: { ...user.publicKey, kid: 'old' }, compromised: true }]);
  const refusal = present(x5cFromPem(leaf), combineResolvers(stolen, x509Resolver(Buffer.from(root))));
  await expect(refusal).rejects.toMatchObject({ code: 'ACT_KEY_COMPROMISED' });
});

test.each(['text', [5], [null], Array(9).fill(x5cFromPem(leaf)[0])].map((x5c) => [x5c]))(
  'a malformed x5c is refused (%#)',
  async (x5c) => {
    await expect(present(x5c, x509Resolver(root))).rejects.toMatchObject({ code: 'ACT_X509_MALFORMED' });
  },
);

test('a name that holds a time in place of text is refused with a code', async () => {
  const der = Buffer.from(x5cFromPem(leaf)[0], 'base64');
  const UTC_TIME = 0x17;
  der[der.indexOf('Root') - 2] = UTC_TIME;
  await expect(present([der.toString('base64')], x509Resolver(root))).rejects.toMatchObject({
    code: 'ACT_X509_MALFORMED',
  });
});

test('a damaged certificate gives a coded error, or the same key and owner', async () => {
  const der = Buffer.from(x5cFromPem(leaf)[0], 'base64');
  const resolver = x509Resolver(root);
  await holds(
    fc.asyncProperty(fc.nat(1023), fc.integer({ min: 1, max: 255 }), async (position, mask) => {
      const damaged = Buffer.from(der);
      damaged[position % der.length] ^= mask;
      const header = { alg: 'ES256', x5c: [damaged.toString('base64')] };
      const outcome = await resolver
        .resolve({ kid: 'a', owner: 'user', now: NOW, header })
        .catch((error) => error);
      if (!(outcome instanceof ActError))
        expect(outcome).toMatchObject({ owner: 'user', key: { jwk: user.publicKey.jwk } });
    }),
    300,
  );
});

/** Release 0.1.0 read certificates with this library, and gave `isRevoked` its spelling. */
function expectSameAsLibrary(der) {
  const theirs = new X509Certificate(der);
  const { subject, issuer, serialNumber, notBefore, notAfter } = theirs;
  const ours = parseCertificate(der);
  expect(ours).toMatchObject({ subject, issuer, serialNumber, notBefore, notAfter });
  return ours;
}

test("Node's roots are read as in release 0.1.0, and each verifies its own signature alone", async () => {
  const pems = rootCertificates.filter((_, index) => full || index % 10 === 0);
  const roots = pems.map((pem) => expectSameAsLibrary(Buffer.from(x5cFromPem(pem)[0], 'base64')));
  for (const { subject, signature, key } of roots) {
    expect(await isSignedWith(signature, key), subject).toBe(true);
    expect(await isSignedWith({ ...signature, signed: signature.signed.slice(1) }, key)).toBe(false);
  }
});

test('odd names and serial numbers are spelled as in release 0.1.0', async () => {
  const keys = await crypto.subtle.generateKey(P256, true, ['sign', 'verify']);
  const text = fc.string({ unit: fc.constantFrom(...' #,+"\\<>;=\r\n\taé'), minLength: 1, maxLength: 5 });
  const type = fc.constantFrom('CN', 'SN', 'C', 'L', 'ST', 'O', 'OU', 'T', 'G', 'I', 'DC', 'E', '2.5.4.5');
  const part = fc.dictionary(
    type,
    text.map((utf8String) => [{ utf8String }]),
    { minKeys: 1, maxKeys: 2 },
  );
  const serial = fc
    .uint8Array({ minLength: 1, maxLength: 3 })
    .map((bytes) => Buffer.from(bytes).toString('hex'));
  await holds(
    fc.asyncProperty(fc.array(part, { minLength: 1, maxLength: 3 }), serial, async (name, serialNumber) => {
      const made = await X509CertificateGenerator.createSelfSigned({
        name,
        serialNumber,
        keys,
        signingAlgorithm: P256,
      });
      expectSameAsLibrary(new Uint8Array(made.rawData));
    }),
    full ? 500 : 50,
  );
});

test('bytes after a certificate are refused', async () => {
  const longer = Buffer.concat([Buffer.from(x5cFromPem(leaf)[0], 'base64'), Buffer.of(0)]);
  await expect(present([longer.toString('base64')], x509Resolver(root))).rejects.toMatchObject({
    code: 'ACT_X509_MALFORMED',
  });
});
