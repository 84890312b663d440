import { generateKey, Keyring } from '@actect/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createWorld, keys, trust } from './world.js';

const remote = ({ alg, kid }) => ({ alg, kid, sign: vi.fn() });
const trusting = (changes) => ({
  ...trust,
  keys: new Keyring([{ owner: 'server', key: keys.server.publicKey, ...changes }]),
});
const settled = () => new Promise(setImmediate);

test.each([
  ["another owner's", { signer: keys.mallory }, 'belongs to "mallory"'],
  ["remote and another owner's", { signer: remote(keys.mallory) }, 'belongs to "mallory"'],
  ['retired', { trust: trusting({ notAfter: 1 }) }, 'is retired'],
  ['compromised', { trust: trusting({ compromised: true }) }, 'compromised'],
  ['not the trusted one of its id', { signer: await generateKey('ES256', { kid: 'server' }) }, 'another key'],
])('a signing key that is %s is reported before any call', async (_name, options, words) => {
  const onError = vi.fn();
  await createWorld({ ...options, onError });
  await settled();
  expect(onError.mock.calls).toMatchObject([
    [{ code: 'MCP_OPTIONS', message: expect.stringContaining(words) }],
  ]);
});

test('without onError, the report goes to the console', async () => {
  const warn = vi.spyOn(console, 'warn').mockReturnValue();
  onTestFinished(() => warn.mockRestore());
  await createWorld({ signer: keys.mallory, onError: undefined });
  await settled();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('callers will refuse every receipt')]]);
});

test('a key that the guard cannot look up is not reported, and a remote signer is not asked to sign', async () => {
  const signer = remote(keys.server);
  const offline = { ...trust, keys: { resolve: () => Promise.reject(new Error('offline')) } };
  for (const options of [{ signer }, { signer: await generateKey() }, { trust: offline }]) {
    const world = await createWorld(options);
    await settled();
    expect(world.errors).toEqual([]);
  }
  expect(signer.sign).not.toHaveBeenCalled();
});
