import { ActectError } from '@actect/core';
import type { CliErrorCode } from '@actect/home/internal/errors';

export const EXIT = { success: 0, refused: 1, usage: 2 } as const;

const EXIT_CODES: Record<CliErrorCode, number> = {
  CLI_USAGE: EXIT.usage,
  CLI_FILE_UNREADABLE: EXIT.usage,
  CLI_FILE_UNWRITABLE: EXIT.usage,
  CLI_FILE_MALFORMED: EXIT.usage,
  CLI_HOME_MISSING: EXIT.usage,
  CLI_KEY_MISSING: EXIT.usage,
  CLI_KEY_EXISTS: EXIT.usage,
  CLI_NAME_UNKNOWN: EXIT.usage,
  CLI_SERVER_UNSTARTABLE: EXIT.usage,
  CLI_LISTEN_FAILED: EXIT.usage,
  CLI_CONSOLE_LOCKED: EXIT.refused,
  CLI_CONSOLE_FOREIGN: EXIT.refused,
  CLI_SIGNER_FAILED: EXIT.refused,
  CLI_HOME_BUSY: EXIT.refused,
  CLI_NAME_TAKEN: EXIT.refused,
  CLI_LOGIN_FAILED: EXIT.refused,
  CLI_SERVER_FAILED: EXIT.refused,
};

/** A library's error is a refusal, unless it says that the input or the setup could not be used at all. */
const UNUSABLE_INPUT = /^(STORE_|LEDGER_STORAGE_|AUDIT_SOURCE_UNREADABLE$|ACT_(CLAIM|CONSTRAINT)_)|_OPTIONS$/;

export function exitCodeOf(error: unknown): number {
  if (error instanceof ActectError && error.code in EXIT_CODES) return EXIT_CODES[error.code as CliErrorCode];
  return error instanceof ActectError && !UNUSABLE_INPUT.test(error.code) ? EXIT.refused : EXIT.usage;
}
