// Each runner of outside data passes true data of its shape, and fails when one expectation is wrong.
import { createHmac, hash } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateKey } from '@actect/http-sig';
import { issueWit, signWimseRequest, signWimseResponse } from '@actect/http-sig/wimse';
import { JEPEvent } from '@actect/jep-ledger';
import { expect, onTestFinished, test } from 'vitest';
// The built runner, since the one for JWS registers a module hook by its file's name.
import { runExternal } from '../dist/runner/external.js';

async function statuses(suite, files) {
  const root = mkdtempSync(join(tmpdir(), 'actect-external-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, suite));
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(root, suite, name), name.endsWith('.json') ? JSON.stringify(content) : content);
  }
  return (await runExternal(root, [suite])).map(({ status }) => status);
}

const withLines = (message, { headers }) => ({ ...message, headers: [...message.headers, ...headers] });
const request = { method: 'GET', target: '/a', url: 'https://shop.test/a', headers: [], body: null };
const secret = Buffer.alloc(32, 7);
const mac = (text, encoding) => createHmac('sha256', secret).update(text).digest(encoding);

const signatureParams = '("@path");created=1';
const signatureBase = `"@path": /a\n"@signature-params": ${signatureParams}`;
const signature = mac(signatureBase, 'base64');

test.each([
  [{}, 'passed'],
  [{ alg: 'ed25519', valid: false }, 'passed'],
  [{ alg: 'ed25519' }, 'failed'],
  [{ valid: false }, 'failed'],
  [{ signatureBase: `${signatureBase}\n` }, 'failed'],
  [{ signature: mac('other', 'base64') }, 'failed'],
])('rfc9421 with %j has %s', async (change, status) => {
  const headers = [
    ['Signature-Input', `s=${signatureParams}`],
    ['Signature', `s=:${signature}:`],
  ];
  const example = { id: 'x', label: 's', keyid: 'k', alg: 'hmac-sha256', deterministic: true, now: 1 };
  const signed = { message: { ...request, headers }, signatureParams, signatureBase, signature, valid: true };
  const files = {
    'keys.json': { keys: [{ kty: 'oct', kid: 'k', k: secret.toString('base64url') }] },
    'signatures.json': { cases: [{ ...example, ...signed, ...change }] },
  };
  expect(await statuses('rfc9421', files)).toEqual([status]);
});

test('wimse', async () => {
  const [issuer, key] = [await generateKey(), await generateKey('EdDSA')];
  const now = 1000;
  const { token: wit } = await issueWit({ sub: 'wimse://shop.test/a', key: key.publicKey }, issuer, { now });
  const options = { wit, now, revision: '06', audience: 'shop', nonce: 'n' };
  const message = withLines(request, await signWimseRequest(request, key, options));
  const bare = { status: 200, headers: [], body: null };
  const answer = withLines(bare, await signWimseResponse(bare, key, { ...options, request: message }));
  const accepted = { id: 'x', expect: 'accept', now, audiences: ['shop'], message };
  const run = (changes) => {
    const cases = changes.map((change) => ({ ...accepted, ...change }));
    const file = { revision: '06', trustDomain: 'shop.test', keys: { issuer: issuer.exportJwk() }, cases };
    return statuses('wimse', { 'other.json': file });
  };

  const right = [
    {},
    { now: now + 301, expect: 'expired' },
    { audiences: [], expect: 'audience_mismatch' },
    { message: answer, request, requestNonce: 'n' },
  ];
  expect(await run(right)).toEqual(right.map(() => 'passed'));
  const wrong = [
    { expect: 'expired' },
    { now: now + 301 },
    { audiences: undefined, expect: 'expired' },
    { signatureBase: 'other' },
    { message: answer, request, requestNonce: 'other' },
  ];
  expect(await run(wrong)).toEqual(wrong.map(() => 'failed'));
});

test('tlog, even without the leaves', async () => {
  const root = hash('sha256', Buffer.of(0));
  const proof = { leafIndex: 0, treeSize: 1, leafHash: root, root, path: [] };
  const file = { inclusion: [proof, { ...proof, root: hash('sha256', '') }] };
  expect(await statuses('tlog', { 'tlog.json': file })).toEqual(['passed', 'failed']);
});

test('jep', async () => {
  const fields = { actor: 'a', tool_name: 't', call_id: 'c', execution_state: 'requested' };
  const event = JEPEvent.create({ ...fields, sequence: 0, prev_hash: null });
  const right = {
    origin: 'written',
    verified: false,
    event_count: 1,
    failure_kind: 'not_terminal',
    failure_kinds: ['not_terminal'],
    errors: ['call c did not reach a terminal state'],
    lineage_by_call: { c: ['t'] },
    terminal_states: { c: 'requested' },
    last_hash: event.event_hash,
  };
  const run = (expected, line = JEPEvent.toLine(event)) =>
    statuses('jep', { 'a.jsonl': `${line}\n`, 'expected.json': { 'a.jsonl': expected } });
  expect(await run(right)).toEqual(['passed']);
  expect(await run(right, JSON.stringify(event))).toEqual(['failed']);
  for (const member of Object.keys(right).slice(1)) {
    expect(await run({ ...right, [member]: true }), member).toEqual(['failed']);
  }
});

test('jose, with an algorithm that only http-sig has', async () => {
  const texts = { headerText: '{"alg":"HS256"}', payloadText: 'é' };
  const signingInput = Object.values(texts)
    .map((text) => Buffer.from(text).toString('base64url'))
    .join('.');
  const key = { kty: 'oct', k: secret.toString('base64url') };
  const cases = [mac(signingInput, 'base64url'), mac('other', 'base64url')].map((signature) => {
    const signed = { signingInput, signature, compact: `${signingInput}.${signature}` };
    return { id: 'x', alg: 'HS256', deterministic: true, key, ...texts, ...signed };
  });
  expect(await statuses('jose', { 'jws.json': { cases } })).toEqual(['passed', 'failed']);
});
