// Clocks get corrected, so two times in honest evidence can be out of order. This file says how far an audit
// allows for that, and words what it finds.
import { decodeEct } from '@actect/ect';
import type { Context, Decision, Entry } from './context.js';
import { asRefusal } from './errors.js';
import type { SourceLine } from './source-line.js';
import { MAX_CLOCK_STEP } from './time-limits.js';

/** How far one time may lie ahead of a later one: a correction, and the usual difference between two clocks. */
export const maxLead = ({ settings }: Context) => MAX_CLOCK_STEP + settings.clockTolerance;

/** Words the fact that `later` came after `earlier`, and yet is dated before it. */
export function describeStepBack(
  context: Context,
  earlier: Entry,
  later: Entry,
  from: SourceLine = later,
): string {
  const seconds = earlier.time - later.time;
  const [first, second] = [context.where(earlier, from), context.where(later, from)];
  return `the time goes back by ${seconds} s from ${first} to ${second}: a clock was set back, or the later one is backdated`;
}

/** Gives one notice for an entry, however many checks see that its clock was corrected. */
export function noteClockStep({ notes, clockSteps }: Context, place: SourceLine, message: string): void {
  const key = `${place.source} ${place.line}`;
  if (!clockSteps.has(key)) notes.notice('AUDIT_TIME_REVERSED', place, message);
  clockSteps.add(key);
}

/**
 * Whether a corrected clock explains why a call is dated after the revocation or denial that forbids it. Either
 * the call was written first, or its own end is dated no later than that entry.
 */
export function isMisdated(context: Context, call: Decision, ban: Entry): boolean {
  if (call.time - ban.time > maxLead(context)) return false;
  const endedAt = call.closing?.time ?? call.time;
  return isWrittenBefore(call, ban) || endedAt <= ban.time + context.settings.clockTolerance;
}

export const isWrittenBefore = (one: SourceLine, other: SourceLine) =>
  one.source === other.source && one.line < other.line;

const NOT_FRESH = ['ECT_EXPIRED', 'ECT_TOO_OLD', 'ECT_ISSUED_IN_FUTURE'];

/**
 * Verifies an ECT or a receipt in an agent's own ledger. The agent reads its clock once for the token and again for
 * the entry, so a correction between the two leaves a good token outside its short life.
 */
export async function verifyKeptToken<Verified>(
  context: Context,
  token: string,
  entry: Entry,
  verify: (now: number, clockTolerance: number) => Promise<Verified>,
): Promise<Verified> {
  try {
    return await verify(entry.time, context.settings.clockTolerance);
  } catch (error) {
    if (!NOT_FRESH.includes(asRefusal(error).code)) throw error;
    const { iat, exp } = decodeEct(token).claims;
    if (iat - entry.time > maxLead(context) || entry.time - exp >= MAX_CLOCK_STEP) throw error;
    // A fast clock can date a token after its key's retirement, so the key is judged by the earlier of the two.
    const verified = await verify(Math.min(iat, entry.time), maxLead(context));
    const message = `the entry and its token are dated ${Math.abs(entry.time - iat)} s apart: a clock was corrected between the two`;
    noteClockStep(context, entry, message);
    return verified;
  }
}
