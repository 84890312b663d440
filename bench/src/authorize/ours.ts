import { Buffer } from 'node:buffer';
import { delegateMandate, formatActField, issueMandate, parseActField } from '@actect/act';
import { generateKey, Keyring, type PrivateKey } from '@actect/core';
import { verifyCallToken } from '@actect/guard/internal';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import { CallSigner, decide, Guard, MemoryStore, toolAction } from '@actect/mcp-bind';
import { authenticate, servicesOf } from '@actect/mcp-bind/internal';
import { AUDIENCE, ISSUER } from '../calls/parties.js';
import { type Arguments, type Link, TOOL } from './policy.js';

/** As it would come off a socket: a new, flat string, whose hash the engine has not cached. */
const received = (text: string | undefined) => Buffer.from(text ?? '').toString();

async function delegateAlong(links: readonly Link[]) {
  let key: PrivateKey = await generateKey();
  const keys = new Keyring([{ owner: ISSUER, key: key.publicKey }]);
  const tokens: string[] = [];
  for (const [hop, { folder, maxHead }] of links.entries()) {
    const args = { path: { subpath: folder }, head: { range: { max: maxHead } } };
    const grant = { sub: `agent-${hop}`, cap: [{ action: toolAction(TOOL), constraints: { args } }] };
    const root = { iss: ISSUER, aud: AUDIENCE, task: { purpose: 'Review' }, maxDepth: links.length - 1 };
    const mandate = await (hop === 0
      ? issueMandate({ ...root, ...grant }, key)
      : delegateMandate(tokens, grant, key));
    tokens.unshift(mandate.token);
    key = await generateKey();
    keys.add({ owner: grant.sub, key: key.publicKey });
  }
  return { tokens, key, keys };
}

/**
 * Gives a function that signs a call, and gives in turn the guard's work on it: parse the body, find the chain
 * and check its times, verify the call's ECT and its bindings, and evaluate every link.
 */
export async function ourAuthorizer(links: readonly Link[]) {
  const { tokens, key, keys } = await delegateAlong(links);
  const ledger = await AppendOnlyEventArchive.open(new MemoryStorage());
  const trust = { keys, issuers: [ISSUER] };
  const services = servicesOf(
    new Guard({ audience: AUDIENCE, trust, signer: key, store: new MemoryStore(), ledger }),
  );

  let sent: RequestInit = {};
  const intercept = async (_url: unknown, init: RequestInit = {}) => {
    sent = init;
    return new Response(null, { status: 503 });
  };
  const sign = new CallSigner({ mandate: tokens, signer: key, keys, fetch: intercept }).fetchFor(AUDIENCE);

  return async (args: Arguments): Promise<() => Promise<boolean>> => {
    const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: TOOL, arguments: args } };
    await sign(AUDIENCE, { method: 'POST', body: JSON.stringify(message) });
    const body = Buffer.from(sent.body as string);
    const chainField = received(formatActField(tokens));
    const ect = received(new Map(sent.headers as [string, string][]).get('execution-context'));
    return async () => {
      const { chain, call } = await authenticate(services, {
        profile: 'standard',
        transport: 'tcp',
        body,
        channel: () => undefined,
        verifyChain: (now) => services.chains.verify(chainField, parseActField, now),
        verifySender: async (_subject, _inputHash, now) => ({
          ect: await verifyCallToken(ect, keys, { audience: AUDIENCE, now }),
        }),
      });
      return decide(chain.mandate.chain, call).allowed;
    };
  };
}
