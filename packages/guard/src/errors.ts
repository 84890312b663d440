import { ActectError } from '@actect/core';
import type { McpBindErrorCode } from './refusals.js';

/** The error of a guard, a signer or an overseer, whatever the protocol. */
export class McpBindError extends ActectError<McpBindErrorCode> {
  override readonly name = 'McpBindError';
}

/** Calls a user's hook. If that fails too there is nobody left to tell, and the call must still be ended. */
export function tell<News>(hook: ((news: News) => unknown) | undefined, news: News): void {
  (async () => hook?.(news))().catch(() => {});
}

export function tooLarge(maxBytes: number): McpBindError {
  return new McpBindError('MCP_MESSAGE_TOO_LARGE', `the message is over ${maxBytes} bytes`);
}

export function malformed(detail: string): McpBindError {
  return new McpBindError('MCP_MESSAGE_MALFORMED', detail);
}
