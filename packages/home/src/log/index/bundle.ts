import type { Bundle, ExportOptions, Source } from '@actect/audit';
import { bestWitnessed, bundleOf, Selection } from '@actect/audit/internal';
import type { TokenId } from '@actect/guard';
import { identityOf } from '@actect/guard/internal';
import { decodeCheckpoint, type JEPEvent, type LedgerStorage, verifyEventProof } from '@actect/jep-ledger';
import { look } from '@actect/jep-ledger/internal';
import type { Home } from '../../home.js';
import { useIndex } from './use-index.js';

/** What `exportBundle` gives for a mandate, in time that follows the bundle's size. It gives nothing if it cannot. */
export function exportByIndex(
  home: Home,
  storage: LedgerStorage,
  source: Source,
  options: ExportOptions & { mandate: TokenId },
): Promise<Bundle | undefined> {
  return useIndex(home, storage, async (index) => {
    const note = (await look(storage, { seal: true })).seal?.checkpoint;
    if (note === undefined) return undefined;
    const latest = decodeCheckpoint(note);
    const cosigned = (await source.readCosignatures?.()) ?? '';
    const seals = { cosigned, checkpoints: cosigned && (await storage.readCheckpoints()) };
    // A guard may have sealed more events meanwhile.
    await index.update();

    const selection = new Selection(options.mandate);
    const found = new Map<number, JEPEvent>();
    for await (const event of index.eventsUnder(identityOf(options.mandate))) {
      selection.add(event);
      found.set(event.sequence, event);
    }
    const chosen = selection.finish();
    const head = bestWitnessed(latest, seals, (chosen.at(-1) ?? 0) + 1);
    const sealed = chosen.filter((sequence) => sequence < head.size);
    if (sealed.length === 0) return undefined;
    const paths = await index.prove(sealed, head);
    const events = sealed.map((sequence, at) => ({
      event: found.get(sequence) as JEPEvent,
      path: paths[at] ?? [],
    }));
    for (const proof of events) verifyEventProof(proof, head);
    return bundleOf({ head, events, unsealed: chosen.length - sealed.length }, source, options);
  });
}
