// Requests that a guard must refuse. Their sender has a copy of a mandate and of one used request, but no key.
import { Buffer } from 'node:buffer';
import { connect } from 'node:net';
import { CallSigner, importPrivateKey } from '@actect/mcp-bind';
import type { Parties } from '../calls/parties.js';

const MIB = 1024 * 1024;

export interface HostileRequest {
  name: string;
  /** How many are sent, and how many at once. */
  count: number;
  concurrency: number;
  statuses: number[];
  fields: Record<string, string | number>;
  body?: Uint8Array | string;
  /** Sends one more byte each second. */
  trickles?: boolean;
}

/** Sends a real, signed request, and gives it. */
async function overhear(url: string, { mandate, agentKey }: Parties) {
  let heard: RequestInit = {};
  const listen = (target: string | URL | Request, init: RequestInit = {}) => {
    heard = init;
    return fetch(target, init);
  };
  const signer = new CallSigner({
    mandate,
    signer: await importPrivateKey(agentKey),
    keys: 'unchecked',
    fetch: listen,
  });
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
  await (
    await signer.fetchFor(url)(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
  ).text();
  return { fields: Object.fromEntries(new Headers(heard.headers)), body: heard.body as string };
}

export async function hostileRequests(url: string, parties: Parties): Promise<HostileRequest[]> {
  const used = await overhear(url, parties);
  const { body } = used;
  const copied = { 'act-mandate': parties.mandate };
  const forged = { 'act-mandate': `${parties.mandate.slice(0, -20)}${'A'.repeat(20)}` };
  const many = { count: 2000, concurrency: 32 };
  const large = { count: 12, concurrency: 4 };
  const wide = Buffer.from(`[${'{},'.repeat(5 * MIB)}{}]`);
  const endless = Buffer.concat([Buffer.from('fffffff\r\n'), Buffer.alloc(17 * MIB, ' ')]);
  return [
    { name: 'replayed', ...many, statuses: [403], ...used },
    { name: 'without credentials', ...many, statuses: [403], fields: {}, body },
    { name: 'with a forged mandate', ...many, statuses: [403], fields: forged, body },
    { name: 'nested 60,000 deep', ...many, statuses: [400], fields: copied, body: '['.repeat(60_000) },
    {
      name: 'declaring 1 GiB',
      ...many,
      statuses: [413],
      fields: { ...copied, 'content-length': 1024 * MIB },
    },
    {
      name: 'endless',
      ...large,
      statuses: [413],
      fields: { ...copied, 'transfer-encoding': 'chunked' },
      body: endless,
    },
    { name: 'of five million objects', ...large, statuses: [403], fields: copied, body: wide },
    {
      name: 'at a byte a second',
      count: 500,
      concurrency: 500,
      statuses: [408],
      fields: { ...copied, 'content-length': 60_000 },
      trickles: true,
    },
    {
      name: 'stalling after 15 MiB',
      count: 100,
      concurrency: 100,
      statuses: [408, 429],
      fields: { ...copied, 'content-length': 16 * MIB },
      body: wide,
    },
  ];
}

/** Gives the milliseconds until the server has ended the connection. It rejects on any other answer than a refusal. */
export function sendHostile(url: URL, request: HostileRequest): Promise<number> {
  const { body = '', fields, statuses, trickles, name } = request;
  const length = 'transfer-encoding' in fields ? {} : { 'content-length': body.length };
  const lines = Object.entries({ host: url.host, 'content-type': 'application/json', ...length, ...fields });
  const start = performance.now();
  const socket = connect(Number(url.port), url.hostname);
  socket.write(
    `POST ${url.pathname} HTTP/1.1\r\n${lines.map((line) => `${line.join(': ')}\r\n`).join('')}\r\n`,
  );
  socket.write(body);
  const trickle = trickles ? setInterval(() => socket.write(' '), 1000) : undefined;
  socket.setTimeout(60_000, () => socket.destroy());

  return new Promise((resolve, reject) => {
    let status: number | undefined;
    let wasReset = false;
    socket.once('data', (head) => {
      status = Number(head.toString().split(' ')[1]);
    });
    // A server that closes with input unread resets the connection, which can overtake its answer.
    socket.on('error', ({ code }: NodeJS.ErrnoException) => {
      wasReset = code === 'ECONNRESET' || code === 'EPIPE';
    });
    socket.once('close', () => {
      clearInterval(trickle);
      if (status === undefined ? wasReset : statuses.includes(status)) resolve(performance.now() - start);
      else reject(new Error(`a request ${name} got ${status ?? 'no answer'}`));
    });
  });
}
