// Hands the reader's files to the audit.
import { type Audit, type Source, verifyEvidence } from '@actect/audit';
import { FOR_REPORT } from '@actect/audit/internal';
import type { Verdict } from '../verdict/verdict.js';
import { chunksOf, type GivenFile, isFromFolder, type Role, readTrust } from './given-file.js';
import type { Selection } from './selection.js';

export async function check(selection: Selection, onProgress: (events: number) => void): Promise<Verdict> {
  const { names, trustFiles, evidence, ownCheckpoints, kept, leftOut } = selection;
  const nameOf = (given: GivenFile) => names.get(given) as string;
  const trustFile = trustFiles[0] as GivenFile;
  const { trust, described } = await readTrust(trustFile);
  const sources = evidence.map(
    (given): Source => ({
      name: nameOf(given),
      readArchive: () => chunksOf(given.file),
      readCheckpoints: () => ownCheckpoints.get(given)?.file.text() ?? '',
      heldElsewhere: given.isKept,
    }),
  );
  const keptTexts = (wanted: Role) =>
    Promise.all(kept.filter(({ role }) => role === wanted).map(({ file }) => file.text()));
  const audit = await verifyEvidence(sources, trust, {
    ...FOR_REPORT,
    heldCheckpoints: await keptTexts('checkpoints'),
    heldReceipts: await keptTexts('receipts'),
    onProgress: ({ events }) => onProgress(events),
  });
  return {
    audit,
    provenance: { time: Math.floor(Date.now() / 1000), trust: described },
    check: { leftOut: leftOut.map(nameOf), isTrustFromFolder: isFromFolder(trustFile) },
  };
}

/** The ledgers whose checkpoints the reader has yet to give, if that is all that the audit failed on. */
export function awaitingCheckpoints(
  { findings }: Audit,
  { evidence, ownCheckpoints }: Selection,
): GivenFile[] {
  // Without its own checkpoints a ledger has no name, so those that the reader kept match nothing.
  const errors = findings.filter(
    ({ severity, code }) => severity === 'error' && code !== 'AUDIT_CHECKPOINT_UNMATCHED',
  );
  const awaiting = errors.flatMap(({ code, source = -1 }) => {
    const given = evidence[source];
    return code === 'AUDIT_UNSEALED' && given?.role === 'ledger' && !ownCheckpoints.has(given) ? given : [];
  });
  return awaiting.length === errors.length ? awaiting : [];
}
