import { usageError } from '@actect/home/internal/errors';
import type { HeaderLine } from '../values.js';

export interface ServerLimits {
  readonly maxMessageBytes: number;
  /** Seconds for which a request may go without a reply or progress. */
  readonly callTimeout: number;
  /** Seconds for which it may do so after the server has printed junk. */
  readonly junkTimeout?: number;
}

export interface ServerFlags {
  readonly upstream?: URL;
  readonly header?: HeaderLine[];
}

export function assertOneServer({ upstream }: ServerFlags, command: readonly string[]): void {
  if ((upstream === undefined) === (command.length === 0)) {
    throw usageError('name the server in one way: by --upstream URL, or by its command after "--"');
  }
}
