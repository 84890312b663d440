import { McpBindError } from '@actect/mcp-bind';
import {
  asObject,
  EventSplitter,
  isEventStream,
  parseServerMessage,
  readText,
  type ServerMessage,
  setJson,
  sourceOf,
} from '@actect/mcp-bind/internal';
import { isJsonRpc } from '../messages.js';
import type { Reporter } from '../report.js';

/** How far an event stream has been read, for taking it up again. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

/** The JSON-RPC messages of a successful response, be it JSON or an event stream. */
export async function* messagesIn(
  response: Response,
  maxBytes: number,
  position: StreamPosition,
): AsyncGenerator<ServerMessage> {
  const source = sourceOf(response.body);
  try {
    if (!isEventStream(response.headers.get('content-type'))) {
      yield* parse(await readText(source, maxBytes));
      return;
    }
    const splitter = new EventSplitter(maxBytes);
    for (let chunk = await source.read(); chunk; chunk = await source.read()) {
      for (const { otherLines, data } of splitter.push(chunk)) {
        const fieldOf = (name: string) =>
          otherLines
            .findLast((line) => line.startsWith(`${name}:`))
            ?.slice(name.length + 1)
            .trim();
        position.lastEventId = fieldOf('id') ?? position.lastEventId;
        position.retryMs = Number(fieldOf('retry')) || position.retryMs;
        if (data && (fieldOf('event') || 'message') === 'message') yield* parse(data);
      }
    }
  } finally {
    source.cancel();
  }
}

const MAX_ERROR_BYTES = 64 * 1024;

const adviceOn = ({ nameOf }: Reporter) =>
  new Map([
    [401, `it wants credentials of its own, which ${nameOf('header')} can carry`],
    [
      403,
      "check that it trusts the mandate's issuer and the agent's key, and that the mandate names it; its own log says which check failed",
    ],
    [404, "check the URL's path"],
    [431, 'the chain of mandates is too long for it, or for a proxy in front of it'],
  ]);

/** The JSON-RPC error in a response that failed, under the request's id. It throws if there is none. */
export async function errorIn(response: Response, id: unknown, reporter: Reporter): Promise<ServerMessage> {
  const text = await readText(sourceOf(response.body), MAX_ERROR_BYTES).catch(() => '');
  const [message] = parse(text);
  const { status } = response;
  const advice = adviceOn(reporter).get(status);
  if (!message?.value.error) {
    throw new McpBindError(
      'MCP_UPSTREAM_FAILED',
      `the server answered with HTTP ${status}${advice ? `; ${advice}` : ''}`,
    );
  }
  if (message.value.id === id) return message;
  const advised =
    advice && status === 403
      ? setJson(text, ['error', 'message'], `${asObject(message.value.error).message}; ${advice}`)
      : text;
  return parseServerMessage(setJson(advised, ['id'], id ?? null)) as ServerMessage;
}

function parse(text: string): ServerMessage[] {
  const message = parseServerMessage(text);
  return message && isJsonRpc(message.value) ? [message] : [];
}
