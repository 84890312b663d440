// Which checkpoints came with which ledger. They seal it, and never show it to be complete.
import { replayArchive } from '@actect/jep-ledger';
import { chunksOf, type GivenFile } from './given-file.js';

/** What a browser, a file manager or a mail program adds to a name, and the ending of a ledger's checkpoints. */
const ADDITIONS = / ?\(\d+\)| (- )?copy( \d+)?|\.txt$|\.checkpoints/gi;

/** The same for a ledger, its checkpoints, and a copy of either. */
export const stemOf = ({ file }: GivenFile) => file.name.replace(ADDITIONS, '');

export const isNamedCheckpoints = ({ role, file }: GivenFile) =>
  role === 'checkpoints' && /\.checkpoints/i.test(file.name);

/** A name counts before the content does, since a ledger that was cut no longer fits its own checkpoints. */
export async function pair(
  ledgers: readonly GivenFile[],
  files: readonly GivenFile[],
): Promise<Map<GivenFile, GivenFile>> {
  const pairs = new Map<GivenFile, GivenFile>();
  // The longest asks the most of a ledger.
  const free = new Set(files.filter(isNamedCheckpoints).toSorted((a, b) => b.file.size - a.file.size));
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
  const isOnly = (ledger: GivenFile) =>
    !ledgers.some((other) => other !== ledger && isNamesake(ledger, other));
  await pairBy((ledger, checkpoints) => isNamesake(ledger, checkpoints) && isOnly(ledger));
  await pairBy(fits);
  await pairBy(isNamesake);
  return pairs;
}

async function fits(ledger: GivenFile, { file }: GivenFile): Promise<boolean> {
  const { verified, origin } = await replayArchive(chunksOf(ledger.file), { checkpoints: await file.text() });
  return verified && origin !== undefined;
}
