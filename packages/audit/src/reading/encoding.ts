import { printable } from '@actect/core';
import { AuditError } from '../errors.js';
import type { Source } from '../source.js';

/** How ASCII in UTF-16 reads as UTF-8: perhaps two bytes of a byte order mark, then a zero in every other byte. */
const UTF16_START = /^\uFFFD{0,2}\0?(?:[^\0]\0){4}/;

/** A file that an editor or a shell has saved as UTF-16 is not evidence of tampering, and must not get that verdict. */
export function assertNotUtf16(start: string, name: string, part = ''): void {
  if (!UTF16_START.test(start)) return;
  throw new AuditError(
    'AUDIT_SOURCE_UNREADABLE',
    `cannot read ${part}${printable(name)}: the file is UTF-16 text; save it as UTF-8, or copy the original byte for byte`,
  );
}

export async function checkpointsOf(source: Source): Promise<string> {
  const checkpoints = (await source.readCheckpoints?.()) ?? '';
  assertNotUtf16(checkpoints, source.name, 'the checkpoints of ');
  return checkpoints;
}
