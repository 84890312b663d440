// A caller can send a move together with a read below its destination. The read is then decided while that path
// holds nothing, and runs once it holds whatever was moved. So a folder may move only if all it leads to is allowed.
import { opendir, readlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { ifMissing, isWithin, type PathResolver, segmentsOf } from './local-files-resolve.js';

export interface MoveRules {
  readonly maxEntries: number;
  /** Whether a link may lead to this path, which has no links in it. */
  mayLeadTo(target: string): boolean;
}

/** Looks at every link in the folder, and at every link in the folders that those lead to. */
export async function isSafeToMove(
  moved: string,
  resolver: PathResolver,
  { maxEntries, mayLeadTo }: MoveRules,
): Promise<boolean> {
  let entries = 0;
  const folders = new Set([moved]);
  for (const folder of folders) {
    for await (const entry of (await opendir(folder).catch(ifMissing)) ?? []) {
      if (++entries > maxEntries) return false;
      const path = join(folder, entry.name);
      if (entry.isDirectory()) folders.add(path);
      if (!entry.isSymbolicLink()) continue;
      const { targets, certain } = await resolver.resolve(path);
      if (!certain || !targets.every(mayLeadTo)) return false;
      if (isWithin(folder, moved) && !keepsItsTarget(await readlink(path), folder, moved)) return false;
      for (const target of targets) folders.add(target);
    }
  }
  return true;
}

/** A relative link must climb no higher than the moved folder. After a name, `..` could lead anywhere. */
function keepsItsTarget(link: string, folder: string, moved: string): boolean {
  if (isAbsolute(link)) return true;
  const segments = segmentsOf(link);
  const climb = segments.slice(0, segments.lastIndexOf('..') + 1);
  return climb.every((segment) => segment === '..') && isWithin(join(folder, ...climb), moved);
}
