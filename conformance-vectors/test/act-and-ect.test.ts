// ACT and ECT are siblings with several claims in common. Neither may pass for the other.
import {
  appendRecord,
  createRecord,
  issueMandate,
  MemoryRecordLedger,
  verifyMandate,
  verifyRecord,
} from '@actect/act';
import { digest, Keyring, signJws, verifyJws } from '@actect/core';
import { createEct, MemoryEctGraph, verifyEct } from '@actect/ect';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NOW as now, testKey, testUuid, withNegatedS } from '../src/generate/fixtures.js';

// One agent and one key throughout, so that nothing but the rule under test can tell tokens apart.
const key = await testKey('agent');
const edwardsKey = await testKey('agent-ed25519', 'EdDSA');
const keys = new Keyring([key, edwardsKey].map(({ publicKey }) => ({ owner: 'agent', key: publicKey })));

const identity = { iss: 'agent', aud: 'server', jti: testUuid('task'), wid: testUuid('workflow') };
const execution = {
  exec_act: 'mcp.search',
  pred: [testUuid('before')],
  inp_hash: digest('in'),
  out_hash: digest('out'),
};
const grant = { ...identity, sub: 'agent', task: { purpose: 'Search' }, cap: ['mcp.search'], lifetime: 600 };

const mandate = await issueMandate(grant, key, { now });
const record = await createRecord(mandate, execution, key, { now });
const ect = await createEct({ ...identity, ...execution }, key, { now });

const forAct = { audience: 'server', trustedIssuers: ['agent'], now };
const forEct = { audience: 'server', replay: 'unchecked', graph: 'unchecked', now };
const asMandate = (token) => verifyMandate(token, keys, forAct);
const asRecord = (token) => verifyRecord(token, keys, { ...forAct, authority: 'unchecked' });
const asEct = (token, options = {}) => verifyEct(token, keys, { ...forEct, ...options });

const changedRecord = (changes) =>
  signJws(JSON.stringify({ ...record.claims, ...changes }), key, { typ: 'act+jwt' });
const changedEct = (changes) =>
  signJws(JSON.stringify({ ...ect.claims, ...changes }), key, { typ: 'exec+jwt' });

describe('algorithms', () => {
  test('both carry a raw ES256 signature that one primitive verifies', async () => {
    for (const { token } of [mandate, ect]) {
      expect(Buffer.from(token.split('.')[2], 'base64url')).toHaveLength(64);
      expect((await verifyJws(token, key.publicKey)).header.alg).toBe('ES256');
    }
  });

  test('by default, EdDSA is for ACT alone', async () => {
    await asMandate((await issueMandate(grant, edwardsKey, { now })).token);
    const { token } = await createEct({ ...identity, ...execution }, edwardsKey, { now });
    await expect(asEct(token)).rejects.toMatchObject({ code: 'ECT_ALGORITHM' });
  });
});

describe('types', () => {
  test('an ECT is neither a mandate nor a record', async () => {
    await expect(asMandate(ect.token)).rejects.toMatchObject({ code: 'ACT_TYPE' });
    await expect(asRecord(ect.token)).rejects.toMatchObject({ code: 'ACT_TYPE' });
  });

  test('neither is an ECT, although a record has every claim of one', async () => {
    await expect(asEct(mandate.token)).rejects.toMatchObject({ code: 'ECT_TYPE' });
    await expect(asEct(record.token)).rejects.toMatchObject({ code: 'ECT_TYPE' });
    await asEct(await changedEct(record.claims));
  });

  test("ACT's ledger takes no ECT, although both have a jti", async () => {
    const ledger = new MemoryRecordLedger();
    await expect(appendRecord(await asEct(ect.token), ledger)).rejects.toMatchObject({
      code: 'ACT_RECORD_UNVERIFIED',
    });
    expect(ledger.get(identity.jti)).toBeUndefined();
  });
});

describe('claims', () => {
  test('ids, action, predecessors, times and hashes have the same values in both', async () => {
    const shared = { jti: identity.jti, wid: identity.wid, iat: now, exp: now + 600, ...execution };
    expect((await asRecord(record.token)).claims).toMatchObject(shared);
    expect((await asEct(ect.token)).claims).toMatchObject(shared);
  });

  test.each([['server'], [['server', 'ledger']]])(
    'ACT keeps the audience %j, and ECT gives a list',
    async (aud) => {
      expect((await asRecord(await changedRecord({ aud }))).claims.aud).toEqual(aud);
      expect((await asEct(await changedEct({ aud }))).claims.aud).toEqual([aud].flat());
    },
  );

  test.each([
    [{ iat: now - 0.5 }, 'ACT_CLAIM_INVALID', 'ECT_CLAIM_INVALID'],
    [{ inp_hash: `sha-256:${digest('in')}` }, 'ACT_CLAIM_INVALID', 'ECT_HASH_FORMAT'],
    [{ iss: undefined }, 'ACT_CLAIM_MISSING', 'ECT_CLAIM_MISSING'],
  ])('both refuse %o', async (changes, actCode, ectCode) => {
    await expect(asRecord(await changedRecord(changes))).rejects.toMatchObject({ code: actCode });
    await expect(asEct(await changedEct(changes))).rejects.toMatchObject({ code: ectCode });
  });

  test('only ACT checks the action against capabilities', async () => {
    const changes = { exec_act: 'mcp.delete', cap: record.claims.cap };
    await expect(asRecord(await changedRecord(changes))).rejects.toMatchObject({
      code: 'ACT_ACTION_NOT_GRANTED',
    });
    expect((await asEct(await changedEct(changes))).claims.exec_act).toBe('mcp.delete');
  });

  test.each(['status', 'sub', 'task'])('only ACT needs %s', async (name) => {
    await expect(asRecord(await changedRecord({ [name]: undefined }))).rejects.toMatchObject({
      code: 'ACT_CLAIM_MISSING',
    });
    expect((await asEct(ect.token)).claims).not.toHaveProperty(name);
  });
});

test('an ECT follows a mandate only where the verifier declares it as a root', async () => {
  const { token } = await createEct(
    { ...identity, jti: testUuid('call'), exec_act: 'mcp.search', pred: [mandate.claims.jti] },
    key,
    { now },
  );
  const graph = new MemoryEctGraph();
  await expect(asEct(token, { graph })).rejects.toMatchObject({ code: 'ECT_PREDECESSOR_UNKNOWN' });
  expect((await asEct(token, { graph, externalRoots: [mandate.claims.jti] })).level).toBe(2);
});

test('a JEP archive makes an ECT level 3, for exactly the bytes recorded', async () => {
  const archive = await AppendOnlyEventArchive.open(new MemoryStorage());
  onTestFinished(() => archive.close());
  const ledger = archive.tokens;
  const { token } = await createEct({ ...identity, ...execution }, key, { now, ledger });
  expect((await asEct(token, { ledger, minLevel: 3 })).level).toBe(3);
  for (const other of [ect.token, withNegatedS(token)]) {
    await expect(asEct(other, { ledger, minLevel: 3 })).rejects.toMatchObject({ code: 'ECT_NOT_RECORDED' });
  }
});
