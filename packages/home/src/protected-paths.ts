// The files that a home's guard keeps from every tool, and the folders in which a tool's relative path may lie.
import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { absolutePath } from './files.js';
import type { Home } from './home.js';
import { readAdoptions } from './hosts/adoptions.js';
import { filesAmongKeys } from './keys.js';

/** The ledger and the store keep further files beside the real one, named as it is with these endings. */
const LEDGER_ENDINGS = [
  '.checkpoints',
  '.cosignatures',
  '.lock',
  '.next',
  '.segments',
  '.tree',
  '.tree.tmp',
  '.witnesses',
  '.witnesses.lock',
];
const STORE_ENDINGS = ['-journal', '-shm', '-wal'];

export function protectedPaths(
  home: Home,
  protect: readonly string[] = [],
  onPending: readonly string[] = [],
): string[] {
  // Any of these may be a link to a place outside the home, as a mounted secret is.
  const { keysPath, trustPath, ledgerPath, statePath } = home;
  const parts = [
    keysPath,
    trustPath,
    ledgerPath,
    statePath,
    home.configPath,
    home.snapshotPath,
    home.definitionsPath,
    home.loginsPath,
    home.witnessesPath,
    ...filesAmongKeys(home).map((file) => join(keysPath, file)),
  ];
  const linked = [
    ...parts.filter(isLink),
    ...besideTarget(ledgerPath, LEDGER_ENDINGS),
    ...besideTarget(statePath, STORE_ENDINGS),
  ];
  // On Linux this holds the guard's environment and memory.
  const ownProcess = `/proc/${process.pid}`;
  // A tool that could rewrite the hook, or the script that it runs, would have its own code run outside the guard.
  const hook = onPending.filter((word) => existsSync(word) && statSync(word).isFile());
  return [home.path, ...linked, ownProcess, ...[...protect, ...hook].map((path) => absolutePath(path))];
}

function isLink(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;
}

function besideTarget(path: string, endings: readonly string[]): string[] {
  return isLink(path) && existsSync(path) ? endings.map((ending) => realpathSync(path) + ending) : [];
}

/** A tool that could write a host's file could take the guards out of it. One that could read it would have its secrets. */
export async function adoptedFiles(home: Home): Promise<string[]> {
  return (await readAdoptions(home)).filter(({ written }) => written !== undefined).map(({ path }) => path);
}

/** A server that is given folders resolves relative paths against them, and otherwise against its own. */
export function foldersIn([, ...args]: readonly string[]): string[] | undefined {
  const folders = args.map((word) => absolutePath(word.replace(/^--?[\w-]+=/, ''))).filter(isFolder);
  return folders.length > 0 ? folders : undefined;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
