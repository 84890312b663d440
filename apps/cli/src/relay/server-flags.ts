import { usageError } from '@actect/home/internal/errors';
import type { HeaderSettings } from '@actect/home/internal/remote/headers';
import { reporter } from './reporter.js';

export interface ServerLimits {
  readonly maxMessageBytes: number;
  /** Seconds for which a request may go without a reply or progress. */
  readonly callTimeout: number;
  /** Seconds for which it may do so after the server has printed junk. */
  readonly junkTimeout?: number;
}

export interface ServerFlags extends HeaderSettings {
  readonly upstream?: URL;
}

export function assertOneServer(flags: ServerFlags, command: readonly string[]): void {
  if ((flags.upstream === undefined) === (command.length === 0)) {
    throw usageError('name the server in one way: by --upstream URL, or by its command after "--"');
  }
  const given = (['header', 'headerFile', 'headerCommand'] as const).find(
    (name) => flags[name] !== undefined,
  );
  if (given && !flags.upstream) throw usageError(`${reporter.nameOf(given)} is for --upstream`);
}
