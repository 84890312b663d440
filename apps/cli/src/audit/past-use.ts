// Keeps a ledger verifiable when a key is retired at a time that the ledger has already passed.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { systemClock } from '@actect/core/internal';
import { messageOf } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { closing, openLedgerStorage } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import { editTrust, readTrust } from '@actect/home/internal/trust';
import { note } from '../output.js';

/** The largest correction of a clock that an audit allows for, in seconds. */
const MAX_CLOCK_STEP = 300;

/**
 * Notes, for keys that have just been retired, how far the ledger's dates already reach. They are past the
 * retirement if a call came in the same second, or if the clock has been set back since. It runs after the
 * retirement is saved, which must hold even if the ledger cannot be read.
 */
export async function recordPastUse(home: Home, kids: readonly string[]): Promise<void> {
  const horizon = systemClock() + MAX_CLOCK_STEP;
  const { keyring } = await readTrust(home);
  const ends = kids
    .flatMap((kid) => keyring.resolve({ kid })?.notAfter ?? [])
    .filter((end) => end <= horizon);
  if (ends.length === 0) return;
  const usedUntil = await latestDate(home).catch((error) => {
    note(`the key is retired, but the ledger's dates could not be compared with that: ${messageOf(error)}`);
    return 0;
  });
  if (ends.every((end) => usedUntil < end)) return;
  await editTrust(home, async (draft) => {
    draft.keys = draft.keys.map((entry) => {
      const { key, notAfter = Number.POSITIVE_INFINITY } = entry;
      return kids.includes(key.kid) && notAfter <= usedUntil ? { ...entry, usedUntil } : entry;
    });
    draft.save();
  });
  if (usedUntil > horizon) {
    note(
      `the ledger holds an entry dated ${formatTime(usedUntil)}, which is ahead of this clock; an audit refuses what the key signed over ${MAX_CLOCK_STEP} s after its retirement`,
    );
  }
}

/** Inside a JSON string a quote is escaped, so the pattern finds only the member that dates an entry. */
function latestDate(home: Home): Promise<number> {
  return closing(openLedgerStorage(home, { create: false }), async (storage) => {
    let latest = 0;
    for await (const line of createInterface({ input: Readable.from(storage.readArchive()) }))
      latest = Math.max(latest, Number(/"time": ?(\d{1,11})[,}]/.exec(line)?.[1] ?? 0));
    return latest;
  });
}
