// Which server a guard starts. This needs only the snapshot, so the server can start before the guard has loaded.
import { quote } from '@actect/core/internal';
import { usageError } from '../errors.js';
import type { Home } from '../home.js';
import { readSnapshot, requireServer, type ServerSettings } from './snapshot.js';

/** What the host's entry says of the server. It wins over the file. */
interface HostEntry {
  /** Empty if the entry has none. */
  readonly command: readonly string[];
  readonly url?: string;
}

export interface ServerStart {
  readonly name: string;
  readonly entry: HostEntry;
  /** The settings in the snapshot. */
  readonly applied: ServerSettings;
  /** The settings with which the server is to be started. They have a command or a URL. */
  readonly started: ServerSettings;
  /** Whether its URL is the one in actect.yaml, so that "actect login NAME" is for it. */
  readonly isOwnUrl: boolean;
}

/** Refuses a server that is not applied. */
export async function readServerStart(home: Home, name: string, entry: HostEntry): Promise<ServerStart> {
  home.assertExists();
  const { settings: applied } = requireServer(home, await readSnapshot(home), name);
  const started = withEntry(applied, entry);
  if (!started.command && !started.url) {
    throw usageError(
      `the server ${quote(name)} has no command; give it after "--", or give a "command" or "url" in ${home.configPath}`,
    );
  }
  if (entry.url !== undefined && applied.url !== undefined && entry.url !== applied.url)
    home.notes.note(
      `the host's entry has another URL for ${quote(name)} than ${home.configPath}, and the entry's counts`,
    );
  return { name, entry, applied, started, isOwnUrl: started.url === applied.url };
}

export function withEntry(applied: ServerSettings, { command, url }: HostEntry): ServerSettings {
  if (command.length > 0) return { ...applied, command, url: undefined };
  if (url === undefined) return applied;
  const elsewhere = { ...applied, command: undefined, url };
  // The file's credentials are for the file's server.
  const isSameOrigin = new URL(applied.url ?? url).origin === new URL(url).origin;
  return isSameOrigin ? elsewhere : { ...elsewhere, headerFile: undefined, headerCommand: undefined };
}
