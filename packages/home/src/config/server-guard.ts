// The guard of one server of the snapshot. It follows each `apply` without a restart, and never signs a mandate.
import { ActectError } from '@actect/core';
import { quote, systemClock } from '@actect/core/internal';
import type { Notifier } from '@actect/gateway/internal';
import { Agent } from '../agent.js';
import type { Home } from '../home.js';
import { requireKey } from '../keys.js';
import { LiveFile } from '../live-file.js';
import type { HeldChain } from '../mandate-file.js';
import { type OpenGuard, openGuard } from '../open-guard.js';
import { formatTime } from '../text.js';
import { serverKeyName } from './server-keys.js';
import { type ServerStart, withEntry } from './server-start.js';
import {
  chainOf,
  DEFAULT_HOLD_SECONDS,
  guardFlagsOf,
  needsRestart,
  readSnapshot,
  requireServer,
  type ServerSettings,
} from './snapshot.js';

interface ServerGuardOptions {
  /** The default, for a server that states none. */
  readonly maxMessageBytes?: number;
  readonly blockingFlush?: boolean;
  readonly notifier?: Notifier;
}

export interface ServerGuard
  extends Pick<OpenGuard, 'guard' | 'close'>,
    Pick<Agent, 'mandate' | 'signer' | 'explain'> {
  isObserving(): boolean;
  /** Seconds for which a call that waits for approval is held. */
  hold(): number;
}

export async function openServerGuard(
  home: Home,
  { name, entry, applied, started }: ServerStart,
  { maxMessageBytes, blockingFlush, notifier }: ServerGuardOptions,
): Promise<ServerGuard> {
  const { agent, latestSettings } = await followServer(home, name);
  let settings = latestSettings();
  function noteRestart(before: ServerSettings): void {
    const next = withEntry(settings, entry);
    if (needsRestart(started, next) && needsRestart(withEntry(before, entry), next))
      home.notes.note('the new command, URL or limits take effect when the host starts this server again');
  }
  // An `apply` may have come since the server was started.
  noteRestart(applied);
  const key = await requireKey(home, [serverKeyName(name)], 'sign receipts');
  const flagsOf = (stated: ServerSettings) => ({ maxMessageBytes, ...guardFlagsOf(stated, key.name) });
  const opened = await openGuard(home, key, flagsOf(settings), {
    command: started.command ?? [],
    blockingFlush,
    notifier,
    diffCommand: ['apply'],
  });

  /** The settings are taken in before the mandate is given out, so that it never runs under an earlier mode. */
  async function mandate(): Promise<HeldChain> {
    await opened.refresh();
    const chain = await agent.mandate();
    const [before, after] = [settings, latestSettings()];
    if (after === before) return chain;
    opened.adjust(flagsOf(after));
    settings = after;
    if (after.mode !== before.mode) home.notes.note(`the mode of ${quote(name)} is now ${after.mode}`);
    noteRestart(before);
    return chain;
  }
  const { signer, explain } = agent;
  const isObserving = () => settings.mode === 'observe';
  const hold = () => settings.hold ?? DEFAULT_HOLD_SECONDS;
  return { hold, guard: opened.guard, close: opened.close, mandate, signer, explain, isObserving };
}

/** While the snapshot lacks the server or is damaged, the agent has no mandate, and each call is told why. */
async function followServer(home: Home, name: string) {
  let current: { chain: HeldChain; settings: ServerSettings };
  const file = await LiveFile.open(home.snapshotPath, async () => {
    const server = requireServer(home, await readSnapshot(home), name);
    const isSame = current?.chain[0].token === server.mandate;
    current = { chain: isSame ? current.chain : chainOf(server), settings: server.settings };
    return current.chain;
  });
  const agent = await Agent.following(home, {
    file,
    renewal: `its issuer can renew it with "${home.command('renew', '--server', name)}"`,
    regrant: home.command('apply'),
  });
  const { exp } = file.value[0].claims;
  if (exp <= systemClock())
    home.notes.note(
      agent.explain(new ActectError('ACT_EXPIRED', `the mandate expired at ${formatTime(exp)}`)),
    );
  return { agent, latestSettings: () => current.settings };
}
