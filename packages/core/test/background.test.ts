import { expect, test } from 'vitest';
import { generateKey } from '../src/index.js';
import { inBackground } from '../src/internal.js';

test.each(['ES256', 'EdDSA'])('an %s key gives the same answers in the background', async (alg) => {
  const key = await generateKey(alg);
  const message = new Uint8Array([1, 2, 3]);
  const good = await key.sign(message);
  const signatures = [
    good,
    good.map((byte) => byte ^ 1),
    good.subarray(1),
    new Uint8Array(),
    new Uint8Array(65),
  ];
  for (const verifier of [key.publicKey, await inBackground(key.publicKey)]) {
    const answers = await Promise.all(signatures.map((signature) => verifier.verify(message, signature)));
    expect(answers).toEqual([true, false, false, false, false]);
  }
});
