import { type JsonObject, parseJson } from '@actect/core';
import { encodeUtf8, isJsonObject, quote } from '@actect/core/internal';
import { McpBindError } from '@actect/guard';
import type { MessageLimits } from '@actect/guard/internal';
import { DEFAULT_MAX_MESSAGE_BYTES, malformed, tooLarge } from '@actect/guard/internal';
import { CALLER_KEY, CLIENT_CAPABILITIES_KEY, RELATED_TASK_KEY } from './names.js';

export { malformed, tooLarge };

export type RequestId = string | number;

/** One JSON-RPC message from a client. An answer replies to a question that the server asked. */
export type ClientMessage =
  | { kind: 'request'; id: RequestId; method: string; params: JsonObject; meta: JsonObject }
  | { kind: 'notification'; method: string; params: JsonObject; meta: JsonObject }
  | { kind: 'answer'; result: JsonObject | undefined };

/** The guard remembers ids after their calls have ended. */
const MAX_ID_LENGTH = 1024;

const CALL_MEMBERS = ['jsonrpc', 'id', 'method', 'params'];
const ANSWER_MEMBERS = ['jsonrpc', 'id', 'result', 'error'];

/** Reads one message so strictly that the server behind the guard cannot read it another way. */
export function parseMessage(body: Uint8Array | string, limits: MessageLimits = {}): ClientMessage {
  assertMessageSize(body, limits.maxMessageBytes);
  const value = parseJson(body, { maxDepth: limits.maxJsonDepth });
  if (Array.isArray(value))
    throw new McpBindError('MCP_MESSAGE_BATCH', 'send one JSON-RPC message, not a batch');
  if (!isJsonObject(value) || value.jsonrpc !== '2.0') throw malformed('the message is not JSON-RPC 2.0');

  const allowed = value.method === undefined ? ANSWER_MEMBERS : CALL_MEMBERS;
  const stranger = Object.keys(value).find((name) => !allowed.includes(name));
  if (stranger !== undefined) throw malformed(`the message has the unknown member ${quote(stranger)}`);
  return value.method === undefined ? readAnswer(value) : readCall(value);
}

export function assertMessageSize(body: Uint8Array | string, maxBytes = DEFAULT_MAX_MESSAGE_BYTES): void {
  // UTF-8 takes one to three bytes for each UTF-16 unit, so most text needs no encoding to be judged.
  const isUnsure = typeof body === 'string' && body.length <= maxBytes && body.length * 3 > maxBytes;
  if ((isUnsure ? encodeUtf8(body) : body).length > maxBytes) throw tooLarge(maxBytes);
}

export function isRequestId(value: unknown): value is RequestId {
  return typeof value === 'string' || Number.isSafeInteger(value);
}

function readCall({ id, method, params: given }: JsonObject): ClientMessage {
  // Many languages write null for a member that is not set.
  const params = given ?? {};
  if (typeof method !== 'string') throw malformed('"method" must be a string');
  if (!isJsonObject(params)) throw malformed('"params" must be an object');
  const meta = params._meta ?? {};
  if (!isJsonObject(meta)) throw malformed('"_meta" must be an object');
  assertUnambiguous(params);
  for (const name of Object.keys(meta)) assertSpelling(name, READ_IN_META);
  if (id === undefined) return { kind: 'notification', method, params, meta };
  if (!isRequestId(id)) throw malformed('"id" must be a string or an integer');
  if (String(id).length > MAX_ID_LENGTH) throw malformed(`"id" is over ${MAX_ID_LENGTH} characters`);
  return { kind: 'request', id, method, params, meta };
}

function readAnswer({ id, result, error }: JsonObject): ClientMessage {
  if (!isRequestId(id)) throw malformed('an answer needs the id of its question');
  if (isJsonObject(result) && error === undefined) return { kind: 'answer', result };
  if (isJsonObject(error) && result === undefined) return { kind: 'answer', result: undefined };
  throw malformed('a message needs a method, or one of a result and an error');
}

/** The name as Go's, .NET's and other forgiving JSON readers match it: without case, `_` or `-`. */
export function foldName(name: string): string {
  return name.toUpperCase().toLowerCase().replace(/[_-]/g, '');
}

const byFoldedName = (names: string[]) => new Map(names.map((name) => [foldName(name), name]));

const READ_IN_PARAMS = byFoldedName([
  ...['name', 'arguments', 'uri', '_meta', 'task', 'taskId', 'requestId', 'capabilities', 'notifications'],
  ...['requestState', 'inputResponses'],
]);

/** The rest of `_meta` is the host's own, and no decision rests on it, neither the guard's nor a tool's. */
const READ_IN_META = byFoldedName([CALLER_KEY, CLIENT_CAPABILITIES_KEY, RELATED_TASK_KEY]);

/** Refuses `Name` beside `name`, and `Arguments` alone, which the guard would skip and a server may read. */
export function assertUnambiguous(object: JsonObject): void {
  const names = Object.keys(object);
  const own = byFoldedName(names);
  for (const name of names) {
    assertSpelling(name, READ_IN_PARAMS);
    assertSpelling(name, own);
  }
}

function assertSpelling(name: string, spellings: ReadonlyMap<string, string>): void {
  if ((spellings.get(foldName(name)) ?? name) !== name)
    throw new McpBindError('MCP_MESSAGE_AMBIGUOUS', `a server could take ${quote(name)} for another member`);
}

export function cancellation(requestId: RequestId): string {
  return JSON.stringify({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });
}
