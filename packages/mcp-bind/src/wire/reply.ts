import { type JsonObject, type JsonValue, parseJson } from '@actect/core';
import { asObject, isJsonObject } from '@actect/core/internal';
import type { Refusal } from '@actect/guard';
import { treatmentOf } from '@actect/guard/internal';
import { LargeJson } from './large-json.js';
import { isRequestId, type RequestId } from './message.js';
import { REFUSAL_KEY } from './names.js';

/** A JSON-RPC message from a server, with its text, from which it is passed on. */
export interface ServerMessage {
  readonly text: string;
  readonly value: JsonObject;
  /** Whether `value` is all that the text says. If not, canonical JSON cannot stand for it. */
  readonly exact: boolean;
}

/** Deep enough for any real result, and shallow enough for the recursion of canonical JSON. */
const MAX_HASHED_DEPTH = 256;

/** A message longer than this is read in pieces of about this length. */
const PIECE_LENGTH = 128 * 1024;

/** Reads leniently, since a result must reach the caller even if it has no canonical form. */
export function parseServerMessage(text: string, pieceLength = PIECE_LENGTH): ServerMessage | undefined {
  let exact = true;
  const parse = (json: string): JsonValue => {
    try {
      if (exact) return parseJson(json, { maxDepth: MAX_HASHED_DEPTH });
    } catch {
      exact = false;
    }
    return JSON.parse(json);
  };
  try {
    const large = LargeJson.outline(text, pieceLength, MAX_HASHED_DEPTH);
    if (large && !large.check(parse)) exact = false;
    const value = large ? large.read() : parse(text);
    return isJsonObject(value) ? { text, value, exact } : undefined;
  } catch {
    return undefined;
  }
}

/** For a reply that the guard wrote itself. */
export function ownReply(text: string): ServerMessage {
  return parseServerMessage(text) as ServerMessage;
}

/** The id of the request that this message answers, if it is a reply. */
export function replyId({ value }: ServerMessage): RequestId | undefined {
  return (value.result !== undefined || value.error !== undefined) && isRequestId(value.id)
    ? value.id
    : undefined;
}

/** Causes may form a circle. */
const MAX_WRAPPINGS = 8;

/**
 * The guard's refusal in a tool's result, or in an error that an MCP client threw. The reason is in its text.
 * It also looks into the errors of agent frameworks, which hold either as their `result` or `cause`.
 *
 * @example
 * ```js
 * const refusal = refusalOf(await client.callTool({ name: 'refund', arguments: { amount: 200 } }));
 * if (refusal?.code === 'MCP_APPROVAL_PENDING') console.log(`Ask someone to approve ${refusal.approvalId}`);
 * ```
 */
export function refusalOf(resultOrError: unknown): Omit<Refusal, 'reason'> | undefined {
  let inner = resultOrError;
  for (let depth = 0; depth <= MAX_WRAPPINGS; depth++) {
    const refusal = ownRefusalOf(inner);
    if (refusal || !(inner instanceof Error)) return refusal;
    inner = (inner as { result?: unknown }).result ?? inner.cause;
  }
  return undefined;
}

function ownRefusalOf(resultOrError: unknown): Omit<Refusal, 'reason'> | undefined {
  const given = asObject(resultOrError as JsonObject);
  const { _meta, data } = errorInHttpBody(given) ?? given;
  const refusal = asObject(asObject(_meta ?? data)[REFUSAL_KEY]);
  return typeof refusal.code === 'string' ? (refusal as Omit<Refusal, 'reason'>) : undefined;
}

const SDK_1_HTTP_ERROR = /^Streamable HTTP error: Error POSTing to endpoint: (.*)/s;

/** Neither SDK parses the body of a failed response. SDK 2 keeps it in `data.text`, and SDK 1 in the message. */
function errorInHttpBody({ code, data, message }: JsonObject): JsonObject | undefined {
  // SDK 2's own errors have a string as their code, where one from a server has a number.
  const body =
    typeof code === 'string'
      ? asObject(data).text
      : typeof message === 'string' && SDK_1_HTTP_ERROR.exec(message)?.[1];
  return typeof body === 'string' ? asObject(parseServerMessage(body)?.value.error) : undefined;
}

const FORBIDDEN = -31403;
/** JSON-RPC's and MCP's own numbers, for single codes and for classes of codes. */
const RPC_CODES = new Map([
  ['JSON_SYNTAX', -32700],
  ['JSON_ENCODING', -32700],
  ['MCP_METHOD_UNKNOWN', -32601],
  ['MCP_HEADER_MISMATCH', -32020],
  ['message', -32600],
  ['failure', -32603],
  ['receipt', -32603],
]);

function rpcCode(code: string): number {
  return RPC_CODES.get(code) ?? RPC_CODES.get(treatmentOf(code).class) ?? FORBIDDEN;
}

export function errorReply(id: RequestId | null, { reason, ...refusal }: Refusal): string {
  const error = {
    code: rpcCode(refusal.code),
    message: `${reason} (${refusal.code})`,
    data: { [REFUSAL_KEY]: refusal },
  };
  return JSON.stringify({ jsonrpc: '2.0', id, error });
}

/** Hosts show a tool error to the model, which can then change course; a protocol error they may hide. */
export function toolErrorReply(
  id: RequestId,
  { reason, ...refusal }: Refusal,
  needsResultType: boolean,
): string {
  const result = {
    ...(needsResultType && { resultType: 'complete' }),
    content: [{ type: 'text', text: `The call did not run: ${reason} (${refusal.code})` }],
    isError: true,
    _meta: { [REFUSAL_KEY]: refusal },
  };
  return JSON.stringify({ jsonrpc: '2.0', id, result });
}
