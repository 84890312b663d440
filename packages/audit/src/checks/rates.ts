// Whether calls kept a rate. An honest guard counts by its own clock, so a correction of that clock must be told
// apart from calls that really came too fast.
import type { Rate } from '@actect/act';
import { describeStepBack, isWrittenBefore, maxLead } from '../clock.js';
import { type Context, type Decision, obtain } from '../context.js';
import { MAX_CLOCK_STEP } from '../time-limits.js';

/** The dates of all the calls that one counter paid for. */
export class Timeline {
  /** The latest time that each call's store had seen by then, if not the call's own. A store forgets the calls that lapsed before it. */
  readonly #reached = new Map<Decision, number>();
  /** Numbers the stretches of calls between one correction of the clock and the next. The first has no number. */
  readonly #stretch = new Map<Decision, number>();
  /** For a call that is dated too far back for a correction: the earlier call with the later date. */
  readonly #datedBehind = new Map<Decision, Decision>();
  readonly #context: Context;

  constructor(context: Context, inStoreOrder: readonly Decision[]) {
    this.#context = context;
    const reachedBy = new Map<string, number>();
    let stretch = 0;
    let peak: Decision | undefined;
    for (const call of inStoreOrder) {
      const reached = Math.max(reachedBy.get(call.store) ?? 0, call.time);
      reachedBy.set(call.store, reached);
      if (reached !== call.time) this.#reached.set(call, reached);

      const lead = (peak?.time ?? 0) - call.time;
      // A store's order could be invented, so within one ledger the lines must agree with it.
      if (peak && lead > context.settings.clockTolerance && !isWrittenBefore(call, peak)) {
        if (lead > maxLead(context)) this.#datedBehind.set(call, peak);
        else [stretch, peak] = [stretch + 1, call];
      }
      if (!peak || lead <= 0) peak = call;
      if (stretch > 0) this.#stretch.set(call, stretch);
    }
  }

  /** Those of some of the calls, given in their stores' order, that found no room. */
  overruns(ordered: readonly Decision[], rate: Rate): Decision[] {
    // An honest store may admit calls a little out of the order of their times, so the exact window holds only
    // in its order. That order could be invented, so a shorter window must hold by time too: shorter by the
    // tolerance between two corrections of the clock, and by a whole correction across them.
    const seconds = rate.seconds - this.#context.settings.clockTolerance;
    const byTime = ordered.toSorted((a, b) => a.time - b.time);
    const stretches = new Map<number | undefined, Decision[]>();
    for (const call of byTime) obtain(stretches, this.#stretch.get(call), () => []).push(call);
    return [
      ...overRate(ordered, rate, (call) => this.#reached.get(call) ?? call.time),
      ...[...stretches.values()].flatMap((calls) => [...overRate(calls, { ...rate, seconds })]),
      ...overRate(byTime, { ...rate, seconds: seconds - MAX_CLOCK_STEP }),
    ];
  }

  /** What to add to a finding, if a clock that was far out could be its cause. */
  doubtOfClock(call: Decision): string {
    const peak = this.#datedBehind.get(call);
    return peak ? `; ${describeStepBack(this.#context, peak, call)}` : '';
  }
}

/** The mandate's own window, not the guard's rounded one: that is stricter, and depends on calls not seen here. */
function* overRate(
  calls: readonly Decision[],
  { calls: limit, seconds }: Rate,
  nowAt = (call: Decision) => call.time,
): Generator<Decision> {
  let oldest = 0;
  for (const [index, call] of calls.entries()) {
    while (oldest < index && (calls[oldest] as Decision).time + seconds <= nowAt(call)) oldest++;
    if (index - oldest >= limit) yield call;
  }
}
