import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import envPaths from 'env-paths';
import { CliError, usageError } from './errors.js';
import { absolutePath } from './files.js';
import { shellWord } from './text.js';

/** The options that every command takes. */
export interface GlobalOptions {
  readonly home?: string;
  readonly postgres?: string;
  readonly postgresSchema?: string;
}

/** The environment variable that stands for each of those options. */
export const ENVIRONMENT = {
  home: 'ACTECT_HOME',
  postgres: 'ACTECT_POSTGRES_URL',
  postgresSchema: 'ACTECT_POSTGRES_SCHEMA',
} as const;

/** Where a home says what its user should know. The library itself prints nothing. */
export interface Notes {
  note(message: string): void;
  /** For a refusal, or a failure that no caller waits for. */
  noteError(error: unknown): void;
}

type Fetch = (url: string, init: RequestInit) => Promise<Response>;

const SILENCE: Notes = { note() {}, noteError() {} };

/** Where one installation keeps its keys, trust, ledger and state. */
export class Home {
  readonly path: string;
  readonly keysPath: string;
  readonly trustPath: string;
  readonly ledgerPath: string;
  readonly statePath: string;
  /** There only while `recover` is under way, or after it was interrupted. */
  readonly recoveryPath: string;
  /** The receipts that `connect` was given, one token a line. */
  readonly receiptsPath: string;
  /** The file that lists the home's servers, and the snapshot of it that `apply` signed. */
  readonly configPath: string;
  readonly snapshotPath: string;
  /** The definitions of tools that the guards have seen, in a file for each server. */
  readonly definitionsPath: string;
  /** The records and backups of the hosts' files that `adopt` has changed. */
  readonly hostsPath: string;
  /** The tokens for remote servers, in a file for each. */
  readonly loginsPath: string;
  /** The witnesses that cosign the ledger's checkpoints. */
  readonly witnessesPath: string;
  /** If set, the state and the ledger are there and not in the folder. */
  readonly postgres: { readonly url: string; readonly schema: string | undefined } | undefined;
  readonly notes: Notes;
  /** Sends this home's requests to a gateway. The command gives one that knows of proxies. */
  readonly fetch: Fetch;

  constructor(
    { home, postgres, postgresSchema }: GlobalOptions,
    notes = SILENCE,
    send: Fetch = (url, init) => fetch(url, init),
  ) {
    this.fetch = send;
    this.notes = notes;
    if (home === '') throw usageError('the home is an empty string; give a folder, or leave it unset');
    this.path = absolutePath(home ?? defaultPath());
    this.keysPath = join(this.path, 'keys');
    this.trustPath = join(this.path, 'trust.json');
    this.ledgerPath = join(this.path, 'ledger.jsonl');
    this.statePath = join(this.path, 'state.db');
    this.recoveryPath = join(this.path, 'recovery.jsonl');
    this.receiptsPath = join(this.path, 'receipts.txt');
    this.configPath = join(this.path, 'actect.yaml');
    this.snapshotPath = join(this.path, 'applied.json');
    this.definitionsPath = join(this.path, 'definitions');
    this.hostsPath = join(this.path, 'hosts');
    this.loginsPath = join(this.path, 'logins');
    this.witnessesPath = join(this.path, 'witnesses.policy');
    this.postgres = postgres ? { url: postgres, schema: postgresSchema } : undefined;
  }

  /** The same home, with its notes going elsewhere. */
  withNotes(notes: Notes): Home {
    const { path, postgres } = this;
    return new Home(
      { home: path, postgres: postgres?.url, postgresSchema: postgres?.schema },
      notes,
      this.fetch,
    );
  }

  get exists(): boolean {
    return existsSync(this.trustPath);
  }

  assertExists(): void {
    if (this.exists) return;
    throw new CliError(
      'CLI_HOME_MISSING',
      `${this.path} has no trust.json; run "${this.command('init')}", or name another home with --home`,
    );
  }

  /** Whether a file is one of the home's own, lies in one of its own folders, or is kept beside such a file. */
  owns(path: string): boolean {
    if (!existsSync(path) || !statSync(path).isFile()) return false;
    // Where case does not count, only the native call turns LEDGER.JSONL into the name as it is stored.
    const real = (own: string) => (existsSync(own) ? realpathSync.native(own) : own);
    const file = realpathSync.native(path);
    const stems = [
      this.trustPath,
      this.ledgerPath,
      this.statePath,
      this.configPath,
      this.snapshotPath,
      this.receiptsPath,
      this.witnessesPath,
    ].map(real);
    const folders = [this.keysPath, this.definitionsPath, this.hostsPath, this.loginsPath].map(real);
    const isInFolder = [file, path].some((name) => folders.includes(real(dirname(name))));
    return isInFolder || stems.some((stem) => file.startsWith(stem));
  }

  /** A command line that acts on this home from any shell. */
  command(...words: string[]): string {
    const home = this.path === defaultPath() ? [] : ['--home', this.path];
    return ['actect', ...words, ...home].map(shellWord).join(' ');
  }
}

function defaultPath(): string {
  return envPaths('actect', { suffix: '' }).data;
}
