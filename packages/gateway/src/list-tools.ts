// Just enough of an MCP client to ask a server for its tools.

import type { JsonObject } from '@actect/core';
import {
  asObject,
  DEFAULT_MAX_MESSAGE_BYTES,
  PROTOCOL_VERSION_KEY,
  replyId,
  type ServerMessage,
} from '@actect/mcp-bind/internal';
import { GatewayError, type Reporter } from './report.js';
import type { Program } from './upstream/child.js';
import { type HeaderLine, sendHttp } from './upstream/http-client.js';
import { StdioServer, silenceReason } from './upstream/process.js';
import { RemoteServer } from './upstream/url.js';

export interface Tool {
  readonly name: string;
  /** As the server declares. */
  readonly readOnly: boolean;
  readonly inputSchema: JsonObject;
}

/** Long enough for `npx` to fetch a server first. */
const LIMITS = { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES, callTimeout: 120, junkTimeout: 30 };
const METHOD_NOT_FOUND = -32601;
const MAX_PAGES = 1000;
/** Some servers offer a tool only to a host that can do what it needs. */
const capabilities = { sampling: {}, elicitation: { form: {}, url: {} }, roots: {} };
const statelessMeta = (clientInfo: object) => ({
  [PROTOCOL_VERSION_KEY]: '2026-07-28',
  'io.modelcontextprotocol/clientInfo': clientInfo,
  'io.modelcontextprotocol/clientCapabilities': capabilities,
});

type Target = Program | { url: URL; headers: HeaderLine[] };

interface Link {
  send(message: string): Promise<unknown>;
  close(): Promise<unknown>;
}

export async function listTools(
  target: Target,
  { version, reporter }: { version: string; reporter: Reporter },
): Promise<Tool[]> {
  const clientInfo = { name: 'actect', version };
  let lastId = 0;
  let settle: (reply: JsonObject) => void = () => {};
  const fail = (reason: string) => settle({ error: { message: reason } });
  const link = await openLink(target, reporter, fail, async (message) => {
    const { id, method } = message.value;
    if (replyId(message) === lastId) settle(message.value);
    else if (method !== undefined && (typeof id === 'string' || typeof id === 'number')) {
      const refusal = { error: { code: METHOD_NOT_FOUND, message: 'this client only lists tools' } };
      await send({ id, ...(method === 'roots/list' ? { result: { roots: [] } } : refusal) });
    }
  });
  const send = (message: object): Promise<unknown> =>
    link.send(JSON.stringify({ jsonrpc: '2.0', ...message })).catch(() => {});
  const ask = (method: string, params: object) =>
    new Promise<JsonObject>((resolve) => {
      settle = resolve;
      void send({ id: ++lastId, method, params });
    });

  try {
    const greeting = await ask('initialize', { protocolVersion: '2025-11-25', capabilities, clientInfo });
    // Only a server that answered with a JSON-RPC code can be one that has dropped the handshake.
    if (!greeting.result && asObject(greeting.error).code === undefined) throw notListed(greeting);
    if (greeting.result) await send({ method: 'notifications/initialized' });
    const tools: Tool[] = [];
    let cursor: unknown;
    for (let page = 0; page < MAX_PAGES; page++) {
      const reply = await ask('tools/list', {
        cursor,
        _meta: greeting.result ? undefined : statelessMeta(clientInfo),
      });
      const { tools: listed, nextCursor } = asObject(reply.result);
      if (!Array.isArray(listed)) throw notListed(greeting.result ? reply : greeting);
      for (const tool of listed) tools.push(...readTool(asObject(tool)));
      if (!nextCursor) return tools;
      cursor = nextCursor;
    }
    throw new GatewayError('CLI_SERVER_FAILED', `the server's list of tools has over ${MAX_PAGES} pages`);
  } finally {
    await link.close();
  }
}

async function openLink(
  target: Target,
  reporter: Reporter,
  onFailure: (reason: string) => void,
  onMessage: (message: ServerMessage) => Promise<void>,
): Promise<Link> {
  if ('url' in target) {
    const silence = { seconds: LIMITS.callTimeout, reason: silenceReason(LIMITS.callTimeout, reporter) };
    return new RemoteServer({
      fetch: (init) => sendHttp(target.url, { ...init, silence }),
      headers: target.headers,
      reporter,
      maxMessageBytes: LIMITS.maxMessageBytes,
      onMessage,
    });
  }
  const server = await StdioServer.start(
    target,
    { ...LIMITS, reporter },
    {
      onMessage,
      onUnanswered: (_id, reason) => onFailure(reason),
    },
  );
  return {
    send: (message) => {
      void server.ended.then(onFailure);
      return server.send(message);
    },
    close: () => server.child.close(1),
  };
}

function readTool({ name, annotations, inputSchema }: JsonObject): Tool[] {
  if (typeof name !== 'string' || name === '') return [];
  return [
    { name, readOnly: asObject(annotations).readOnlyHint === true, inputSchema: asObject(inputSchema) },
  ];
}

function notListed({ error }: JsonObject): GatewayError {
  const { message = 'its reply has no list' } = asObject(error);
  return new GatewayError(
    'CLI_SERVER_FAILED',
    `the server did not list its tools: ${String(message).slice(0, 300)}`,
  );
}
