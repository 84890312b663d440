// Which verdicts exit with 0. A script sees only that, so evidence from someone else must be wholly verified.
import type { Audit, SourceVerdict } from '@actect/audit';

export interface Allowances {
  readonly allowUnsealed?: boolean;
  readonly allowUnenforced?: boolean;
  readonly strict?: boolean;
}

/**
 * Why an audit without errors is still no success. The home's own ledger may have a tail, since its next writer
 * seals whatever it finds there, and may show observe mode, which its operator chose.
 */
export function shortfallsOf(
  { sources, counts }: Audit,
  options: Allowances,
  isOwnLedger: boolean,
): string[] {
  const isLenient = isOwnLedger && !options.strict;
  // No guard writes a call without tokens, and it is the one kind that anybody can make up.
  const isGuardsTail = isLenient && counts.plainCalls === 0 && sources.every(({ sealed }) => sealed);
  const shortfalls: string[] = [];
  if (!sources.every(isVouchedFor) && !options.allowUnsealed && !isGuardsTail) {
    shortfalls.push(
      'unsealed events could be forged; have the operator run "actect checkpoint", or accept them with --allow-unsealed',
    );
  }
  if (counts.unenforced > 0 && !options.allowUnenforced && !isLenient) {
    shortfalls.push(
      'calls ran against their mandates; if observe mode was agreed, accept them with --allow-unenforced',
    );
  }
  return shortfalls;
}

/** A receipt holds the hash of an event, and so vouches for the chain up to it as a checkpoint does. */
function isVouchedFor({ kind, events, sealed, complete }: SourceVerdict): boolean {
  if (complete.status === 'complete' && complete.size >= events) return true;
  return sealed !== undefined && (kind === 'bundle' || sealed.size >= events);
}
