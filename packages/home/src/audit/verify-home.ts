import { type Audit, verifyEvidence } from '@actect/audit';
import { withAdvice } from '../errors.js';
import type { Home } from '../home.js';
import { closing, openLedger, recoveryAdvice } from '../storage.js';
import { readTrust } from '../trust.js';
import { writersRefusal } from './continuable.js';
import { assertHasRecorded, ownOrigin, withOwnEvidence } from './sources.js';

/** Audits the home's own ledger. `seal` is for a process with an open guard, whose last calls no checkpoint covers yet. */
export async function verifyHome(
  home: Home,
  { seal, ...shown }: { seal: boolean; run?: boolean; maxDetailedCalls?: number },
): Promise<Audit> {
  assertHasRecorded(home);
  // If the ledger cannot be sealed, the audit says what is wrong with it.
  if (seal) await closing(openLedger(home), async () => {}).catch((error) => home.notes.noteError(error));
  const trust = await readTrust(home);
  const audit = await withOwnEvidence(home, (source) => verifyEvidence([source], trust, shown));
  // An older copy of a ledger verifies by itself. Only the store shows that events are missing.
  const refusal = audit.status !== 'failed' && (await writersRefusal(home, await ownOrigin(home)));
  if (refusal) throw withAdvice(refusal, recoveryAdvice(home));
  return audit;
}
