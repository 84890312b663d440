// Verifying one signed POST. We also hash the body and record the nonce; the peers and the baseline don't.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { createPublicKey, verify } from 'node:crypto';
import { generateKey, MemoryReplayStore, signMessage, verifyMessage } from '@actect/http-sig';
import { verifySignature } from 'http-message-sig';
import { createVerifier, httpbis } from 'http-message-signatures';
import { interleave, type Row, ratio, type Suite, summarize, timeEach } from '../harness.js';

const BATCH = 200;
const WARM_UP_ROUNDS = 30;
const COMPONENTS = ['@method', '@authority', '@path', '@query', 'content-type', 'content-digest'];
const BODY = Buffer.from(JSON.stringify({ order: 'x'.repeat(200) }));
const REQUEST = { method: 'POST', url: 'https://shop.example/orders?page=2', body: BODY };
const HEADERS: [string, string][] = [
  ['host', 'shop.example'],
  ['user-agent', 'bench'],
  ['accept', 'application/json'],
  ['content-type', 'application/json'],
  ['content-length', `${BODY.length}`],
];

const ALGORITHMS = {
  ES256: { name: 'ecdsa-p256-sha256', hash: 'sha256' },
  EdDSA: { name: 'ed25519', hash: null },
} as const;

async function measure(alg: keyof typeof ALGORITHMS, rounds: number): Promise<Row[]> {
  const { name, hash } = ALGORITHMS[alg];
  const signer = await generateKey(alg);
  const publicKey = createPublicKey({ key: signer.publicKey.jwk, format: 'jwk' });
  const key = { key: publicKey, dsaEncoding: 'ieee-p1363' } as const;

  // Each contender gets every request in its own form, made before the clock starts.
  const prepare = async () => {
    const signed = await signMessage({ ...REQUEST, headers: HEADERS }, signer, { components: COMPONENTS });
    const headers = [...HEADERS, ...signed.headers].map(
      ([field, value]) => [field, asReceived(value)] as const,
    );
    const fields = headers.map(([field, value]) => ({ name: field, value }));
    return {
      base: Buffer.from(signed.base),
      signature: Buffer.from(signed.headers.at(-1)?.[1].split(':')[1] ?? '', 'base64'),
      lines: { ...REQUEST, headers },
      record: { ...REQUEST, headers: Object.fromEntries(headers) },
      descriptor: { kind: 'request', method: REQUEST.method, targetUri: REQUEST.url, fields } as const,
    };
  };
  const requests = await Promise.all(Array.from({ length: BATCH }, prepare));
  const each = (operation: (request: (typeof requests)[number]) => unknown) =>
    timeEach(BATCH, (index) => operation(requests[index] as (typeof requests)[number]));

  const verifyingKey = { algs: [name], verify: createVerifier(publicKey, name) };
  const config = { keyLookup: async () => verifyingKey, requiredFields: COMPONENTS, maxAge: 300 };
  // This peer's own WebCrypto verifier is slower, so it is given node:crypto.
  const verifier = {
    algorithm: name,
    verify: (data: Uint8Array, signature: Uint8Array) => verify(hash, data, key, signature),
  };
  const policy = { algorithms: [name], requiredComponents: COMPONENTS, requiredParameters: [], maxAge: 300 };

  const times = await interleave(
    {
      bare: () => each(({ base, signature }) => assert.ok(verify(hash, base, key, signature))),
      ours: () => {
        const options = { components: COMPONENTS, replay: new MemoryReplayStore() };
        return each(({ lines }) => verifyMessage(lines, () => signer.publicKey, options));
      },
      'http-message-signatures': () =>
        each(({ record }) => httpbis.verifyMessage(config, record).then(assert.ok)),
      'http-message-sig': () =>
        each(({ descriptor }) => verifySignature(descriptor, { policy, resolveVerifier: () => verifier })),
    },
    rounds,
  );

  const work = `Verify an RFC 9421 request, ${alg}`;
  const overBare = ratio(times.ours, times.bare);
  return [
    { work, measure: 'time', figure: summarize(times.ours), unit: 'µs' },
    { work, measure: 'time ÷ bare verify', figure: overBare, unit: '×', target: { atMost: 1.3 } },
    ...(['http-message-signatures', 'http-message-sig'] as const).map((peer) => {
      const figure = ratio(times[peer], times.ours);
      return { work, measure: `speed ÷ ${peer}`, figure, unit: '×', target: { atLeast: 1 } };
    }),
  ];
}

/** A flat string, as an HTTP parser makes. */
const asReceived = (value: string) => Buffer.from(value, 'latin1').toString('latin1');

export const suite: Suite = {
  async run({ quick }) {
    const rounds = quick ? 11 : 81;
    // Dropped: all three libraries take some thousands of calls to reach the optimising compiler.
    await measure('ES256', WARM_UP_ROUNDS);
    return [...(await measure('ES256', rounds)), ...(await measure('EdDSA', rounds))];
  },
};
