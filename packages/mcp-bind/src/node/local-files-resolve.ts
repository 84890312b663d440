// Finds where a path leads on this machine, by every way in which a server might follow it.
import { lstat, readdir, readlink, realpath } from 'node:fs/promises';
import { dirname, isAbsolute, join, parse, sep } from 'node:path';

/** Linux follows at most 40 links. Each other spelling of a name counts as one too. */
const MAX_DETOURS = 40;
const SEPARATORS = sep === '/' ? '/' : /[/\\]/;

export interface Resolution {
  /** Paths without links. There are several if a missing name exists in another Unicode form. */
  readonly targets: string[];
  /** Where each link on the way lies. */
  readonly links: string[];
  /** False if some way could not be followed to its end: a loop, say, or a folder that may not be read. */
  certain: boolean;
}

/** Compares by whole segments. Both paths must be in normal form. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The same for names that differ only in their Unicode form or in the kind of their spaces. */
export function lookOf(name: string): string {
  return name.normalize().replace(/\p{Zs}/gu, ' ');
}

/** It remembers what it has seen, so it serves one call only. */
export class PathResolver {
  readonly #resolutions = new Map<string, Promise<Resolution>>();
  readonly #listings = new Map<string, Promise<Map<string, string[]>>>();

  /** Resolves an absolute path, of which any part may not exist yet. */
  resolve(path: string): Promise<Resolution> {
    return remembered(this.#resolutions, path, async () => {
      if ((await realpath(path).catch(() => undefined)) === path)
        return { targets: [path], links: [], certain: true };
      const found: Resolution = { targets: [], links: [], certain: true };
      await this.#walk(...splitRoot(path), found, { left: MAX_DETOURS });
      return found;
    });
  }

  async #walk(
    start: string,
    segments: string[],
    found: Resolution,
    detours: { left: number },
  ): Promise<void> {
    let folder = start;
    try {
      if (detours.left-- < 0) throw new RangeError('too many links');
      for (const [index, name] of segments.entries()) {
        const here = name === '..' ? dirname(folder) : join(folder, name);
        const stats = await lstat(here).catch(ifMissing);
        if (stats && !stats.isSymbolicLink()) {
          folder = here;
          continue;
        }
        const rest = segments.slice(index + 1);
        if (stats) {
          found.links.push(here);
          const target = await readlink(here);
          const [from, steps] = isAbsolute(target) ? splitRoot(target) : [folder, segmentsOf(target)];
          return await this.#walk(from, [...steps, ...rest], found, detours);
        }
        // Where ".." leads from a missing folder depends on what is later put in its place.
        if (rest.includes('..')) found.certain = false;
        found.targets.push(join(await realpath(folder), name, rest.join(sep)));
        // @modelcontextprotocol/server-filesystem takes, for a missing name, an entry that looks the same.
        for (const twin of (await this.#list(folder)).get(lookOf(name)) ?? []) {
          await this.#walk(folder, [twin, ...rest], found, detours);
        }
        return;
      }
      // Where case does not count, this gives each name as it is stored.
      found.targets.push(await realpath(folder));
    } catch {
      found.certain = false;
      found.targets.push(folder);
    }
  }

  #list(folder: string): Promise<Map<string, string[]>> {
    return remembered(this.#listings, folder, async () => {
      const names = new Map<string, string[]>();
      for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
        const normal = lookOf(name);
        names.set(normal, [...(names.get(normal) ?? []), name]);
      }
      return names;
    });
  }
}

function splitRoot(path: string): [root: string, segments: string[]] {
  const { root } = parse(path);
  return [root, segmentsOf(path.slice(root.length))];
}

export function segmentsOf(path: string): string[] {
  return path.split(SEPARATORS).filter((segment) => segment !== '' && segment !== '.');
}

export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
  return undefined;
}

export function remembered<Key, Value>(memory: Map<Key, Value>, key: Key, compute: () => Value): Value {
  const value = memory.get(key) ?? compute();
  memory.set(key, value);
  return value;
}
