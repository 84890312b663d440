// The guard of one server of the snapshot. It follows each `apply` without a restart, and never signs a mandate.
import { ActectError } from '@actect/core';
import { quote, systemClock } from '@actect/core/internal';
import type { Notifier } from '@actect/gateway/internal';
import { Agent } from '../agent.js';
import { usageError } from '../errors.js';
import type { Home } from '../home.js';
import { requireKey } from '../keys.js';
import { LiveFile } from '../live-file.js';
import type { HeldChain } from '../mandate-file.js';
import { type OpenGuard, openGuard } from '../open-guard.js';
import { formatTime } from '../text.js';
import { serverKeyName } from './server-keys.js';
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
  /** The command in the host's entry. It wins over the file's, unless it is empty. */
  readonly command: readonly string[];
  /** The URL in the host's entry. It wins too. */
  readonly url?: string;
  /** The default, for a server that states none. */
  readonly maxMessageBytes?: number;
  readonly blockingFlush?: boolean;
  readonly notifier?: Notifier;
}

export interface ServerGuard
  extends Pick<OpenGuard, 'guard' | 'close'>,
    Pick<Agent, 'mandate' | 'signer' | 'explain'> {
  /** The settings with which the server is to be started. */
  readonly started: ServerSettings;
  /** Whether its URL is the one in actect.yaml, so that "actect login NAME" is for it. */
  readonly isOwnUrl: boolean;
  isObserving(): boolean;
  /** Seconds for which a call that waits for approval is held. */
  hold(): number;
}

export async function openServerGuard(
  home: Home,
  name: string,
  { command: given, url, maxMessageBytes, blockingFlush, notifier }: ServerGuardOptions,
): Promise<ServerGuard> {
  const { agent, latestSettings } = await followServer(home, name);
  const withCommand = (stated: ServerSettings) => {
    if (given.length > 0) return { ...stated, command: given, url: undefined };
    if (url === undefined) return stated;
    const elsewhere = { ...stated, command: undefined, url };
    // The file's credentials are for the file's server.
    const isSameOrigin = new URL(stated.url ?? url).origin === new URL(url).origin;
    return isSameOrigin ? elsewhere : { ...elsewhere, headerFile: undefined, headerCommand: undefined };
  };
  let settings = latestSettings();
  const started = withCommand(settings);
  const { command = [] } = started;
  if (!started.command && !started.url) {
    throw usageError(
      `the server ${quote(name)} has no command; give it after "--", or give a "command" or "url" in ${home.configPath}`,
    );
  }
  if (url !== undefined && settings.url !== undefined && url !== settings.url)
    home.notes.note(
      `the host's entry has another URL for ${quote(name)} than ${home.configPath}, and the entry's counts`,
    );
  const isOwnUrl = started.url === settings.url;
  const key = await requireKey(home, [serverKeyName(name)], 'sign receipts');
  const flagsOf = (stated: ServerSettings) => ({ maxMessageBytes, ...guardFlagsOf(stated, key.name) });
  const opened = await openGuard(home, key, flagsOf(settings), {
    command,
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
    if ([before, started].every((earlier) => needsRestart(withCommand(earlier), withCommand(after))))
      home.notes.note('the new command, URL or limits take effect when the host starts this server again');
    return chain;
  }
  const { signer, explain } = agent;
  const isObserving = () => settings.mode === 'observe';
  const hold = () => settings.hold ?? DEFAULT_HOLD_SECONDS;
  return {
    isOwnUrl,
    hold,
    guard: opened.guard,
    close: opened.close,
    started,
    mandate,
    signer,
    explain,
    isObserving,
  };
}

/** While the snapshot lacks the server or is damaged, the agent has no mandate, and each call is told why. */
async function followServer(home: Home, name: string) {
  home.assertExists();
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
