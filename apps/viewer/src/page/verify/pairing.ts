// Which checkpoints came with which ledger. They seal it, and never show it to be complete.
import { replayArchive } from '@actect/jep-ledger';
import { chunksOf, folderOf, type GivenFile, stemOf } from './given-file.js';

export const isNamedCheckpoints = ({ file }: GivenFile) => /\.checkpoints/i.test(file.name);

/** A name counts before the content does, since a ledger that was cut no longer fits its own checkpoints. */
export async function pair(
  ledgers: readonly GivenFile[],
  candidates: readonly GivenFile[],
): Promise<Map<GivenFile, GivenFile>> {
  const pairs = new Map<GivenFile, GivenFile>();
  // The longest asks the most of a ledger.
  const free = new Set(candidates.filter(isNamedCheckpoints).toSorted((a, b) => b.file.size - a.file.size));
  async function pairBy(belongs: (ledger: GivenFile, checkpoints: GivenFile) => boolean | Promise<boolean>) {
    for (const ledger of ledgers) {
      for (const checkpoints of free) {
        if (pairs.has(ledger) || !(await belongs(ledger, checkpoints))) continue;
        pairs.set(ledger, checkpoints);
        free.delete(checkpoints);
      }
    }
  }
  const isNamesake = (ledger: GivenFile, other: GivenFile) => stemOf(ledger) === stemOf(other);
  const isBeside = (ledger: GivenFile, other: GivenFile) =>
    isNamesake(ledger, other) && folderOf(ledger) === folderOf(other);
  for (const isLike of [isBeside, isNamesake]) {
    const isOnly = (ledger: GivenFile) => !ledgers.some((other) => other !== ledger && isLike(ledger, other));
    await pairBy((ledger, checkpoints) => isLike(ledger, checkpoints) && isOnly(ledger));
  }
  await pairBy(fits);
  await pairBy(isNamesake);
  return pairs;
}

async function fits(ledger: GivenFile, { file }: GivenFile): Promise<boolean> {
  const { verified, origin } = await replayArchive(chunksOf(ledger.file), {
    checkpoints: await file.text(),
    earlierSegments: 'unchecked',
  });
  return verified && origin !== undefined;
}
