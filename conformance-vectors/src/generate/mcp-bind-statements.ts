// Receipts, approvals and revocations, each put together from its documented claims.
import { digest, digestJson, type JsonObject, type PrivateKey } from '@actect/core';
import { createEct, type EctInput } from '@actect/ect';
import type { Recipe } from '../types.js';
import { NOW, signRaw, testUuid } from './fixtures.js';
import { AUDIENCE, callToken, child, keys, root, trust, verdict, wire } from './mcp-bind-parts.js';

const call = await callToken();
const NONCE = { 'actect/nonce': testUuid('nonce') };
const SUCCEEDED = { outcome: 'succeeded', enforced: true, hashed: true };
const FAILED = { ...SUCCEEDED, outcome: 'failed' };
const UNHASHED = { ...SUCCEEDED, hashed: false };

interface ReplyChanges {
  part?: 'result' | 'error';
  carrier?: string;
  payload?: JsonObject;
  statement?: JsonObject;
  claims?: Partial<EctInput>;
  key?: PrivateKey;
  /** JSON text that stands for the value of `count`. With it, the receipt has a `textHash`. */
  count?: string;
  /** Changes the reply's text after the receipt is made. `TOKEN` stands for the receipt. */
  edit?: [string, string];
  now?: number;
}

function reply(name: string, why: string, outcome: string | JsonObject, changes: ReplyChanges = {}): Recipe {
  const {
    part = 'result',
    carrier = '_meta',
    payload = { count: 1, text: 'é' },
    key = keys.server,
    now = NOW,
  } = changes;
  const { statement = typeof outcome === 'string' ? SUCCEEDED : outcome, edit = ['', ''] } = changes;
  async function input() {
    const { jti, exec_act, inp_hash } = call.claims;
    const out_hash = statement.hashed ? digestJson({ ...payload, [carrier]: NONCE }) : undefined;
    const textWith = (token: string) =>
      JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        [part]: { ...payload, [carrier]: { ...NONCE, 'actect/receipt': token } },
      }).replace('"count":1', `"count":${changes.count ?? 1}`);
    const covered = changes.count && { textHash: digest(textWith('')) };
    const ect_ext = {
      'actect.receipt': {
        ...statement,
        ...covered,
        log: 'server.example/log',
        sequence: 5,
        hash: 'ab'.repeat(32),
      },
    };
    const claims = {
      iss: AUDIENCE,
      aud: 'agent',
      exec_act,
      pred: [jti],
      inp_hash,
      out_hash,
      ect_ext,
      ...changes.claims,
    };
    const { token } = await createEct({ lifetime: 300, ...claims }, key, { now: NOW });
    const text = textWith(token).replace(edit[0], edit[1].replace('TOKEN', token));
    return { trust, now, ect: call.token, reply: text };
  }
  return {
    id: `receipt/${name}`,
    operation: 'verifyReply',
    spec: wire('receipts'),
    why,
    input,
    expect: verdict(outcome),
  };
}

const chain = [child.token, root.token];
const mandate = { iss: 'agent', jti: child.claims.jti };
const PENDING = {
  id: '5f0c2a9b7d13',
  action: 'mcp.search',
  arguments: { query: 'tides' },
  salt: testUuid('salt'),
};

type Party = keyof typeof keys;
const sign = (typ: string, claims: object, { alg, kid, sign }: PrivateKey) =>
  signRaw({ typ, alg, kid }, claims, { sign });

function approval(
  name: string,
  why: string,
  outcome: string | JsonObject,
  iss: Party,
  changes = {},
  key = keys[iss],
): Recipe {
  const { id: jti, action, salt } = PENDING;
  const args_hash = digestJson([salt, PENDING.arguments]);
  const claims = {
    iss,
    aud: AUDIENCE,
    iat: NOW,
    exp: NOW + 600,
    jti,
    mandate,
    action,
    args_hash,
    approved: true,
    ...changes,
  };
  const input = async () => ({
    trust,
    audience: AUDIENCE,
    now: NOW,
    chain,
    ...PENDING,
    token: await sign('actect-approval+jwt', claims, key),
  });
  return {
    id: `approval/${name}`,
    operation: 'verifyApproval',
    spec: wire('approvals and revocations'),
    why,
    input,
    expect: verdict(outcome),
  };
}

function revocation(
  name: string,
  why: string,
  code: string | undefined,
  iss: Party,
  changes = {},
  typ = 'actect-revocation+jwt',
): Recipe {
  const claims = { iss, iat: NOW, jti: testUuid(name), mandate, ...changes };
  const input = async () => ({ trust, now: NOW, chain, token: await sign(typ, claims, keys[iss]) });
  return {
    id: `revocation/${name}`,
    operation: 'verifyRevocation',
    spec: wire('approvals and revocations'),
    why,
    input,
    expect: verdict(code),
  };
}

const error = { code: -32602, message: 'No such tool' };
const BIG = { statement: UNHASHED, count: '1234567890123456789' };
const WRONG_RESULT = 'MCP_RECEIPT_WRONG_RESULT';
const APPROVED = { approved: true };

// biome-ignore format: one case a line reads as a table
export const statementRecipes: Recipe[] = [
  reply('result', 'The hash covers the result with its nonce and without the receipt.', SUCCEEDED),
  reply('respelled', 'JCS reads 1.0 as 1.', SUCCEEDED, { edit: ['"count":1', '"count": 1.0'] }),
  reply('error', "An error carries the receipt in `data`.", FAILED, { part: 'error', carrier: 'data', payload: error }),
  reply('error-with-text-data', 'If `data` is no object, the carrier is `_meta`.', FAILED, { part: 'error', payload: { ...error, data: 'text' } }),
  reply('observed', 'Observe mode shows in the receipt.', { ...SUCCEEDED, enforced: false }),
  reply('unhashed', 'A double would round the number.', UNHASHED, { edit: ['"count":1', '"count":9007199254740993'] }),
  reply('unhashed-without-cause', 'JCS can carry this result, so it must be hashed.', 'MCP_RECEIPT_WRONG_RESULT', { statement: UNHASHED }),
  reply('text-big-number', '`textHash` covers a reply that JCS cannot carry.', UNHASHED, BIG),
  reply('text-huge-number', 'No double is this large.', UNHASHED, { count: '1e400' }),
  reply('text-lone-surrogate', 'The escape is hashed as it is written.', UNHASHED, { count: '"\\ud83d"' }),
  reply('text-repeated-member', 'Both members are hashed.', UNHASHED, { count: '1,"count":2' }),
  reply('text-deep', 'The nesting passes 256.', UNHASHED, { count: '['.repeat(255) + ']'.repeat(255) }),
  reply('text-spaced', 'White space between tokens is not hashed.', UNHASHED, { ...BIG, edit: ['"count":', '\r\n\t"count" : '] }),
  reply('text-space-in-string', 'White space in a string is, also after an escaped quote.', WRONG_RESULT, { ...BIG, count: '["\\" a",1e400]', edit: [' a', 'a'] }),
  reply('text-changed', 'The text beside the number is changed.', WRONG_RESULT, { ...BIG, edit: ['é', 'e'] }),
  reply('text-last-digit', 'Both numbers round to one double.', WRONG_RESULT, { ...BIG, edit: ['1234567890123456789', '1234567890123456788'] }),
  reply('text-second-result', 'Some parsers read the first of two results.', WRONG_RESULT, { ...BIG, edit: ['"result":', '"result":{},"result":'] }),
  reply('text-token-copied', 'The receipt is taken out once only.', WRONG_RESULT, { ...BIG, edit: ['é', 'éTOKEN'] }),
  reply('text-beside-out-hash', 'A receipt has one of the two hashes.', 'MCP_RECEIPT_INVALID', { count: '1' }),
  reply('made-inexact', 'Adding a repeated member does not switch the check off.', WRONG_RESULT, { edit: ['"count":1', '"count":2,"count":1'] }),
  reply('missing', 'The reply has no receipt.', 'MCP_RECEIPT_MISSING', { edit: ['actect/receipt', 'other/receipt'] }),
  reply('result-changed', 'The hash is that of another result.', 'MCP_RECEIPT_WRONG_RESULT', { edit: ['"count":1', '"count":2'] }),
  reply('other-call', '`pred` names another ECT.', 'MCP_RECEIPT_WRONG_CALL', { claims: { pred: [testUuid('other')] } }),
  reply('other-body', '`inp_hash` is that of another body.', 'MCP_RECEIPT_WRONG_CALL', { claims: { inp_hash: digest('{}') } }),
  reply('other-key', "The key is not the server's.", 'MCP_RECEIPT_INVALID', { key: keys.stranger }),
  reply('other-server', 'The signer is known, but was not called.', 'MCP_RECEIPT_INVALID', { key: keys.stranger, claims: { iss: 'stranger' } }),
  reply('other-caller', 'It is addressed to someone else.', 'MCP_RECEIPT_INVALID', { claims: { aud: 'stranger' } }),
  reply('plain-ect', 'An ECT without the statement is no receipt.', 'MCP_RECEIPT_INVALID', { claims: { ect_ext: undefined } }),
  reply('expired', 'A receipt lasts 300 s.', 'MCP_RECEIPT_INVALID', { now: NOW + 300 }),

  approval('root-issuer', "The root's issuer may approve.", APPROVED, 'user'),
  approval('approver', 'So may a configured approver.', APPROVED, 'reviewer'),
  approval('denial', 'A denial verifies, and says no.', { approved: false }, 'user', { approved: false }),
  approval('subject', 'A subject may not, even if listed as an approver.', 'MCP_APPROVAL_WRONG_APPROVER', 'helper'),
  approval('delegator', "The child's issuer is the root's subject.", 'MCP_APPROVAL_WRONG_APPROVER', 'agent'),
  approval('stranger', 'A known key gives no role.', 'MCP_APPROVAL_WRONG_APPROVER', 'stranger'),
  approval('forged', "The key is not the approver's.", 'MCP_APPROVAL_INVALID', 'user', {}, keys.agent),
  approval('no-answer', '`approved` is required.', 'MCP_APPROVAL_INVALID', 'user', { approved: undefined }),
  approval('other-id', 'It answers another pending call.', 'MCP_APPROVAL_WRONG_CALL', 'user', { jti: '000000000000' }),
  approval('other-server', 'It is for another audience.', 'MCP_APPROVAL_WRONG_CALL', 'user', { aud: 'other' }),
  approval('other-mandate', 'The same id from another issuer is another mandate.', 'MCP_APPROVAL_WRONG_CALL', 'user', { mandate: { ...mandate, iss: 'user' } }),
  approval('other-action', 'It is for another tool.', 'MCP_APPROVAL_WRONG_CALL', 'user', { action: 'mcp.erase' }),
  approval('other-arguments', 'It is for other arguments.', 'MCP_APPROVAL_WRONG_CALL', 'user', { args_hash: digestJson([PENDING.salt, {}]) }),
  approval('expired', 'It ends at `exp`.', 'MCP_APPROVAL_EXPIRED', 'user', { iat: NOW - 600, exp: NOW }),

  revocation('issuer', "The mandate's issuer may revoke.", undefined, 'agent'),
  revocation('ancestor', "So may an ancestor's issuer.", undefined, 'user'),
  revocation('operator', 'So may an operator.', undefined, 'server'),
  revocation('stranger', 'Nobody else may.', 'MCP_REVOCATION_WRONG_REVOKER', 'reviewer'),
  revocation('other-mandate', 'It names another mandate.', 'MCP_REVOCATION_WRONG_MANDATE', 'user', { mandate: { iss: 'user', jti: root.claims.jti } }),
  revocation('other-type', 'An approval names a mandate too, and must not pass for a revocation.', 'MCP_REVOCATION_INVALID', 'user', {}, 'actect-approval+jwt'),
];
