// Hands the reader's files to the audit.
import { type Audit, verifyEvidence } from '@actect/audit';
import { FOR_REPORT } from '@actect/audit/internal';
import type { Verdict } from '../verdict/verdict.js';
import { type GivenFile, isFromFolder, type Role, readTrust, readWitnessPolicy } from './given-file.js';
import type { Selection } from './selection.js';
import { sourcesOf } from './sources.js';

export async function check(selection: Selection, onProgress: (events: number) => void): Promise<Verdict> {
  const {
    names,
    trustFiles,
    witnessPolicies: [policy],
    kept,
    leftOut,
  } = selection;
  const trustFile = trustFiles[0] as GivenFile;
  const { trust, described } = await readTrust(trustFile);
  const keptTexts = (wanted: Role) =>
    Promise.all(kept.filter(({ role }) => role === wanted).map(({ file }) => file.text()));
  const audit = await verifyEvidence(await sourcesOf(selection), trust, {
    ...FOR_REPORT,
    heldCheckpoints: await keptTexts('checkpoints'),
    heldReceipts: await keptTexts('receipts'),
    witnesses: policy && (await readWitnessPolicy(policy)),
    onProgress: ({ events }) => onProgress(events),
  });
  return {
    audit,
    provenance: { time: Math.floor(Date.now() / 1000), trust: described },
    check: {
      leftOut: leftOut.map((given) => names.get(given) as string),
      isTrustFromFolder: isFromFolder(trustFile),
    },
  };
}

/** The names of the ledgers whose checkpoints the reader has yet to give, if that is all that the audit failed on. */
export function awaitingCheckpoints({ findings, sources }: Audit): string[] {
  // Without its own checkpoints a ledger has no origin, so those that were kept or cosigned match nothing.
  const errors = findings.filter(
    ({ severity, code }) =>
      severity === 'error' && code !== 'AUDIT_CHECKPOINT_UNMATCHED' && code !== 'AUDIT_UNWITNESSED',
  );
  const awaiting = errors.flatMap(({ code, source = -1 }) => {
    const { name, origin } = sources[source] ?? {};
    return code === 'AUDIT_UNSEALED' && name && origin === undefined ? name : [];
  });
  return awaiting.length === errors.length ? awaiting : [];
}
