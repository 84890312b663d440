import { MAX_CLOCK_TOLERANCE } from '../limits.js';

/** Counts things that lapse, as `[lapsesAt, count]` in rising order of time. */
export type Tally = [number, number][];

/** A window is cut into at most this many slots, so a tally stays small whatever its rate. */
const SLOTS = 60;

export function countLive(tally: Tally, now: number): number {
  let total = 0;
  for (const [lapsesAt, count] of tally) if (lapsesAt > now) total += count;
  return total;
}

/**
 * Counts one more for `seconds` from `now`. Times round up, so no window of that length ever holds
 * more than the limit, and a caller may wait a sixtieth of it, or a second, longer than needed.
 */
export function addToTally(tally: Tally, now: number, seconds: number): Tally {
  const width = Math.ceil(seconds / SLOTS);
  // A delegate chooses `seconds`, and a row must stay fit for a ledger.
  const lapsesAt = Math.min(
    Math.ceil((Math.floor(now) + 1 + seconds) / width) * width,
    Number.MAX_SAFE_INTEGER,
  );
  // What a clock far ahead has counted must not hold up everything that follows its correction.
  const isFarAhead = (time: number) => time > lapsesAt + MAX_CLOCK_TOLERANCE;
  const live = tally.filter(([time]) => time > now && !isFarAhead(time));
  const last = live.at(-1);
  // Another replica's clock may be a little ahead, and the order must hold.
  if (last && last[0] >= lapsesAt) live[live.length - 1] = [last[0], last[1] + 1];
  else live.push([lapsesAt, 1]);
  return live.concat(tally.filter(([time]) => isFarAhead(time)));
}

export function secondsUntilRoom(tally: Tally, now: number): number {
  return Math.ceil((tally.find(([lapsesAt]) => lapsesAt > now)?.[0] ?? now) - now);
}
