import { type Checkpoint, decodeCheckpoint, splitCheckpoints } from '@actect/jep-ledger';
import { mergeNotes, parseNote } from '@actect/jep-ledger/internal';
import { headOf } from '../reading/seals.js';

/** A source's checkpoints: those stored with it, and those that witnesses have cosigned. */
export interface Seals {
  readonly checkpoints: string;
  readonly cosigned: string;
}

/** A bundle takes only a checkpoint by the log's current key, since an earlier one may have been withdrawn as compromised. */
export const signerOf = (note: string | undefined) =>
  note && headOf(note) && parseNote(note).signatures[0]?.id;

/**
 * The checkpoint that a bundle's proofs should lead to: of the ledger's own that cover `size` events, the one with the
 * most cosignatures, and with those on it. If there is none, it is `plain`.
 */
export function bestWitnessed(plain: Checkpoint, { checkpoints, cosigned }: Seals, size: number): Checkpoint {
  if (cosigned === '') return plain;
  const stored = splitCheckpoints(checkpoints);
  const currentKey = signerOf(stored.at(-1));
  const candidates = mergeNotes(splitCheckpoints(cosigned).filter(headOf)).flatMap((note) => {
    const { text, signatures } = parseNote(note);
    const own = stored.findLast((other) => other.startsWith(`${text}\n`));
    if (!own || signerOf(own) !== currentKey) return [];
    const head = decodeCheckpoint(mergeNotes([own, note])[0] as string);
    const count = signatures.filter(({ name }) => name !== head.origin).length;
    return head.size >= Math.min(size, plain.size) ? { head, count } : [];
  });
  return candidates.sort((a, b) => b.count - a.count || b.head.size - a.head.size)[0]?.head ?? plain;
}
