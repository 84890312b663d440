import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { type Reporter, systemReason, upstreamFailed } from '../report.js';
import { delayHandshake, proxyAgentFor } from './proxies.js';

export type HeaderLine = [name: string, value: string];

/** Sends a request with a text body to one server. Whoever makes it adds signatures or credentials. */
export type Endpoint = (init: RequestInit) => Promise<Response>;

const BODILESS_STATUSES = [204, 205, 304];
const MAX_REDIRECTS = 5;
const DECODERS = new Map([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/**
 * Every outgoing request takes this way, and so a proxy if the environment names one. It follows no redirect.
 * The global `fetch` would cut any stream or call that is quiet for five minutes.
 */
export async function sendHttp(
  target: string | URL,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const url = new URL(target);
  const agent = await proxyAgentFor(url);
  return new Promise((resolve, reject) => {
    const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
    const options = {
      method,
      // Node sends none of its own, and many firewalls refuse a request without one.
      headers: { 'user-agent': 'actect', ...Object.fromEntries(new Headers(headers)) },
      signal: signal ?? undefined,
      agent,
    };
    const fail = (reason: string) =>
      reject(upstreamFailed(`the server cannot be reached${agent ? ' through the proxy' : ''}: ${reason}`));
    const request = send(url, options, (response) => {
      try {
        resolve(toResponse(response));
      } catch (error) {
        request.destroy(error as Error);
      }
    });
    request.on('error', (error) => fail(withCertificateAdvice(systemReason(error))));
    // Node reports an abort only once there is a connection, which a silent proxy never gives.
    const giveUp = () => fail('the proxy gave no answer in time');
    if (agent && signal) {
      signal.addEventListener('abort', giveUp);
      request.once('socket', () => signal.removeEventListener('abort', giveUp));
      request.once('error', () => signal.removeEventListener('abort', giveUp));
    }
    if (url.protocol === 'https:') request.once('proxy', delayHandshake);
    // The proxy's refusal would otherwise pass for the server's answer.
    request.on('proxyConnect', ({ statusCode = 200 }: { statusCode?: number }) => {
      if (statusCode !== 200)
        fail(`the proxy answered with HTTP ${statusCode}; check HTTPS_PROXY and NO_PROXY`);
    });
    request.end(body instanceof URLSearchParams ? String(body) : (body ?? undefined));
  });
}

function withCertificateAdvice(reason: string): string {
  return /^UNABLE_TO_(VERIFY|GET)_|SELF_SIGNED/.test(reason)
    ? `its certificate is from an unknown authority (${reason}); if that is your own, name its PEM file in NODE_EXTRA_CA_CERTS`
    : reason;
}

/**
 * An unguarded server. Its redirects are followed within its origin, so that its credentials go nowhere else. None
 * is passed on, since that would send the caller around the guard.
 */
export function endpointAt(first: URL, { note, nameOf }: Reporter): Endpoint {
  return async (given) => {
    let [url, init] = [first, given];
    for (let hops = 0; ; hops++) {
      const response = await sendHttp(url, init);
      if (response.status < 300 || response.status >= 400) return response;
      await response.body?.cancel();
      const location = response.headers.get('location');
      const next = location !== null && URL.canParse(location, url) ? new URL(location, url) : undefined;
      if (next?.origin !== first.origin || hops === MAX_REDIRECTS) {
        // The query may hold a secret.
        const where = next ? next.origin + next.pathname : 'no URL';
        const why = hops === MAX_REDIRECTS ? 'again and again' : 'outside its origin';
        note(
          `the server redirects ${why}, to ${where}; give the URL that serves MCP as ${nameOf('upstream')}`,
        );
        throw upstreamFailed("the server has moved; the guard's log says where");
      }
      url = Object.assign(next, { username: first.username, password: first.password });
      // RFC 9110 §15.4.4: the request was taken, and its result is to be fetched.
      if (response.status === 303) init = { ...init, method: 'GET', body: undefined };
    }
  };
}

export function headersOf({ rawHeaders }: IncomingMessage): Headers {
  const headers = new Headers();
  for (let index = 0; index < rawHeaders.length; index += 2) {
    headers.append(rawHeaders[index] as string, rawHeaders[index + 1] as string);
  }
  return headers;
}

function toResponse(response: IncomingMessage): Response {
  const head = { status: response.statusCode as number, headers: headersOf(response) };
  if (BODILESS_STATUSES.includes(head.status)) {
    response.resume();
    return new Response(null, head);
  }
  // A request that names no coding accepts any (RFC 9110 §12.5.3). The readers' limits hold for the decoded bytes.
  const decoder = DECODERS.get(head.headers.get('content-encoding')?.toLowerCase() ?? '');
  const body = decoder ? pipeline(response, decoder(), () => {}) : response;
  return new Response(
    bodyOf(body, () => body.destroy()),
    head,
  );
}

/** Reads only what is asked for, so that a slow reader slows the sender. */
export function bodyOf(message: Readable, cancel?: () => void): ReadableStream<Uint8Array> {
  const chunks = message.iterator({ destroyOnReturn: false });
  // A failure that comes before the first read is thrown by that read.
  message.on('error', () => {});
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
    const { done, value } = await chunks.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: () => void cancel?.() }, { highWaterMark: 0 });
}
