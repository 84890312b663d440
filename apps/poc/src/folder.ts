// One folder holds every party's keys and files. In a real system each party would have only its own.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { generateKey, importPrivateKey, Keyring, type PrivateKey } from '@actect/core';
import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import { type ImportedTrust, importTrust } from '@actect/mcp-bind';
import { PocError } from './command.js';

export const SERVER = 'mcp-server';
const PARTIES = ['user', 'agent', 'researcher', 'fact-checker', SERVER] as const;
const LOGS = { agent: 'agent-ledger', server: 'server-audit' } as const;
const FILES = {
  agent: 'ledger.jsonl',
  server: 'server-audit.jsonl',
  state: 'state.db',
  report: 'report.html',
  trust: 'trust.json',
} as const;

export type Party = (typeof PARTIES)[number];
type Log = keyof typeof LOGS;
type KeyName = Party | (typeof LOGS)[Log];

export class Folder {
  readonly path: string;

  constructor(path: string) {
    this.path = resolve(path);
  }

  /** Makes the keys and the trust file on first use. */
  static async prepare(path: string): Promise<Folder> {
    const folder = new Folder(path);
    if (existsSync(folder.#keyFile(LOGS.server))) return folder;
    await mkdir(folder.path, { recursive: true, mode: 0o700 });
    // The demo deletes its ledgers, so it must never take someone else's folder for its own.
    if ((await readdir(folder.path)).length > 0) {
      throw new PocError(`${folder.path} holds other files; give --dir a new or empty folder`, 2);
    }
    await folder.#generateKeys();
    return folder;
  }

  file(name: keyof typeof FILES): string {
    return join(this.path, FILES[name]);
  }

  async key(name: KeyName): Promise<PrivateKey> {
    return importPrivateKey(await readFile(this.#keyFile(name)));
  }

  async trust(): Promise<ImportedTrust> {
    return importTrust(await readFile(this.file('trust'), 'utf8'));
  }

  async openLedger(log: Log): Promise<AppendOnlyEventArchive> {
    return AppendOnlyEventArchive.open(this.file(log), { key: await this.key(LOGS[log]), origin: LOGS[log] });
  }

  /** Deletes what earlier runs wrote, with the checkpoints and locks beside it. The keys stay. */
  async clearRuns(): Promise<void> {
    const stems = [FILES.agent, FILES.server, FILES.state, FILES.report];
    for (const name of await readdir(this.path)) {
      if (stems.some((stem) => name.startsWith(stem))) await rm(join(this.path, name));
    }
  }

  #keyFile(name: KeyName): string {
    return join(this.path, 'keys', `${name}.jwk`);
  }

  async #generateKeys(): Promise<void> {
    await mkdir(join(this.path, 'keys'), { mode: 0o700 });
    const keyring = new Keyring();
    const generate = async (owner: KeyName, alg: PrivateKey['alg']) => {
      const key = await generateKey(alg, { kid: `${owner}-1` });
      await writeFile(this.#keyFile(owner), `${JSON.stringify(key.exportJwk())}\n`, { mode: 0o600 });
      keyring.add({ owner, key: key.publicKey });
    };
    const logs = Object.values(LOGS);
    for (const party of PARTIES) await generate(party, 'ES256');
    for (const log of logs) await generate(log, 'EdDSA');
    const trust = { ...keyring.toJSON(), issuers: ['user'], logs };
    await writeFile(this.file('trust'), `${JSON.stringify(trust, null, 2)}\n`);
  }
}
