// The messages of a held call: the two requests that a signer sends the guard itself, and progress for the client.
import type { JsonObject } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import type { Call } from './call.js';
import { type ClientMessage, isRequestId, malformed, type RequestId } from './message.js';

export const WAIT = 'actect/wait';
export const WITHDRAW = 'actect/withdraw';
export type HoldMethod = typeof WAIT | typeof WITHDRAW;

export function isHoldMethod(method: string | undefined): method is HoldMethod {
  return method === WAIT || method === WITHDRAW;
}

/** No mandate grants these actions, and none needs to: they reach no server. */
export function holdCallOf(message: ClientMessage | undefined): Call {
  if (message?.kind !== 'request' || !isHoldMethod(message.method))
    throw malformed('a wait or a withdrawal must be a request');
  return { action: message.method.replace('/', '.'), arguments: message.params, inputActions: [] };
}

export function holdRequest(method: HoldMethod, approvalId: string, call: Call, seconds?: number): string {
  const params = { approvalId, action: call.action, arguments: call.arguments, seconds };
  return JSON.stringify({ jsonrpc: '2.0', id: 0, method, params });
}

export function readHoldParams({ approvalId, action, arguments: args, seconds = 0 }: JsonObject) {
  if (typeof approvalId !== 'string' || typeof action !== 'string' || !isJsonObject(args))
    throw malformed('"approvalId", "action" and "arguments" must name the call that waits');
  if (typeof seconds !== 'number' || seconds < 0) throw malformed('"seconds" must be a number, zero or more');
  return { approvalId, action, arguments: args, seconds };
}

export function cancelledIdIn(message: ClientMessage | undefined): RequestId | undefined {
  const isCancellation = message?.kind === 'notification' && message.method === 'notifications/cancelled';
  const id = isCancellation ? message.params.requestId : undefined;
  return isRequestId(id) ? id : undefined;
}

/** The notification that a request is still held, if the request asked for progress. */
export function heldProgress(
  { progressToken }: JsonObject,
  count: number,
  approvalId: string,
): string | undefined {
  if (typeof progressToken !== 'string' && typeof progressToken !== 'number') return undefined;
  // MCP requires progress to rise, and the tool's own follows ours under the same token. So ours stays near zero.
  const params = { progressToken, progress: count / 1e6, message: `Waiting for approval ${approvalId}` };
  return JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params });
}
