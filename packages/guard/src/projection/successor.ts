// After damage or a restore, a new log under a new origin continues the old one.
import type { JEPEvent, NewEvent } from '@actect/jep-ledger';
import type { EntryEvidence } from '../evidence/format.js';
import { readEvidence } from '../evidence/read.js';
import { eventsOfEntry } from '../evidence/recorder.js';
import { SECONDS_KEPT_PAST_THEIR_END } from '../state/mandate-rows.js';
import { decodeHeld, leafOf } from '../tokens/identity.js';
import { Authority } from './authority.js';
import { KEEPER } from './followed-ledger.js';
import { stateEntries } from './state-entries.js';

export interface Salvage {
  readonly authority: Authority;
  /** The lines that could not be read, and may have held a revocation or a charge. */
  readonly unreadable: number;
}

/** Reads what it can of a ledger's lines. Neither hashes nor links are checked, since all that is found only forbids. */
export async function salvage(lines: AsyncIterable<string>, now: number): Promise<Salvage> {
  // Nobody reads the old log again, so what is left out here is gone for good.
  const authority = new Authority(now, SECONDS_KEPT_PAST_THEIR_END);
  let unreadable = 0;
  for await (const line of lines) {
    try {
      if (line.trim() !== '') authority.add(readEvidence(JSON.parse(line.trim()) as JEPEvent));
    } catch {
      unreadable++;
    }
  }
  return { authority, unreadable };
}

/** The successor's first events. The last of them asks whoever opens the store next to rebuild it. */
export function openingEvents(
  predecessor: { log: string; bytes: number; digest: string },
  { mandates, ects, marks, pause, known }: Authority,
  now: number,
): NewEvent[] {
  return [
    { kind: 'recovery', ...predecessor } as const,
    ...[...known.values()].map(({ tokens }) => ({
      kind: 'mandate' as const,
      chain: tokens,
      granted: true as const,
    })),
    ...stateEntries(
      [...mandates].filter(([, row]) => row.revoked || row.calls || row.totals || row.until >= now),
      { marks: [...marks.values()].flat(), pause },
      ects,
    ),
    { kind: 'rebuild', store: crypto.randomUUID(), cause: 'recovered' } as const,
  ].flatMap((entry) => eventsOfEntry(actorOf(entry), entry, now));
}

export const actorOf = (entry: EntryEvidence) =>
  entry.kind === 'mandate' ? decodeHeld(leafOf(entry.chain)).claims.iss : KEEPER;
