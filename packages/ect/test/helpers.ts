import { createEct, generateKey, Keyring, MemoryEctGraph, MemoryReplayStore } from '../src/index.js';

export const NOW = 1_800_000_000;
export const key = await generateKey();
export const keys = new Keyring([{ owner: 'agent', key: key.publicKey }]);
export const INPUT = { iss: 'agent', aud: 'server', exec_act: 'search' };

export const mint = (input = {}, options = {}) =>
  createEct({ ...INPUT, ...input }, key, { now: NOW, ...options });

/** The options of a verifier that has seen nothing yet. */
export const verifier = (options = {}) => ({
  audience: 'server',
  now: NOW,
  replay: new MemoryReplayStore(),
  graph: new MemoryEctGraph(),
  ...options,
});

export const coded = (code) => ({ name: 'EctError', code });

export const partOf = (token, index) =>
  JSON.parse(Buffer.from(token.split('.')[index], 'base64url').toString());
