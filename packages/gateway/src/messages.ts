// What the relays need to know of MCP's messages.
import type { JsonObject, JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { isRequestId, PROTOCOL_VERSION_KEY, type RequestId } from '@actect/mcp-bind/internal';

export const SESSION_FIELD = 'mcp-session-id';
export const SUBSCRIPTION_KEY = 'io.modelcontextprotocol/subscriptionId';
export const INITIALIZED = 'notifications/initialized';
export const RPC_ERRORS = {
  methodNotFound: -32601,
  headerMismatch: -32020,
  capabilityMissing: -32021,
  revisionUnsupported: -32022,
};

export function notification(method: string, params?: object): string {
  return JSON.stringify({ jsonrpc: '2.0', method, params });
}

/** For a request whose reply the host never sees. None of the host's own can have this id. */
export function ownId(): string {
  return `actect-${crypto.randomUUID()}`;
}

export function metaOf(paramsOrResult: JsonValue | undefined): JsonObject {
  return asObject(asObject(paramsOrResult)._meta);
}

/** The revision that a request names for itself. From 2026-07-28 on each does, and there are no sessions. */
export function ownRevision({ params }: JsonObject): string | undefined {
  const revision = metaOf(params)[PROTOCOL_VERSION_KEY];
  return typeof revision === 'string' ? revision : undefined;
}

export function isInSession(request: JsonObject): boolean {
  return request.method !== 'initialize' && ownRevision(request) === undefined;
}

export function isJsonRpc({ jsonrpc, method, result, error }: JsonObject): boolean {
  return jsonrpc === '2.0' && [method, result, error].some((member) => member !== undefined);
}

export function requestId({ id, method }: JsonObject): RequestId | undefined {
  return method !== undefined && isRequestId(id) ? id : undefined;
}

/** A question is a request from the server that a person or a model must answer, which may take any time. */
export function questionId(message: JsonObject): RequestId | undefined {
  return message.method === 'ping' ? undefined : requestId(message);
}

export function cancelledId({ method, params }: JsonObject): RequestId | undefined {
  const { requestId } = asObject(params);
  return method === 'notifications/cancelled' && isRequestId(requestId) ? requestId : undefined;
}

/** Whether a request rightly goes unanswered for any length of time. */
export function isOpenEnded(method: JsonValue | undefined): boolean {
  return method === 'subscriptions/listen' || method === 'tasks/result';
}
