// The servers behind the relays. Each has a command, for stdio, and can make a handler of HTTP requests.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { changingFactory } from '../fixtures/changing.js';
import { modernFactory } from '../fixtures/modern.js';
import { createProbe } from '../fixtures/probe.js';
import { atEnd, CHANGING, MODERN, PROBE } from '../helpers.js';

export const SERVERS = {
  probe: { command: PROBE, http: () => new HttpProbe() },
  modern: { command: MODERN, http: () => createMcpHandler(modernFactory()) },
};

/** A server whose tool and instructions change once the file `flag` exists. Over HTTP it has sessions. */
export function changingServer(flag) {
  const sessions = new Map();
  const sessionless = createMcpHandler(changingFactory(flag));
  async function fetch(request) {
    const id = request.headers.get('mcp-session-id');
    if (id !== null) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
    if (request.headers.has('mcp-method')) return sessionless.fetch(request);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (opened) => void sessions.set(opened, transport),
    });
    await changingFactory(flag)().connect(transport);
    return transport.handleRequest(request);
  }
  return { command: [...CHANGING, flag], http: () => ({ fetch, restart: () => sessions.clear() }) };
}

/** The probe over streamable HTTP. Like the SDK's examples, it answers an unknown session with 400. */
class HttpProbe {
  #sessions = new Map();

  restart() {
    for (const { streams } of this.#sessions.values()) for (const end of streams.values()) end();
    this.#sessions.clear();
  }

  get listeners() {
    return [...this.#sessions.values()].filter(({ streams }) => streams.has('GET')).length;
  }

  async fetch(request) {
    const line = await request.text();
    const { id, method, params } = JSON.parse(line || '{}');
    const sessionId = method === 'initialize' ? crypto.randomUUID() : request.headers.get('mcp-session-id');
    if (method === 'initialize') this.#sessions.set(sessionId, { probe: createProbe(), streams: new Map() });
    if (!this.#sessions.has(sessionId)) {
      return Response.json(
        { jsonrpc: '2.0', id: null, error: { code: -32000, message: 'Bad Request' } },
        { status: 400 },
      );
    }
    const { probe, streams } = this.#sessions.get(sessionId);
    if (request.method === 'DELETE') return new Response(null, { status: 204 });
    if (request.method === 'POST' && (id === undefined || method === undefined)) {
      probe(line, () => {});
      // The stream of a cancelled call ends well before the cancellation is acknowledged.
      if (streams.get(params?.requestId)?.()) await new Promise(setImmediate);
      return new Response(null, { status: 202 });
    }
    const { readable, writable } = new TextEncoderStream();
    const writer = writable.getWriter();
    const end = () => streams.delete(id ?? 'GET') && writer.close().catch(() => {});
    streams.set(id ?? 'GET', end);
    if (line) {
      probe(line, (text) => {
        writer.write(`data: ${text}\n\n`).catch(() => {});
        if (!/^\{[^{]*"method"/.test(text) && text.startsWith('{')) end();
      });
    }
    return new Response(readable, {
      headers: { 'content-type': 'text/event-stream', 'mcp-session-id': sessionId },
    });
  }
}

/** Serves a listener of node:http on loopback, and gives its endpoint. */
export async function listen(listener) {
  // On a busy machine, a timer that closes idle connections can fire just as one is used again.
  const server = createServer({ keepAliveTimeout: 0 }, listener);
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');
  atEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** A `Request` handler as a listener of node:http, with the body exactly as it came or as the middleware left it. */
export function toListener(handler) {
  return async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const stop = new AbortController();
    const body = method === 'POST' ? (incoming.rawBody ?? (await buffer(incoming))) : undefined;
    const request = new Request(`http://${headers.host}${url}`, {
      method,
      headers,
      body,
      signal: stop.signal,
    });
    outgoing.once('close', () => outgoing.writableEnded || stop.abort(request));
    const response = await handler(request);
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    outgoing.flushHeaders();
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
    outgoing.end();
  };
}
