import { ActectError } from '@actect/core';

export type CliErrorCode =
  | 'CLI_USAGE'
  | 'CLI_FILE_UNREADABLE'
  | 'CLI_FILE_UNWRITABLE'
  | 'CLI_FILE_MALFORMED'
  | 'CLI_HOME_MISSING'
  | 'CLI_KEY_MISSING'
  | 'CLI_KEY_EXISTS'
  | 'CLI_SIGNER_FAILED'
  | 'CLI_NAME_UNKNOWN'
  | 'CLI_SERVER_UNSTARTABLE'
  | 'CLI_LISTEN_FAILED'
  | 'CLI_CONSOLE_LOCKED'
  | 'CLI_CONSOLE_FOREIGN'
  | 'CLI_HOME_BUSY'
  | 'CLI_NAME_TAKEN'
  | 'CLI_LOGIN_FAILED'
  | 'CLI_SERVER_FAILED';

/** Its message names the cause and, where there is one, the next step. */
export class CliError extends ActectError<CliErrorCode> {
  override readonly name = 'CliError';
}

export function usageError(message: string): CliError {
  return new CliError('CLI_USAGE', message);
}

/** The same error, under the same code, with what to do about it. */
export function withAdvice(error: unknown, advice: string): unknown {
  return error instanceof ActectError ? new ActectError(error.code, `${error.message}; ${advice}`) : error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** An error as a note shows it, with its cause and its code. */
export function describeError(error: unknown): string {
  return error instanceof ActectError ? `${withCause(error)} (${error.code})` : messageOf(error);
}

/** Some errors quote their cause already. */
function withCause({ message, cause }: Error): string {
  const reason = cause ? messageOf(cause) : '';
  return message.includes(reason) ? message : `${message}: ${reason}`;
}
