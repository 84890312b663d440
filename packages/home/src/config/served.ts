// What `serve --all` takes from a home: the applied servers as they change, and a guard for each.
import type { Home } from '../home.js';
import { requireKey } from '../keys.js';
import { LiveFile } from '../live-file.js';
import { type OpenGuardOptions, openGuard } from '../open-guard.js';
import { serverKeyName } from './server-keys.js';
import { type AppliedServer, guardFlagsOf, readSnapshot } from './snapshot.js';

export type AppliedServers = LiveFile<ReadonlyMap<string, AppliedServer>>;

export function followApplied(home: Home): Promise<AppliedServers> {
  home.assertExists();
  return LiveFile.open(
    home.snapshotPath,
    async () => new Map((await readSnapshot(home)).servers.map((server) => [server.name, server])),
  );
}

/** A guard for callers who sign for themselves, so it needs neither the agent's key nor the user's. */
export async function openServedGuard(
  home: Home,
  { name, settings }: AppliedServer,
  options: Omit<OpenGuardOptions, 'command'>,
) {
  const key = await requireKey(home, [serverKeyName(name)], 'sign receipts');
  const command = settings.command ?? [];
  const opened = await openGuard(home, key, guardFlagsOf(settings, key.name), {
    ...options,
    command,
    diffCommand: ['apply'],
  });
  let current = settings;
  function adjust({ settings: next }: AppliedServer): void {
    if (next === current) return;
    opened.adjust(guardFlagsOf(next, key.name));
    if (next.mode !== current.mode) home.notes.note(`the mode is now ${next.mode}`);
    current = next;
  }
  return { opened, adjust };
}
