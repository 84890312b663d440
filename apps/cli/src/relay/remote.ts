// A server at a URL, with the credentials that the home and the operator hold for it.
import { isLoopback } from '@actect/core/internal';
import { type Endpoint, type LoginStore, type Reporter, remoteEndpoint } from '@actect/gateway/internal';
import type { Home } from '@actect/home/internal/home';
import { stampOf } from '@actect/home/internal/live-file';
import { type HeaderSettings, openHeaders } from '@actect/home/internal/remote/headers';
import { LoginFile } from '@actect/home/internal/remote/logins';
import { hookEnvironment } from './reporter.js';
import { beforeExit } from './waiting.js';

export interface RemoteOptions extends HeaderSettings {
  readonly reporter: Reporter;
  /** The server's name, if actect.yaml has it with this URL. */
  readonly name?: string;
  /** Where `headerCommand` runs. By default, in the current folder. */
  readonly folder?: string;
  /** Folders to add to its PATH. */
  readonly path?: readonly string[];
  readonly passAuthorization?: boolean;
}

export interface Remote {
  readonly endpoint: Endpoint;
  /** Changes when a person has logged in, or has replaced the header file. */
  credentialsStamp(): string;
}

export async function openRemote(home: Home, url: URL, options: RemoteOptions): Promise<Remote> {
  const { reporter, name, folder, headerFile } = options;
  const headers = await openHeaders(options, {
    nameOf: reporter.nameOf,
    folder,
    env: hookEnvironment(options.path),
  });
  const file = new LoginFile(home, url, name);
  const logins: LoginStore = {
    command: file.command,
    read: () => file.read(),
    // Once a refresh token is sent it may be spent, and the login is lost unless its successor is saved.
    update: (edit) => beforeExit(file.update(edit)),
  };
  if (headers.origin && url.protocol === 'http:' && !isLoopback(url.hostname))
    reporter.note("over http:// the network can read the server's credentials; use https://");
  return {
    endpoint: remoteEndpoint(url, { headers, logins }, options),
    credentialsStamp: () => String([file.path, headerFile].map((path) => path && stampOf(path))),
  };
}

/** Where the files are that a call to this server names, unless the operator says so. */
export function filesAt(url: URL | undefined, stated: 'local' | 'remote' | undefined, { note }: Reporter) {
  if (stated || !url || isLoopback(url.hostname)) return stated ?? 'local';
  note(
    'the upstream is elsewhere, so paths are checked by their spelling alone; if its files are here, add --files local',
  );
  return 'remote';
}
