import { stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import type { PathCheck } from '@actect/act';
import type { FactQuery, Facts } from '@actect/guard/internal';
import { type Mention, possiblePaths, type Reach, reachOf } from './local-files-arguments.js';
import { isSafeToMove } from './local-files-move.js';
import { ifMissing, isWithin, PathResolver, remembered, segmentsOf } from './local-files-resolve.js';
import { fold, isUnknownShare, systemSpellings } from './local-files-systems.js';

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
    const protections = new Map<Reach, Promise<Protection>>();
    const protectionAt = (reach: Reach) =>
      remembered(protections, reach, () => protectionOf(protect, reach, resolver));
    const mentions = protect.length > 0 ? possiblePaths(query) : [];
    const move =
      reachOf(query) === 'place' ? { maxMovedEntries, protection: await protectionAt('place') } : undefined;
    const [escaping, touching] = await Promise.all([
      findFailing(query.paths, (check) => staysInside(check, resolver, move)),
      findFailing(mentions, async (mention) =>
        isClear(mention, resolver, await protectionAt(mention.reach), serverFolders),
      ),
    ]);
    const refused = touching ?? escaping;
    return {
      pathsStayInside: query.paths.length > 0 ? !escaping : undefined,
      guardFilesUntouched: mentions.length > 0 ? !touching : undefined,
      ...(refused && { refusedArgument: refused.argument }),
    };
  };
}

async function findFailing<Item>(
  items: readonly Item[],
  passes: (item: Item) => Promise<boolean>,
): Promise<Item | undefined> {
  for (const item of items) if (!(await passes(item))) return item;
  return undefined;
}

async function staysInside(
  { path, root }: PathCheck,
  resolver: PathResolver,
  move: { maxMovedEntries: number; protection: Protection } | undefined,
): Promise<boolean> {
  // Such as `C:/docs` where there are no drives. A server would take it for a relative path.
  if (!isAbsolute(path)) return false;
  const [granted, asked] = await Promise.all([
    grantedFolders(resolve(root), resolve(path), resolver),
    resolver.resolve(resolve(path)),
  ]);
  const isGranted = (target: string) => granted.some((folder) => isWithin(target, folder));
  if (!asked.certain || !asked.targets.every(isGranted)) return false;
  if (!move) return true;
  const { maxMovedEntries: maxEntries, protection } = move;
  const mayLeadTo = (target: string) => isGranted(target) && !protection.isTouchedBy(target);
  for (const target of asked.targets) {
    if (!(await isSafeToMove(target, resolver, { maxEntries, mayLeadTo }))) return false;
  }
  return true;
}

/** Where the root leads. The path may spell it in another Unicode form, as long as that names no other folder. */
async function grantedFolders(root: string, path: string, resolver: PathResolver): Promise<string[]> {
  const granted = await resolver.resolve(root);
  if (!granted.certain) return [];
  const spelling = path.split(sep, root.split(sep).length).join(sep);
  if (spelling === root || spelling.normalize() !== root.normalize()) return granted.targets;
  const others = (await resolver.resolve(spelling)).targets.filter(
    (target) => !granted.targets.includes(target),
  );
  const stats = await Promise.all(others.map((target) => stat(target).catch(ifMissing)));
  return stats.some(Boolean) ? [] : [...granted.targets, ...others];
}

interface Protection {
  readonly places: readonly string[];
  /** The server's own folder may not be among `serverFolders`. If it holds a protected place, it is among these. */
  readonly guessedFolders: readonly string[];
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
  return { places, guessedFolders: [...new Set(places.flatMap(ancestorsOf))], isTouchedBy };
}

async function isClear(
  mention: Mention,
  resolver: PathResolver,
  { places, guessedFolders, isTouchedBy }: Protection,
  serverFolders: readonly string[],
): Promise<boolean> {
  for (const text of systemSpellings(mention.text)) {
    // Text such as `// a comment` begins like a share, and is none.
    if (isUnknownShare(text, [...serverFolders, ...places]))
      return !mention.isPath && !/\$|^..[?.]/.test(text);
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
