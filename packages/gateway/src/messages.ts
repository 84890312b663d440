// What the relays need to know of MCP's messages.

import type { JsonObject, JsonValue } from '@actect/core';
import {
  asObject,
  errorReply,
  isRequestId,
  PROTOCOL_VERSION_KEY,
  type RequestId,
} from '@actect/mcp-bind/internal';
import type { Reporter } from './report.js';
import type { OversizedLine } from './stdio/lines.js';

export const SESSION_FIELD = 'mcp-session-id';

/** The revision that a request names for itself. From 2026-07-28 on each does, and there are no sessions. */
export function ownRevision({ params }: JsonObject): string | undefined {
  const revision = asObject(asObject(params)._meta)[PROTOCOL_VERSION_KEY];
  return typeof revision === 'string' ? revision : undefined;
}

export function isJsonRpc({ jsonrpc, method, result, error }: JsonObject): boolean {
  return jsonrpc === '2.0' && [method, result, error].some((member) => member !== undefined);
}

export function requestId({ id, method }: JsonObject): RequestId | undefined {
  return method !== undefined && isRequestId(id) ? id : undefined;
}

export function cancelledId({ method, params }: JsonObject): RequestId | undefined {
  const { requestId } = asObject(params);
  return method === 'notifications/cancelled' && isRequestId(requestId) ? requestId : undefined;
}

/** Whether a request rightly goes unanswered for any length of time. */
export function isOpenEnded(method: JsonValue | undefined): boolean {
  return method === 'subscriptions/listen' || method === 'tasks/result';
}

export function oversizedReply({ id }: OversizedLine, maxBytes: number, { nameOf }: Reporter): string {
  const reason = `the message is over ${maxBytes} bytes (see ${nameOf('maxMessageBytes')})`;
  return errorReply(id ?? null, { code: 'MCP_MESSAGE_TOO_LARGE', reason });
}
