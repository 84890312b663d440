import { stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import type { PathCheck } from '@actect/act';
import type { Facts } from '../decide.js';
import type { FactQuery } from '../guard/options.js';
import { possiblePaths, type Reach, reachOf } from './local-files-arguments.js';
import { isSafeToMove } from './local-files-move.js';
import { ifMissing, isWithin, PathResolver, segmentsOf } from './local-files-resolve.js';

export interface LocalFilesOptions {
  /** Files and folders that no call may reach, whatever its mandate grants: keys, state, ledger, the mandate. */
  protect?: readonly string[];
  /** The folders against which the server resolves a relative path. Default: the working directory. */
  serverFolders?: readonly string[];
  /** The most entries that are looked at in a folder that is moved or copied, or behind its links. Default 100,000. */
  maxMovedEntries?: number;
}

/** No system opens a longer path. */
const MAX_PATH_LENGTH = 32_767;

/**
 * The `facts` of a guard on the same machine as the files that its server handles. It looks at the file system
 * as it is when the call is decided, so it cannot stop another program that changes a link a moment later.
 */
export function localFiles(options: LocalFilesOptions = {}): (query: FactQuery) => Promise<Facts> {
  const { maxMovedEntries = 100_000 } = options;
  const protect = (options.protect ?? []).map((path) => resolve(path));
  const serverFolders = (options.serverFolders ?? ['.']).map((path) => resolve(path));
  return async (query) => {
    const resolver = new PathResolver();
    const reach = reachOf(query);
    const mentioned = protect.length > 0 ? possiblePaths(query) : new Set<string>();
    const isMove = reach === 'place';
    const protection =
      mentioned.size > 0 || isMove ? await protectionOf(protect, reach, resolver) : undefined;
    const move = isMove && protection ? { maxMovedEntries, protection } : undefined;
    const [pathsStayInside, guardFilesUntouched] = await Promise.all([
      query.paths.length > 0 ? stayInside(query.paths, resolver, move) : undefined,
      mentioned.size > 0 && protection ? areClear(mentioned, resolver, protection, serverFolders) : undefined,
    ]);
    return { pathsStayInside, guardFilesUntouched };
  };
}

async function stayInside(
  paths: readonly PathCheck[],
  resolver: PathResolver,
  move: { maxMovedEntries: number; protection: Protection } | undefined,
): Promise<boolean> {
  for (const { path, root } of paths) {
    // Such as `C:/docs` where there are no drives. A server would take it for a relative path.
    if (!isAbsolute(path)) return false;
    const [granted, asked] = await Promise.all([
      resolver.resolve(resolve(root)),
      resolver.resolve(resolve(path)),
    ]);
    const isGranted = (target: string) => granted.targets.some((folder) => isWithin(target, folder));
    if (!granted.certain || !asked.certain || !asked.targets.every(isGranted)) return false;
    if (!move) continue;
    const { maxMovedEntries: maxEntries, protection } = move;
    const mayLeadTo = (target: string) => isGranted(target) && !protection.isTouchedBy(target);
    for (const target of asked.targets) {
      if (!(await isSafeToMove(target, resolver, { maxEntries, mayLeadTo }))) return false;
    }
  }
  return true;
}

interface Protection {
  readonly places: readonly string[];
  /** Whether the call's tool, given this path without links, could reach one of the places. */
  isTouchedBy(path: string): boolean;
}

async function protectionOf(
  protect: readonly string[],
  reach: Reach,
  resolver: PathResolver,
): Promise<Protection> {
  const resolved = await Promise.all(protect.map((path) => resolver.resolve(path)));
  const places = [...new Set([...protect, ...resolved.flatMap(({ targets }) => targets)])];
  const links = resolved.flatMap((resolution) => resolution.links);
  const keptBelow = await placesToKeepBelow(reach, places, links);
  const isTouchedBy = (path: string) =>
    places.some((place) => isWithin(fold(path), fold(place))) ||
    keptBelow.some((place) => isWithin(fold(place), fold(path)));
  return { places, isTouchedBy };
}

async function areClear(
  mentioned: ReadonlySet<string>,
  resolver: PathResolver,
  { places, isTouchedBy }: Protection,
  serverFolders: readonly string[],
): Promise<boolean> {
  // The server's own folder may not be among `serverFolders`. If it holds a protected place, it is among these.
  const guessedFolders = [...new Set(places.flatMap(ancestorsOf))];

  for (const text of mentioned) {
    const isRelative = !isAbsolute(text);
    for (const path of (isRelative ? serverFolders : ['']).flatMap((folder) => spellings(folder, text))) {
      if ((await resolver.resolve(path)).targets.some(isTouchedBy)) return false;
    }
    const steps = isRelative ? segmentsOf(join(text)).filter((segment) => segment !== '..') : [];
    const tail = steps.join(sep);
    if (tail === '' || tail.length > MAX_PATH_LENGTH) continue;
    if (guessedFolders.some((folder) => isTouchedBy(join(folder, tail)))) return false;
  }
  return true;
}

/** What must not lie below a path that is given to a tool of this reach. */
async function placesToKeepBelow(reach: Reach, places: string[], links: string[]): Promise<string[]> {
  if (reach === 'nothing') return [];
  // Whoever moves a link on the way to a place can put a place of their own there.
  if (reach !== 'names') return [...places, ...links];
  // A single file's name is no secret: a plain listing of its folder shows it.
  const stats = await Promise.all(places.map((place) => stat(place).catch(ifMissing)));
  return places.filter((_, index) => stats[index]?.isDirectory());
}

/** Node's servers drop `link/..` before they open a path. Others leave it to the system, which follows the link. */
function spellings(folder: string, text: string): string[] {
  const all = [resolve(folder, text)];
  if (text.includes('..')) all.push(folder === '' ? text : folder + sep + text);
  return all.filter((path) => path.length <= MAX_PATH_LENGTH);
}

function ancestorsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestorsOf(parent)];
}

const IGNORES_CASE = process.platform === 'darwin' || process.platform === 'win32';

function fold(path: string): string {
  return IGNORES_CASE ? path.normalize().toLowerCase() : path.normalize();
}
