import { writeFileSync } from 'node:fs';
import { appendRecord, createRecord, issueMandate, listRecords, verifyRecord } from '@actect/act';
import { generateKey, Keyring, MemoryReplayStore } from '@actect/core';
import { createEct, verifyEct } from '@actect/ect';
import { expect, test } from 'vitest';
import { proveEvents, ReplayVerifier, verifyCheckpoint, verifyEventProof } from '../src/node/index.js';
import { call, key, keys, open, readText, tempPath } from './helpers.js';

const [userKey, agentKey] = [await generateKey(), await generateKey()];
const keyring = new Keyring();
keyring.add({ owner: 'user', key: userKey.publicKey });
keyring.add({ owner: 'agent', key: agentKey.publicKey });

async function actRecord(pred) {
  const claims = {
    iss: 'user',
    sub: 'agent',
    task: { purpose: 'Summarise' },
    cap: ['docs.read'],
    wid: 'run',
  };
  const { token: mandate } = await issueMandate(claims, userKey);
  const { token } = await createRecord(mandate, { exec_act: 'docs.read', pred }, agentKey);
  return verifyRecord(token, keyring, { mandate, audience: 'agent', trustedIssuers: ['user'] });
}

test('is the ledger of ACT records, across a restart', async () => {
  const path = tempPath();
  const first = await actRecord([]);
  const second = await actRecord([first.claims.jti]);
  const before = await open(path, { key });
  await expect(appendRecord(second, before.tokens)).rejects.toMatchObject({
    code: 'ACT_PREDECESSOR_UNKNOWN',
  });
  expect(await appendRecord(first, before.tokens)).toBe(2);
  await before.appendGroup(call());
  await before.close();

  const after = await open(path, { key });
  await expect(appendRecord(first, after.tokens)).rejects.toMatchObject({ code: 'ACT_DUPLICATE' });
  expect(await appendRecord(second, after.tokens)).toBe(8);
  expect((await listRecords('run', after.tokens)).map(({ token }) => token)).toEqual([
    first.token,
    second.token,
  ]);
  await after.close();
  expect(await new ReplayVerifier(path, { keys, compatible: true }).verify()).toMatchObject({
    findings: [],
    sealed: { size: 9 },
  });
});

test('stores one of many racing records with one jti', async () => {
  const path = tempPath();
  const writers = [await open(path, { key }), await open(path, { key })];
  const racing = [...writers, ...writers].map(({ tokens }, n) =>
    tokens.append({ jti: 'same', token: `token ${n}` }),
  );
  expect((await Promise.all(racing)).filter((sequence) => sequence !== undefined)).toEqual([2]);
  expect(await writers[0].tokens.get('same')).toEqual(await writers[1].tokens.get('same'));
  expect(writers[0].nextSequence).toBe(3);
});

test('is level 3 for ECTs, online and from a proof', async () => {
  const path = tempPath();
  const [issuer, verifier] = [await open(path, { key }), await open(path)];
  const claims = { iss: 'agent', aud: 'server', exec_act: 'docs.read' };
  const verify = ({ token }, ledger) =>
    verifyEct(token, keyring, {
      audience: 'server',
      minLevel: 3,
      ledger,
      replay: new MemoryReplayStore(),
      graph: 'unchecked',
    });
  await expect(verify(await createEct(claims, agentKey), verifier.tokens)).rejects.toMatchObject({
    code: 'ECT_NOT_RECORDED',
  });

  const ect = await createEct(claims, agentKey, { ledger: issuer.tokens });
  // The verifier must not take this seal as a short cut past the token.
  await issuer.appendGroup(call());
  const head = await issuer.checkpoint();
  expect((await verify(ect, verifier.tokens)).level).toBe(3);
  expect(await verifier.tokens.get(ect.claims.jti)).toBeUndefined();

  const [proof] = await proveEvents(issuer.storage.readArchive(), { head, sequences: [2] });
  async function hasToken(token) {
    verifyEventProof(proof, await verifyCheckpoint(head.note, keys));
    return proof.event.metadata.token === token;
  }
  expect((await verify(ect, { hasToken })).level).toBe(3);
});

test('answers nothing from a chain that was edited', async () => {
  const path = tempPath();
  const archive = await open(path, { key });
  await archive.tokens.recordToken('a.b.c');
  await archive.appendGroup(call());
  await archive.close();
  writeFileSync(path, readText(path).replace('a.b.c', 'x.y.z'));
  await expect((await open(path, { key })).tokens.hasToken('x.y.z')).rejects.toMatchObject({
    code: 'LEDGER_HASH_MISMATCH',
  });
});

test("leaves the writer's place as it was", async () => {
  const archive = await open(tempPath());
  const { event_hash } = (await archive.appendGroup(call())).at(-1);
  const found = archive.tokens.hasToken('token');
  expect([archive.nextSequence, archive.lastHash]).toEqual([3, event_hash]);
  expect(await found).toBe(false);
});
