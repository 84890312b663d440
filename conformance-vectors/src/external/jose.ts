// JWS examples, against both of core's paths and against `jose`, each of which must also accept
// what the others sign. Algorithms that core lacks are for http-sig's keys, which sign WITs with them.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { register } from 'node:module';
import * as nodeCore from '@actect/core';
import { importSigner, importVerifier } from '@actect/http-sig';
import { CompactSign, calculateJwkThumbprint, compactVerify, importJWK, type JWK } from 'jose';
import { listJson, readJson } from '../files.js';
import { publicJwk } from '../suites/http-sig.js';
import type { Check } from '../types.js';

interface Example {
  id: string;
  alg: string;
  deterministic: boolean;
  key: JWK;
  headerText: string;
  payloadText: string;
  signingInput: string;
  signature: string;
  compact: string;
}

interface JoseFile {
  cases?: Example[];
  thumbprints?: { source: string; key: JWK; sha256: string }[];
}

type Core = typeof nodeCore;

export async function* checks(folder: string): AsyncIterable<Check> {
  const paths = Object.entries({ node: nodeCore, portable: await importPortableCore() });
  for (const name of await listJson(folder)) {
    const { cases = [], thumbprints = [] } = await readJson<JoseFile>(folder, name);
    for (const example of cases.filter((example) => !isCoreExample(example))) {
      yield { id: `${example.id} (http-sig)`, run: () => checkOtherAlgorithm(example) };
    }
    for (const { source, key, sha256 } of thumbprints.filter(({ key }) => !isCoreKey(key))) {
      // A key without a `kid` is named by its thumbprint, whatever its algorithm.
      const { kid: _, ...unnamed } = publicHalf(key);
      const alg = key.alg ?? (key.kty === 'RSA' ? 'RS256' : undefined);
      const run = async () => assert.equal((await importVerifier(unnamed, { alg })).kid, sha256);
      yield { id: `thumbprint of ${source} (http-sig)`, run };
    }
    for (const [path, core] of paths) {
      for (const example of cases.filter(isCoreExample)) {
        yield { id: `${example.id}/verify (${path})`, run: () => checkVerifying(core, example) };
        yield { id: `${example.id}/sign (${path})`, run: () => checkSigning(core, example) };
      }
      for (const { source, key, sha256 } of thumbprints.filter(({ key }) => isCoreKey(key))) {
        const run = async () => {
          assert.equal(core.thumbprint(await core.importPublicKey(publicHalf(key))), sha256);
          assert.equal(await calculateJwkThumbprint(key), sha256);
        };
        yield { id: `thumbprint of ${source} (${path})`, run };
      }
    }
  }
}

function importPortableCore(): Promise<Core> {
  register('./portable-hooks.js', import.meta.url);
  const specifier = 'portable:@actect/core';
  return import(specifier);
}

const isCoreKey = ({ crv }: JWK) => crv === 'P-256' || crv === 'Ed25519';
const isCoreExample = ({ alg }: Example) => alg === 'ES256' || alg === 'EdDSA';
const publicHalf = ({ key_ops: _, ...jwk }: JWK) => publicJwk(jwk as Record<string, string>);
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString();

async function checkVerifying(core: Core, example: Example): Promise<void> {
  const { alg, compact, signingInput, signature } = example;
  const key = await core.importPublicKey(publicHalf(example.key));
  const joseKey = await importJWK(publicHalf(example.key), alg);
  assert.equal(compact, `${signingInput}.${signature}`);

  const { header, payload } = await core.verifyJws(compact, key);
  assert.deepEqual(header, JSON.parse(example.headerText));
  assert.equal(text(payload), example.payloadText);
  assert.equal(text((await compactVerify(compact, joseKey)).payload), example.payloadText);

  const damaged = `${signingInput}.${signature.startsWith('A') ? 'B' : 'A'}${signature.slice(1)}`;
  await assert.rejects(core.verifyJws(damaged, key), { code: 'JWS_SIGNATURE' });
  await assert.rejects(compactVerify(damaged, joseKey), { code: 'ERR_JWS_SIGNATURE_VERIFICATION_FAILED' });
}

async function checkSigning(core: Core, example: Example): Promise<void> {
  const { alg, payloadText } = example;
  const key = await core.importPrivateKey(example.key);
  if (example.deterministic) {
    const signature = await key.sign(Buffer.from(example.signingInput));
    assert.equal(Buffer.from(signature).toString('base64url'), example.signature);
  }
  const ours = await core.signJws(payloadText, key);
  const joseKey = await importJWK(publicHalf(example.key), alg);
  assert.equal(text((await compactVerify(ours, joseKey)).payload), payloadText);

  const theirs = await new CompactSign(Buffer.from(payloadText))
    .setProtectedHeader({ alg })
    .sign(await importJWK(example.key, alg));
  assert.equal(text((await core.verifyJws(theirs, key.publicKey)).payload), payloadText);
}

async function checkOtherAlgorithm(example: Example): Promise<void> {
  const { alg, key, compact, signingInput, signature } = example;
  const parts = [example.headerText, example.payloadText].map((part) =>
    Buffer.from(part).toString('base64url'),
  );
  assert.deepEqual([signingInput, compact], [parts.join('.'), [...parts, signature].join('.')]);

  const options = { alg, kid: 'example' };
  const verifier = await importVerifier(publicHalf(key), options);
  const bytes = Buffer.from(signature, 'base64url');
  assert.ok(await verifier.verify(Buffer.from(signingInput), bytes), 'the signature does not verify');
  assert.ok(
    !(await verifier.verify(Buffer.from(`${signingInput}A`), bytes)),
    'it verifies for other text too',
  );

  const signer = await importSigner(key, options);
  const ours = Buffer.from(await signer.sign(Buffer.from(signingInput))).toString('base64url');
  if (example.deterministic) assert.equal(ours, signature);
  await compactVerify(`${signingInput}.${ours}`, await importJWK(publicHalf(key), alg));
}
