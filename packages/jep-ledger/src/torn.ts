import { encodeUtf8, equalBytes } from '@actect/core/internal';
import { asLedgerError } from './errors.js';
import { parseJEPJson } from './json/parse.js';
import { lineText } from './lines.js';

const LINE_START = '{"actor": "';

/**
 * Whether a last line without an ending is what an interrupted write leaves: the start of an event
 * that is not yet JSON, or the zeros of a file that grew before its data reached the disk. Anything
 * else is judged as a whole line, so an edit cannot pass as a tear, and a foreign file is never cut.
 */
export function isTorn(bytes: Uint8Array): boolean {
  const zero = bytes.indexOf(0);
  const start = bytes.subarray(0, Math.min(LINE_START.length, zero === -1 ? bytes.length : zero));
  if (!equalBytes(start, encodeUtf8(LINE_START.slice(0, start.length)))) return false;
  try {
    parseJEPJson(lineText(bytes), { compatible: true });
    return false;
  } catch (error) {
    return asLedgerError(error).code === 'LEDGER_INVALID_RECORD';
  }
}
