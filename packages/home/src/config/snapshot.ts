// What `apply` signed, and so what the guards run. A guard reads only this file, and needs no YAML or schema to start.
import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { decodeMandate } from '@actect/act';
import { parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import type { NoticeSettings } from '@actect/gateway/internal';
import { CliError, withAdvice } from '../errors.js';
import { parseFile, replaceFile } from '../files.js';
import type { Home } from '../home.js';
import type { HeldChain } from '../mandate-file.js';
import { assertVersion, withLock } from '../records.js';

const SNAPSHOT_VERSION = 1;

/** Both TypeScript SDKs give up on a call after 60 s, and by default progress does not put that off. */
export const DEFAULT_HOLD_SECONDS = 45;

/** How one server is run. The names are those of the options of `actect guard`, and times are in seconds. */
export interface ServerSettings extends NoticeSettings {
  readonly mode: 'enforce' | 'observe';
  readonly command?: readonly string[];
  readonly url?: string;
  readonly headerFile?: string;
  readonly headerCommand?: string;
  /** False if its mandates pin no definitions. */
  readonly pin?: false;
  readonly keepRequests?: number;
  readonly protect?: readonly string[];
  readonly files?: 'local' | 'remote';
  readonly callTimeout?: number;
  readonly junkTimeout?: number;
  readonly maxMessageBytes?: number;
  readonly hold?: number;
}

/** `aud` is the name of the server's key. */
export function guardFlagsOf(settings: ServerSettings, aud: string) {
  return { ...settings, aud, observe: settings.mode === 'observe' };
}

/** A running guard has handed these to its server's process, and cannot change them. */
const READ_AT_START = [
  'command',
  'url',
  'headerFile',
  'headerCommand',
  'callTimeout',
  'junkTimeout',
  'maxMessageBytes',
] as const;

export function needsRestart(before: ServerSettings, after: ServerSettings): boolean {
  return READ_AT_START.some((name) => !isDeepStrictEqual(before[name], after[name]));
}

export interface AppliedServer {
  readonly name: string;
  /** The mandate of this home's own agent. */
  readonly mandate: string;
  /** One with the same terms for each agent elsewhere that the file lists under `agents`. */
  readonly agentMandates?: readonly string[];
  /** The lifetime that the file asked for. A renewal may have given the mandate another. */
  readonly ttl: number;
  readonly settings: ServerSettings;
}

export interface Snapshot {
  readonly servers: readonly AppliedServer[];
  /** In bytes. */
  readonly segmentSize?: number;
  /**
   * Writing the snapshot is the one step that makes a change count. What must then go into the ledger is noted here
   * in that same step, so that the next command finishes it if this one is killed.
   */
  readonly unfinished?: { readonly record: readonly string[]; readonly revoke: readonly string[] };
}

/** A home in which nothing was applied yet has no servers. */
export async function readSnapshot(home: Home): Promise<Snapshot> {
  if (!existsSync(home.snapshotPath)) return { servers: [] };
  return parseFile(home.snapshotPath, 'the applied configuration', parseSnapshot).catch((error) => {
    const [revoke, apply] = [home.command('revoke', '--all'), home.command('apply')];
    throw withAdvice(error, `put the file back, or remove it and run "${revoke}" and then "${apply}"`);
  });
}

function parseSnapshot(text: string): Snapshot {
  const value = parseJson(text);
  assertVersion(value, SNAPSHOT_VERSION);
  const isServer = (server: unknown) =>
    isJsonObject(server) &&
    typeof server.name === 'string' &&
    [server.mandate, server.agentMandates ?? []].flat().every((token) => typeof token === 'string') &&
    isJsonObject(server.settings);
  if (!Array.isArray(value.servers) || !value.servers.every(isServer))
    throw new Error('it is not what "actect apply" writes');
  return value as unknown as Snapshot;
}

export function writeSnapshot(home: Home, { servers, segmentSize, unfinished }: Snapshot): void {
  const file = { version: SNAPSHOT_VERSION, servers, segmentSize, unfinished };
  replaceFile(home.snapshotPath, `${JSON.stringify(file, undefined, 2)}\n`);
}

/** Runs `work` while no other command changes the snapshot or edits actect.yaml. */
export async function withConfigLock<Result>(home: Home, work: () => Promise<Result>): Promise<Result> {
  home.assertExists();
  return withLock(home.snapshotPath, work);
}

export function requireServer(home: Home, { servers }: Snapshot, name: string): AppliedServer {
  const server = servers.find((candidate) => candidate.name === name);
  if (server) return server;
  const others = servers.length > 0 ? `; there are ${servers.map(({ name }) => quote(name)).join(', ')}` : '';
  throw new CliError(
    'CLI_NAME_UNKNOWN',
    `no server named ${quote(name)} is applied${others}; list it in ${home.configPath}, and run "${home.command('apply')}"`,
  );
}

export function chainOf({ mandate }: Pick<AppliedServer, 'mandate'>): HeldChain {
  return [decodeMandate(mandate)];
}

export function mandatesOf(server: AppliedServer | undefined): string[] {
  return server ? [server.mandate, ...(server.agentMandates ?? [])] : [];
}

export function subjectOf(mandate: string): string {
  return decodeMandate(mandate).claims.sub;
}
