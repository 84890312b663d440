// Faults that were reported against other implementations of RFC 9421.
import { constants, sign, verify } from 'node:crypto';
import { expect, test } from 'vitest';
import { generateKey, importSigner, signatureBase, signMessage, verifyMessage } from '../src/index.js';
import {
  ANY,
  GET,
  keyPair,
  NOW,
  nodeKeys,
  POST,
  refuses,
  signatureOf,
  withInput,
  withLines,
} from './helpers.js';

const key = await generateKey('EdDSA');

async function derive(component, url) {
  const { base } = await signMessage({ ...GET, url }, key, { components: [component] });
  return base.split('\n')[0].split(': ')[1];
}

test.each([
  ['ES256', 'sha256', 64],
  ['ES384', 'sha384', 96],
])('1. %s signatures are r and s, not DER (node-http-message-signatures#162)', async (alg, hash, length) => {
  const { signer, publicKey, privateKey } = await keyPair(alg);
  const signed = await signMessage(GET, signer, ANY);
  expect(signatureOf(signed)).toHaveLength(length);
  const fixedWidth = { key: publicKey, dsaEncoding: 'ieee-p1363' };
  expect(verify(hash, Buffer.from(signed.base), fixedWidth, signatureOf(signed))).toBe(true);
  await refuses(
    signMessage(GET, { ...signer, sign: (data) => sign(hash, data, privateKey) }, ANY),
    'SIGNER_OUTPUT',
  );
});

test('2. the path and query are not decoded (node-http-message-signatures#163)', async () => {
  const url = 'https://shop.test/a%2Fb?q=%7e+x%0a';
  expect(await derive('@path', url)).toBe('/a%2Fb');
  expect(await derive('@query', url)).toBe('?q=%7e+x%0a');
  expect(await derive('@query-param;name="q"', url)).toBe('%7E%20x%0A');
});

test('3. parameters keep their received order (common-fate/httpsig#14)', async () => {
  const input = `();tag="t";zone=1.0;keyid="k";created=${NOW}`;
  const message = withInput(GET, input, await key.sign(Buffer.from(`"@signature-params": ${input}`)));
  const { parameters } = await verifyMessage(message, key.publicKey, { ...ANY, now: NOW });
  expect(Object.keys(parameters)).toEqual(['tag', 'zone', 'keyid', 'created']);
});

test('4. @signature-params is a structured field (signify-ts#230)', async () => {
  const { base } = await signMessage(GET, key, { components: ['@method'], parameters: { keyid: 'a"b\\' } });
  expect(base).toBe('"@method": GET\n"@signature-params": ("@method");keyid="a\\"b\\\\"');
});

test('5. a real parser reads any label, and the base ends with the parameters (trusted-agent-protocol#21)', async () => {
  const parameters = { nonce: '), sig2=("@path");x', created: true };
  const { headers } = await signMessage(GET, key, {
    components: [],
    label: '*odd.label',
    parameters,
    now: NOW,
  });
  const message = withLines(GET, headers);
  expect(await signatureBase(message)).toBe(
    `"@signature-params": ();nonce="), sig2=(\\"@path\\");x";created=${NOW}`,
  );
  expect((await verifyMessage(message, key.publicKey, { ...ANY, now: NOW })).label).toBe('*odd.label');
});

test.each([
  ['https://shop.test:443', 'shop.test'],
  ['http://shop.test:80', 'shop.test'],
  ['https://shop.test:80', 'shop.test:80'],
  ['http://shop.test:443', 'shop.test:443'],
])("6. %s loses only its own scheme's port (web-bot-auth#120)", async (url, authority) => {
  expect(await derive('@authority', url)).toBe(authority);
});

test('7. RSA-PSS has a 64-byte salt (yaronf/httpsign#17)', async () => {
  const { signer, publicKey } = await keyPair('rsa-pss-sha512');
  const signed = await signMessage(GET, signer, ANY);
  const exact = { key: publicKey, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 64 };
  expect(verify('sha512', Buffer.from(signed.base), exact, signatureOf(signed))).toBe(true);
});

test('8. @request-target has the query (yaronf/httpsign#1)', async () => {
  expect(await derive('@request-target', 'https://shop.test/a?b=1')).toBe('/a?b=1');
  expect(await derive('@request-target', 'https://shop.test/a')).toBe('/a');
});

test('9. the time window is enforced by default (web-bot-auth#125, #127)', async () => {
  const signedAgo = async (seconds, more) => {
    const { headers } = await signMessage(GET, key, { ...ANY, now: Date.now() / 1000 - seconds, ...more });
    return verifyMessage(withLines(GET, headers), key.publicKey, ANY);
  };
  await refuses(signedAgo(3600), 'SIG_EXPIRED');
  await refuses(signedAgo(-3600), 'SIG_NOT_YET_VALID');
  await refuses(signedAgo(3600, { parameters: { created: true } }), 'SIG_TOO_OLD');
});

test('10. an absent digest and a repeated component are errors (Gitlawb/node#305)', async () => {
  const input = `("content-digest");created=${NOW}`;
  const asIfEmpty = await key.sign(Buffer.from(`"content-digest": \n"@signature-params": ${input}`));
  const options = { ...ANY, now: NOW };
  await refuses(
    verifyMessage(withInput(POST, input, asIfEmpty), key.publicKey, options),
    'SIG_COMPONENT_ABSENT',
  );
  await refuses(
    verifyMessage(withInput(GET, '("@path" "@path")'), key.publicKey, options),
    'SIG_COMPONENT_REPEATED',
  );
});

test('11. a changed body does not verify (httpsig-org#20)', async () => {
  const { headers } = await signMessage(POST, key, { components: ['content-digest'] });
  const changed = withLines({ ...POST, body: 'tre ugnar' }, headers);
  await refuses(verifyMessage(changed, key.publicKey, ANY), 'SIG_DIGEST_MISMATCH');
});

test('12. an unknown curve falls back to no algorithm (denoland/std#7039)', async () => {
  const jwk = nodeKeys('ec', { namedCurve: 'secp256k1' }).privateKey.export({ format: 'jwk' });
  await refuses(importSigner(jwk), 'KEY_UNSUPPORTED');
  await refuses(importSigner(jwk, { alg: 'ecdsa-p256-sha256' }), 'KEY_UNSUPPORTED');
  const { signer } = await keyPair('ES512');
  await refuses(signMessage(GET, signer, { ...ANY, parameters: { alg: true } }), 'SIG_ALGORITHM');
  await refuses(
    signMessage(GET, signer, { ...ANY, parameters: { alg: 'ecdsa-p256-sha256' } }),
    'SIG_ALGORITHM',
  );
});
