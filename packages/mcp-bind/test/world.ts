// The parties of a test, and a guard in front of a server that notes what reaches it.
import { createServer } from 'node:http';
import { delegateMandate, issueMandate } from '@actect/act';
import { generateKey, Keyring } from '@actect/core';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import { onTestFinished } from 'vitest';
import {
  CallSigner,
  Guard,
  MemoryStore,
  Overseer,
  readEvidence,
  refusalOf,
  SESSION_ACTIONS,
  signApproval,
  signRevocation,
} from '../src/index.js';

const NAMES = ['user', 'agent', 'helper', 'mallory', 'server', 'reviewer', 'operator'];
export const keys = Object.fromEntries(
  await Promise.all(NAMES.map(async (name) => [name, await generateKey('ES256', { kid: name })])),
);
export const keyring = new Keyring(NAMES.map((owner) => ({ owner, key: keys[owner].publicKey })));
export const trust = { keys: keyring, issuers: ['user'], approvers: ['reviewer'], operators: ['operator'] };
const logKey = await generateKey('EdDSA');

export const ENDPOINT = 'https://mcp.test/mcp';
export const SESSION = [SESSION_ACTIONS.initialize, SESSION_ACTIONS.other, SESSION_ACTIONS.listTools];

let lastId = 0;
export const request = (method, params?) => ({ jsonrpc: '2.0', id: ++lastId, method, params });
export const toolCall = (name, args = {}, more = {}) =>
  request('tools/call', { name, arguments: args, ...more });
export const post = (message, headers = {}) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json', ...headers },
  body: typeof message === 'string' ? message : JSON.stringify(message),
});

export const refusalIn = (reply) => refusalOf(reply.result ?? reply.error ?? reply);
export const codeOf = (reply) => refusalIn(reply)?.code ?? 'ran';

export const openLedger = () =>
  AppendOnlyEventArchive.open(new MemoryStorage(), { key: logKey, origin: 'test-log' });

export async function evidenceIn(ledger, kind?) {
  const found = [];
  for await (const event of ledger.readEvents()) found.push(readEvidence(event));
  return found.filter((evidence) => evidence && (!kind || evidence.kind === kind));
}

const answerDone = (message) =>
  message?.id === undefined || !message.method ? new Response(null, { status: 202 }) : { content: [] };

/** `serve` gives a Response, or a result. `options` go to the guard. */
export async function createWorld({ serve = answerDone, ...options } = {}) {
  const time = { offset: 0 };
  const clock = () => Math.floor(Date.now() / 1000) + time.offset;
  const errors = [];
  const served = [];
  const common = {
    audience: 'server',
    trust,
    store: new MemoryStore(),
    ledger: await openLedger(),
    clock,
    ...options,
  };
  const note = (error) => errors.push(error.code);
  const guard = new Guard({ signer: keys.server, onRefusal: note, onError: note, ...common });
  const overseer = new Overseer(common);
  onTestFinished(() => guard.close());

  const handle = guard.wrap(async (incoming, { parsedBody, authInfo }) => {
    served.push({ message: parsedBody, text: await incoming.text(), headers: incoming.headers, authInfo });
    const result = await serve(parsedBody, incoming);
    return result instanceof Response ? result : Response.json({ jsonrpc: '2.0', id: parsedBody.id, result });
  });
  const deliver = (url, init) => handle(new Request(url, init));

  const signerFor = (mandate, more = {}) => {
    const chain = [mandate].flat();
    const signer = keys[chain[0].claims.sub];
    return new CallSigner({
      mandate: chain.map(({ token }) => token),
      signer,
      keys: keyring,
      clock,
      ...more,
    });
  };

  return {
    ...common,
    time,
    errors,
    served,
    guard,
    overseer,
    deliver,
    signerFor,
    evidence: (kind?) => evidenceIn(common.ledger, kind),
    grant: (cap, more = {}) =>
      issueMandate(
        {
          iss: 'user',
          sub: 'agent',
          aud: 'server',
          task: { purpose: 'test' },
          cap: [...SESSION, ...cap],
          ...more,
        },
        keys.user,
        { now: clock() },
      ),
    async delegate(parent, input = {}) {
      const chain = [parent].flat();
      const tokens = chain.map(({ token }) => token);
      return [
        await delegateMandate(tokens, { sub: 'helper', ...input }, keys[chain[0].claims.sub], {
          now: clock(),
        }),
        ...chain,
      ];
    },
    /** A function that sends one message and gives the parsed reply. */
    client(mandate, more = {}) {
      const fetch = signerFor(mandate, { fetch: deliver, ...more }).fetchFor(ENDPOINT);
      const send = async (message, headers?) => {
        const text = await (await fetch(ENDPOINT, post(message, headers))).text();
        return text === '' ? {} : JSON.parse(text);
      };
      return Object.assign(send, { fetch });
    },
    /** A signed request that has not been sent. */
    async sign(mandate, init, more = {}, url = ENDPOINT) {
      let signed = null;
      const keep = async (_url, sent) => {
        signed = { ...sent, headers: Object.fromEntries(sent.headers) };
        return new Response(null, { status: 500 });
      };
      await signerFor(mandate, { fetch: keep, ...more }).fetchFor(url, more)(url, init);
      return signed;
    },
    async answer(approver, approved = true, more = {}) {
      const [pending] = await overseer.pending();
      await overseer.submitApproval(
        await signApproval(pending, keys[approver], { iss: approver, approved, now: clock(), ...more }),
      );
    },
    async revoke(mandate, revoker = 'user') {
      const chain = [mandate].flat();
      const { token } = await signRevocation(chain[0], keys[revoker], { iss: revoker, now: clock() });
      await overseer.submitRevocation(
        token,
        chain.map((link) => link.token),
      );
    },
  };
}

/** Serves on a free loopback port until the test ends. */
export async function listen(listener) {
  const server = createServer(listener);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return new URL(`http://127.0.0.1:${server.address().port}/mcp`);
}

/** An event stream that the test writes to. */
export function openStream(headers = {}) {
  let controller = null;
  const state = { cancelled: false };
  const body = new ReadableStream({
    start(given) {
      controller = given;
    },
    cancel() {
      state.cancelled = true;
    },
  });
  const write = (data) =>
    controller.enqueue(typeof data === 'string' ? new TextEncoder().encode(data) : data);
  return {
    state,
    write,
    send: (message, id?) =>
      write(`${id ? `id: ${id}\n` : ''}data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`),
    close: () => controller.close(),
    response: new Response(body, { headers: { 'content-type': 'text/event-stream', ...headers } }),
  };
}

/** Makes an SDK's server transport resumable. */
export function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(lastId, { send }) {
      const { stream } = events[lastId - 1];
      for (const [index, event] of events.entries()) {
        if (index >= lastId && event.stream === stream) await send(String(index + 1), event.message);
      }
      return stream;
    },
  };
}

export const messagesIn = (text) => [...text.matchAll(/^data: (.+)$/gm)].map(([, data]) => JSON.parse(data));

const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;

/** The other valid ES256 signature of the same token: `s` becomes `n - s`. */
export function withNegatedS(token) {
  const [header, payload, signature] = token.split('.');
  const hex = Buffer.from(signature, 'base64url').toString('hex');
  const negated = (P256_ORDER - BigInt(`0x${hex.slice(64)}`)).toString(16).padStart(64, '0');
  return `${header}.${payload}.${Buffer.from(hex.slice(0, 64) + negated, 'hex').toString('base64url')}`;
}
