// Reads actect.yaml. Nothing in it counts until `apply` has signed it.
import { existsSync } from 'node:fs';
import type { JsonValue } from '@actect/core';
import { asObject, isLoopback, quote } from '@actect/core/internal';
import { toSeconds, UNIT_SECONDS } from '../durations.js';
import { CliError, messageOf } from '../errors.js';
import { absolutePath, malformedFile, parseText, readTextFile } from '../files.js';
import type { Home } from '../home.js';
import { findIdentity } from '../identities.js';
import { type Fault, faultIn, faultInPolicy, policyOf, readPolicyFile } from '../policy/file.js';
import type { Policy } from '../policy/policy.js';
import { parseYamlSource, type YamlSource } from '../policy/yaml.js';
import { credentialFiles } from '../remote/headers.js';
import { readTrust } from '../trust.js';
import { approvalSettings, type StatedApprovals } from './approvals.js';
import { configSchema, serverSchema } from './schema.js';
import { readSize } from './segment-size.js';
import { serverAudience, serverKeyName } from './server-keys.js';
import type { ServerSettings } from './snapshot.js';

const WHAT = 'the configuration';
export const DEFAULT_TTL = 30 * UNIT_SECONDS.d;
/** The YAML parser looks for repeated names in quadratic time. */
const MAX_CONFIG_BYTES = 1024 * 1024;

type Duration = number | string;

/** A server as actect.yaml states it. */
export interface StatedServer extends StatedApprovals {
  command?: readonly (string | number | boolean)[];
  url?: string;
  header_file?: string;
  header_command?: string;
  policy?: string | object;
  agents?: readonly string[];
  mode?: ServerSettings['mode'];
  pin?: boolean;
  keep_requests?: Duration;
  protect?: string | readonly string[];
  files?: ServerSettings['files'];
  call_timeout?: Duration;
  junk_timeout?: Duration;
  max_message_bytes?: number;
}

export interface ConfiguredServer {
  readonly name: string;
  readonly policy: Policy & { readonly ttl: number };
  readonly settings: ServerSettings;
  /** The identities of its agents on other machines, sorted. */
  readonly agents: readonly string[];
  /** An error that names the line of this server's policy, for a fault that shows only when it is signed. */
  policyError(cause: unknown): CliError;
}

export interface Config {
  readonly servers: readonly ConfiguredServer[];
  readonly segmentSize?: number;
}

export function readConfigText(home: Home): string {
  if (existsSync(home.configPath)) return readTextFile(home.configPath, WHAT, MAX_CONFIG_BYTES);
  throw new CliError(
    'CLI_FILE_UNREADABLE',
    `there is no ${home.configPath}; write it, or let "${home.command('adopt', 'HOST')}" list a host's servers in it`,
  );
}

/** `text` stands in for the file's own, so that an edit can be tried before it is saved. */
export async function readConfig(home: Home, text = readConfigText(home)): Promise<Config> {
  const source = await parseText(text, home.configPath, WHAT, parseYamlSource);
  const reader = new ConfigReader(home, source);
  if (source.value === null) throw malformedFile(home.configPath, WHAT, 'it states nothing');
  reader.assertSound([], faultIn(configSchema(), source.value));
  const file = source.value as {
    ttl?: Duration;
    segment_size?: number | string;
    servers: Record<string, StatedServer | null> | null;
  };
  const servers: ConfiguredServer[] = [];
  // One at a time, since the schema of a whole record would pass over a server named `__proto__`.
  for (const [name, stated] of Object.entries(file.servers ?? {}))
    servers.push(await reader.server(name, stated ?? {}, toSeconds(file.ttl) ?? DEFAULT_TTL));
  return { servers, segmentSize: readSize(file.segment_size ?? '') };
}

type Path = Fault['path'];

class ConfigReader {
  readonly #home: Home;
  readonly #source: YamlSource;
  readonly #serverSchema = serverSchema();
  /**
   * What no tool of any server may reach: the files with credentials, and the policy files, whose words the next
   * `apply --yes` would sign.
   */
  readonly #protectedFiles: string[];

  constructor(home: Home, source: YamlSource) {
    this.#home = home;
    this.#source = source;
    const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
    const files = Object.values(asObject(asObject(source.value as JsonValue).servers)).flatMap((server) => {
      const { policy, header_file: file, header_command: command } = asObject(server);
      return [
        text(policy) ?? [],
        credentialFiles({ headerFile: text(file), headerCommand: text(command) }, home.path),
      ].flat();
    });
    this.#protectedFiles = [...new Set(files)].sort();
  }

  assertSound(outer: Path, fault: Fault | undefined): void {
    if (fault) throw this.#error([...outer, ...fault.path], fault.message, fault.member);
  }

  async server(name: string, stated: StatedServer, ttl: number): Promise<ConfiguredServer> {
    const path = ['servers', name];
    // No command line can carry the first, and a terminal would not show the second.
    if (name.includes('\0') || name.trim() === '') throw this.#error(path, `${quote(name)} cannot be a name`);
    this.assertSound(path, faultIn(this.#serverSchema, stated));
    if (stated.url !== undefined && stated.command)
      throw this.#error(path, 'a server has a "url" or a "command", not both', 'url');
    const forUrl = (['header_file', 'header_command'] as const).find((member) => stated[member]);
    if (forUrl && stated.command) throw this.#error(path, `"${forUrl}" is for a server with a "url"`, forUrl);
    const policyError = (cause: unknown) => this.#error([...path, 'policy'], messageOf(cause));
    const { policy: given = { version: 2 } } = stated;
    if (typeof given === 'object') this.assertSound([...path, 'policy'], faultInPolicy(given));
    const policy = await this.#policy(name, given).catch((cause) => Promise.reject(policyError(cause)));
    const settings = this.#settings(path, stated);
    const agents = await this.#agents(path, stated);
    return { name, policy: { ...policy, ttl: policy.ttl ?? ttl }, settings, agents, policyError };
  }

  async #agents(path: Path, { agents: own }: StatedServer): Promise<string[]> {
    const stated = own ?? (this.#source.value as StatedServer).agents ?? [];
    if (stated.length === 0) return [];
    const trust = await readTrust(this.#home);
    const identities = new Set<string>();
    for (const [index, agent] of stated.entries()) {
      const fail = (message: string) => this.#error([...(own ? path : []), 'agents', index], message);
      const identity = await findIdentity(this.#home, trust, agent).catch((cause) =>
        Promise.reject(fail(messageOf(cause))),
      );
      if (identity === undefined)
        throw fail(
          `no trusted key belongs to ${quote(agent)}; run "actect trust export agent" on its machine, then "${this.#home.command('trust', 'add', 'FILE')}" here`,
        );
      identities.add(identity);
    }
    return [...identities].sort();
  }

  async #policy(name: string, given: string | object): Promise<Policy> {
    const folder = this.#home.path;
    const policy =
      typeof given === 'string' ? await readPolicyFile(absolutePath(given, folder)) : policyOf(given, folder);
    // A policy file that `learn` wrote names the server from which it was learned.
    const own = [name, serverKeyName(name), await serverAudience(this.#home, name)];
    if (policy.aud?.some((audience) => !own.includes(audience)))
      throw new Error('each server is an audience of its own, so remove "aud"');
    return policy;
  }

  #settings(path: Path, stated: StatedServer): ServerSettings {
    const protect = [stated.protect ?? [], this.#protectedFiles].flat();
    const url = stated.url === undefined ? undefined : new URL(stated.url);
    const settings: ServerSettings = {
      mode: stated.mode ?? 'enforce',
      // YAML takes 1.10 for the number 1.1, and a program must get what was written.
      command: stated.command?.map((word, index) =>
        typeof word === 'string'
          ? word
          : (this.#source.spellingAt([...path, 'command', index]) ?? String(word)),
      ),
      url: url?.href,
      headerFile: stated.header_file && absolutePath(stated.header_file, this.#home.path),
      headerCommand: stated.header_command,
      pin: stated.pin === false ? false : undefined,
      keepRequests: toSeconds(stated.keep_requests),
      protect: protect.length > 0 ? protect.map((file) => absolutePath(file, this.#home.path)) : undefined,
      files: stated.files ?? (url && !isLoopback(url.hostname) ? 'remote' : undefined),
      callTimeout: toSeconds(stated.call_timeout),
      junkTimeout: toSeconds(stated.junk_timeout),
      maxMessageBytes: stated.max_message_bytes,
      ...approvalSettings({ ...(this.#source.value as StatedApprovals), ...stated }, this.#home.path),
    };
    // In the form in which the snapshot gives it back: without the members that are unset.
    return JSON.parse(JSON.stringify(settings));
  }

  #error(path: Path, message: string, member?: string): CliError {
    const line = this.#source.lineAt(member === undefined ? path : [...path, member]);
    const place = path.length > 0 ? `, at ${path.join('.')}` : '';
    return malformedFile(this.#home.configPath, WHAT, `on line ${line}${place}: ${message}`);
  }
}
