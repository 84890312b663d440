// Changes the snapshot so that a command may be killed at any point. Call these under `withConfigLock`.
import { codeOf, withAdvice } from '../errors.js';
import type { Home } from '../home.js';
import { recordMandate } from '../known-mandates.js';
import { signRevocationOf, submitRevocation } from '../oversight.js';
import { keepPinned } from './pinning.js';
import { type AppliedServer, chainOf, readSnapshot, type Snapshot, writeSnapshot } from './snapshot.js';

type Unfinished = NonNullable<Snapshot['unfinished']>;

/** The guards switch first. Revoking first would leave them with no mandate at all if the command were killed. */
export async function commitSnapshot(
  home: Home,
  servers: readonly AppliedServer[],
  unfinished: Unfinished,
  settings?: Pick<Snapshot, 'segmentSize'>,
): Promise<void> {
  const { segmentSize } = settings ?? (await readSnapshot(home));
  for (const server of servers)
    if (unfinished.record.includes(server.mandate)) await keepPinned(home, server);
  writeSnapshot(home, { servers, segmentSize, unfinished });
  await finish(home, { servers, segmentSize }, unfinished);
}

/** The snapshot, once what an earlier command left undone has been done. */
export async function settledSnapshot(home: Home): Promise<Snapshot> {
  const { unfinished, ...snapshot } = await readSnapshot(home);
  if (!unfinished) return snapshot;
  await finish(home, snapshot, unfinished);
  home.notes.note('an earlier change had been cut short, and is now finished');
  return snapshot;
}

async function finish(home: Home, snapshot: Snapshot, { record, revoke }: Unfinished): Promise<void> {
  try {
    for (const mandate of revoke) await revokeIfAccepted(home, mandate);
    for (const mandate of record) await recordMandate(home, chainOf({ mandate }));
  } catch (error) {
    throw withAdvice(
      error,
      `the guards run the new configuration, but the ledger does not say so yet; mend this, and run "${home.command('apply')}" again`,
    );
  }
  writeSnapshot(home, snapshot);
}

async function revokeIfAccepted(home: Home, mandate: string): Promise<void> {
  const chain = chainOf({ mandate });
  await submitRevocation(home, await signRevocationOf(home, chain), chain).catch((error) => {
    // The mandate does not verify, as after its key was compromised, so no guard accepts it either.
    if (!codeOf(error)?.startsWith('ACT_')) throw error;
  });
}
