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
  const lapsesAt = Math.ceil((Math.floor(now) + 1 + seconds) / width) * width;
  const live = tally.filter(([time]) => time > now);
  const last = live.at(-1);
  // Another replica's clock may be ahead, and the order must hold.
  if (last && last[0] >= lapsesAt) return [...live.slice(0, -1), [last[0], last[1] + 1]];
  return [...live, [lapsesAt, 1]];
}

export function secondsUntilRoom(tally: Tally, now: number): number {
  return Math.ceil((tally.find(([lapsesAt]) => lapsesAt > now)?.[0] ?? now) - now);
}
