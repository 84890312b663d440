import * as ect from '@actect/ect';
import { signMessage, verifyMessage } from '@actect/http-sig';
import { expect, test } from 'vitest';
import { createReplayStore } from '../../src/index.js';
import { collect, NOW, put, refuses, times } from './common.js';

export function replayContract(newPlace) {
  test('a token and a signature that were accepted once are refused after the store is opened again', async () => {
    const { open } = newPlace();
    const key = await ect.generateKey();
    const keys = new ect.Keyring([{ owner: 'agent', key: key.publicKey }]);
    const { token } = await ect.createEct({ iss: 'agent', aud: 'server', exec_act: 'search' }, key);
    const components = ['@target-uri'];
    const { headers } = await signMessage(new Request('https://shop.example/'), key, { components });
    const request = new Request('https://shop.example/', { headers });
    const useToken = (replay) =>
      ect.verifyEct(token, keys, { audience: 'server', replay, graph: 'unchecked' });
    const useSignature = (replay) => verifyMessage(request, key.publicKey, { components, replay });

    const store = await open();
    await useToken(createReplayStore(store));
    await useSignature(createReplayStore(store));
    await store.close();
    await refuses(useSignature(createReplayStore(store)), 'STORE_CLOSED');

    const replay = createReplayStore(await open());
    await refuses(useToken(replay), 'ECT_REPLAY');
    await refuses(useSignature(replay), 'SIG_REPLAY');
  });

  test('of many claims to an id at once, through two connections, one is the first', async () => {
    const { open } = newPlace();
    const replays = [createReplayStore(await open()), createReplayStore(await open())];
    for (const id of ['plain', 'ü\0\n'.repeat(2000)]) {
      const firsts = await times(20, (index) => replays[index % 2].claim(id, NOW + 60, NOW));
      expect(firsts.filter(Boolean)).toHaveLength(1);
    }
  });

  test('an id is held through its last moment, or for ever, and a refused claim changes nothing', async () => {
    const { claim } = createReplayStore(await newPlace().open());
    expect(await claim('a', NOW + 10.5, NOW)).toBe(true);
    expect(await claim('a', NOW + 1, NOW)).toBe(false);
    expect(await claim('a', NOW + 99, NOW + 10.5)).toBe(false);
    expect(await claim('a', Infinity, NOW + 11)).toBe(true);
    expect(await claim('a', Infinity, NOW * 2)).toBe(false);
    await refuses(claim('b', Number.NaN, NOW), 'STORE_ROW_INVALID');
  });

  test('a sweep spares the ids of a verifier whose time is far behind', async () => {
    const store = await newPlace().open();
    const { claim } = createReplayStore(store);
    await put(store, 'expired', 1);
    await claim('slow', NOW + 600, NOW);
    const present = Date.now() / 1000;
    await claim('current', present + 600, present);
    expect(await collect(store.list('expired', NOW))).toEqual([]);
    expect(await claim('slow', NOW + 600, NOW)).toBe(false);
  });
}
