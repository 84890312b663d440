// How far each witness is behind the ledger. It asks none of them.
import { quote } from '@actect/core/internal';
import type { Home } from '../home.js';
import { hasState } from '../state.js';
import { closing, openLedgerStorage } from '../storage.js';
import { formatTime } from '../text.js';
import { readWitnessPolicy } from '../witnesses/policy.js';
import { keyOf, readRecord, standingsIn } from '../witnesses/record.js';
import { describeFailure, latestSeal, remedyFor } from '../witnesses/rounds.js';
import type { Problem } from './problem.js';

export interface WitnessStatus {
  readonly name: string;
  /** How many of the ledger's sealed events it has not cosigned. */
  readonly lag: number;
  /** How many events its latest cosignature covers, and when it made that. Absent if it has made none. */
  readonly size?: number;
  readonly time?: number;
}

export async function witnessStatus(
  home: Home,
): Promise<{ witnesses: WitnessStatus[]; problems: Problem[] }> {
  const policy = await readWitnessPolicy(home.witnessesPath).catch((error: Error) => error);
  if (policy instanceof Error) {
    const remedy = 'no checkpoint goes to a witness until the file is mended';
    return {
      witnesses: [],
      problems: [{ code: 'witness_policy_unusable', message: policy.message, remedy }],
    };
  }
  const stored = await readRecord(home);
  const seal = hasState(home)
    ? await closing(openLedgerStorage(home, { create: false, readOnly: true }), latestSeal)
    : undefined;
  const standings = standingsIn(stored, seal?.checkpoint.origin);
  const problems: Problem[] = [];
  const witnesses = policy.witnesses.map((witness) => {
    const { cosigned, failure } = standings[keyOf(witness)] ?? {};
    if (witness.url === undefined) {
      const message = `the witness ${quote(witness.name)} has no URL, so it is sent no checkpoint`;
      problems.push({
        code: 'witness_unavailable',
        message,
        remedy: `add it to its line in ${home.witnessesPath}`,
      });
    } else if (failure) {
      const message = `since ${formatTime(failure.since)}, ${describeFailure(witness, failure)}`;
      problems.push({ code: `witness_${failure.kind}`, message, remedy: remedyFor(home, failure) });
    }
    const lag = Math.max(0, (seal?.checkpoint.size ?? 0) - (cosigned?.size ?? 0));
    return { name: witness.name, lag, size: cosigned?.size, time: cosigned?.time };
  });
  return { witnesses, problems };
}
