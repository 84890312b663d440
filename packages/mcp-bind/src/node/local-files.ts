import { opendir, readlink, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import type { PathCheck } from '@actect/act';
import type { Facts } from '../decide.js';
import type { FactQuery } from '../guard/options.js';
import { possiblePaths, type Reach, reachOf } from './local-files-arguments.js';
import { ifMissing, isWithin, PathResolver, segmentsOf } from './local-files-resolve.js';

export interface LocalFilesOptions {
  /** Files and folders that no call may reach, whatever its mandate grants: keys, state, ledger, the mandate. */
  protect?: readonly string[];
  /** The folders against which the server resolves a relative path. Default: the working directory. */
  serverFolders?: readonly string[];
  /** The most entries of a folder that is moved or copied, each of which is looked at. Default 100,000. */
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
    const [pathsStayInside, guardFilesUntouched] = await Promise.all([
      query.paths.length > 0
        ? stayInside(query.paths, resolver, reach === 'place' ? maxMovedEntries : undefined)
        : undefined,
      mentioned.size > 0 ? areClear(mentioned, resolver, { protect, serverFolders, reach }) : undefined,
    ]);
    return { pathsStayInside, guardFilesUntouched };
  };
}

async function stayInside(
  paths: readonly PathCheck[],
  resolver: PathResolver,
  maxMovedEntries: number | undefined,
): Promise<boolean> {
  for (const { path, root } of paths) {
    // Such as `C:/docs` where there are no drives. A server would take it for a relative path.
    if (!isAbsolute(path)) return false;
    const [granted, asked] = await Promise.all([
      resolver.resolve(resolve(root)),
      resolver.resolve(resolve(path)),
    ]);
    if (!granted.certain || !asked.certain || !allWithin(asked.targets, granted.targets)) return false;
    if (maxMovedEntries === undefined) continue;
    for (const target of asked.targets) {
      if (!(await isSafeToMove(target, granted.targets, resolver, maxMovedEntries))) return false;
    }
  }
  return true;
}

/**
 * Whether the links in a folder will lead nowhere new once it has moved. Without this, a caller could send a move
 * and a read below its destination together: the read is decided while that path holds no link yet.
 */
async function isSafeToMove(
  folder: string,
  roots: readonly string[],
  resolver: PathResolver,
  maxEntries: number,
): Promise<boolean> {
  let entries = 0;
  const folders = [folder];
  for (const current of folders) {
    for await (const entry of (await opendir(current).catch(ifMissing)) ?? []) {
      if (++entries > maxEntries) return false;
      const path = join(current, entry.name);
      if (entry.isDirectory()) folders.push(path);
      if (!entry.isSymbolicLink()) continue;
      const { targets, certain } = await resolver.resolve(path);
      const text = await readlink(path);
      const staysPut = isAbsolute(text) || staysBelow(folder, current, text);
      if (!certain || !staysPut || !allWithin(targets, roots)) return false;
    }
  }
  return true;
}

/** Whether a relative path climbs from `start` no higher than `folder`. After a name, `..` could lead anywhere. */
function staysBelow(folder: string, start: string, path: string): boolean {
  const segments = segmentsOf(path);
  const climb = segments.slice(0, segments.lastIndexOf('..') + 1);
  return climb.every((segment) => segment === '..') && isWithin(join(start, ...climb), folder);
}

interface Protection {
  readonly protect: readonly string[];
  readonly serverFolders: readonly string[];
  readonly reach: Reach;
}

async function areClear(
  mentioned: ReadonlySet<string>,
  resolver: PathResolver,
  { protect, serverFolders, reach }: Protection,
): Promise<boolean> {
  const resolved = await Promise.all(protect.map((path) => resolver.resolve(path)));
  const places = [...new Set([...protect, ...resolved.flatMap(({ targets }) => targets)])];
  const links = resolved.flatMap((resolution) => resolution.links);
  const keptBelow = await placesToKeepBelow(reach, places, links);
  const touches = (path: string) =>
    places.some((place) => isWithin(fold(path), fold(place))) ||
    keptBelow.some((place) => isWithin(fold(place), fold(path)));
  // The server's own folder may not be among `serverFolders`. If it holds a protected place, it is among these.
  const guessedFolders = new Set(places.flatMap(ancestorsOf));

  for (const text of mentioned) {
    const isRelative = !isAbsolute(text);
    for (const path of (isRelative ? serverFolders : ['']).flatMap((folder) => spellings(folder, text))) {
      if ((await resolver.resolve(path)).targets.some(touches)) return false;
    }
    const steps = isRelative ? segmentsOf(join(text)).filter((segment) => segment !== '..') : [];
    const tail = steps.join(sep);
    if (tail === '' || tail.length > MAX_PATH_LENGTH) continue;
    if ([...guessedFolders].some((folder) => touches(join(folder, tail)))) return false;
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

function allWithin(paths: readonly string[], folders: readonly string[]): boolean {
  return paths.every((path) => folders.some((folder) => isWithin(path, folder)));
}

function ancestorsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestorsOf(parent)];
}

const IGNORES_CASE = process.platform === 'darwin' || process.platform === 'win32';

function fold(path: string): string {
  return IGNORES_CASE ? path.normalize().toLowerCase() : path.normalize();
}
