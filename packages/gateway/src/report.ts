// How the relays speak to whoever runs them. They print nothing themselves.
import { getSystemErrorMap } from 'node:util';
import { ActectError } from '@actect/core';
import { McpBindError } from '@actect/mcp-bind';

export interface Reporter {
  note(message: string): void;
  noteError(error: unknown): void;
  /** What the operator calls a setting, such as `callTimeout`, so that a message can point to it. */
  nameOf(setting: string): string;
  formatDuration(seconds: number): string;
}

/** The command has released these codes, so they keep its prefix. */
export class GatewayError extends ActectError<
  'CLI_SERVER_UNSTARTABLE' | 'CLI_SERVER_FAILED' | 'CLI_LISTEN_FAILED' | 'CLI_LOGIN_FAILED'
> {
  override readonly name = 'GatewayError';
}

/** The system's words for a failure, such as "connection refused". */
export function systemReason(error: unknown): string {
  const { errno = 0, code, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno)?.[1] ?? code ?? message;
}

export function upstreamFailed(reason: string): McpBindError {
  return new McpBindError('MCP_UPSTREAM_FAILED', reason);
}

export function loginRequired(reason: string): McpBindError {
  return new McpBindError('MCP_LOGIN_REQUIRED', reason);
}

export function silenceReason(seconds: number, { formatDuration, nameOf }: Reporter): string {
  return `the server gave no reply or progress for ${formatDuration(seconds)} (see ${nameOf('callTimeout')})`;
}
