import { plural } from './caveats.js';
import type { Audit, Counts, SourceVerdict } from './result.js';

/** Every event of a bundle lies under its checkpoint. */
export const isFullySealed = ({ kind, sealed, events }: SourceVerdict) =>
  sealed !== undefined && (kind === 'bundle' || sealed.size >= events);

export function summarize(
  sources: readonly SourceVerdict[],
  counts: Counts,
): Pick<Audit, 'status' | 'summary'> {
  if (counts.errors > 0) {
    return { status: 'failed', summary: `The evidence does not hold: ${plural(counts.errors, 'error')}.` };
  }
  const unsealed = sources.filter((source) => !isFullySealed(source));
  const events = unsealed.reduce((sum, { events, sealed }) => sum + events - (sealed?.size ?? 0), 0);
  const gap = `no trusted checkpoint covers ${plural(events, 'event')}, so a change there could go unseen`;
  if (counts.unenforced > 0) {
    const summary = `No fault was found in the evidence, but observe mode let ${plural(counts.unenforced, 'call')} run against the mandate.`;
    return { status: 'unenforced', summary: unsealed.length > 0 ? `${summary} Also, ${gap}.` : summary };
  }
  if (unsealed.length > 0) return { status: 'unsealed', summary: `No fault was found, but ${gap}.` };
  const decided = counts.allowed + counts.refused + counts.pending > 0;
  const calls = decided
    ? 'No call ran outside its mandate, as far as could be checked.'
    : "It holds no guard's decision.";
  return { status: 'verified', summary: `The evidence is intact and sealed. ${calls}` };
}
