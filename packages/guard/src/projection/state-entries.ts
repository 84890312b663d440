import type { EntryEvidence } from '../evidence/format.js';
import type { StoredRestrictions } from '../state/restrictions.js';
import type { MandateRow } from '../state/rows.js';
import { inPortions } from './portions.js';

/** Keeps a line of the ledger well below its limit, also once its text is escaped. */
const MAX_ENTRY_LENGTH = 128 * 1024;

const lengthOf = (item: unknown) => JSON.stringify(item).length;

/** Only its rates can make a row too long for an entry. They soon lapse, so they give way to the rest. */
function* fitted(mandates: Iterable<[string, MandateRow]>): Generator<[string, MandateRow]> {
  for (const [identity, row] of mandates)
    yield [identity, lengthOf(row) > MAX_ENTRY_LENGTH ? { ...row, rates: undefined } : row];
}

/** The entries that put these rows in a ledger. */
export function* stateEntries(
  mandates: Iterable<[string, MandateRow]>,
  { marks, pause }: StoredRestrictions,
  ects: Iterable<[string, number]> = [],
): Generator<EntryEvidence> {
  if (pause) yield { kind: 'state', pause };
  for (const rows of inPortions(marks, MAX_ENTRY_LENGTH, lengthOf)) yield { kind: 'state', marks: rows };
  for (const rows of inPortions(fitted(mandates), MAX_ENTRY_LENGTH, lengthOf))
    yield { kind: 'state', mandates: Object.fromEntries(rows) };
  for (const rows of inPortions(ects, MAX_ENTRY_LENGTH, lengthOf))
    yield { kind: 'state', ects: Object.fromEntries(rows) };
}
