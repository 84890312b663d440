// What plain JavaScript can get wrong must never lift a limit or make a broken token.
import { expect, test } from 'vitest';
import { generateKey, MemoryReplayStore, parseJson, signJws, verifyJws } from '../src/index.js';
import { codeOf } from './support/codes.js';

const key = await generateKey('EdDSA');
const token = await signJws('', key);

test.each([
  ['JWS_TOO_LARGE', (maxTokenBytes) => verifyJws(token, key.publicKey, { maxTokenBytes })],
  ['JSON_TOO_DEEP', (maxDepth) => parseJson('[]', { maxDepth })],
  ['REPLAY_STORE_FULL', (maxEntries) => new MemoryReplayStore({ maxEntries }).claim('a', 1, 0)],
])('a limit of NaN gives %s', async (code, run) => {
  expect(await codeOf(() => run(Number.NaN))).toBe(code);
});

test.each(['c2lnbmF0dXJl', new ArrayBuffer(64), undefined])('a signer may not return %o', async (output) => {
  expect(await codeOf(() => signJws('', { ...key, sign: () => output }))).toBe('SIGNER_OUTPUT');
});
