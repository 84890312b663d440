// The files that the reader has given, and the use that each is put to.
import { groupBy } from '../group-by.js';
import { type GivenFile, hasCopy, isFromFolder, type Role, stemOf } from './given-file.js';
import { isNamedCheckpoints, pair } from './pairing.js';

export interface Selection {
  /** The stray ones come last, here and in `leftOut`, so that a long list of them hides no other. */
  readonly files: readonly GivenFile[];
  /** Different for each file, even if their paths are not. */
  readonly names: ReadonlyMap<GivenFile, string>;
  /** A check needs exactly one. */
  readonly trustFiles: readonly GivenFile[];
  /** The reader's own. A check takes at most one, and only with one do cosignatures count. */
  readonly witnessPolicies: readonly GivenFile[];
  readonly cosignatures: readonly GivenFile[];
  /** Ledgers and bundles. */
  readonly evidence: readonly GivenFile[];
  /** A long ledger's closed segments, with their checkpoints and hashes. */
  readonly segmentFiles: readonly GivenFile[];
  /** By ledger. */
  readonly ownCheckpoints: ReadonlyMap<GivenFile, GivenFile>;
  /** The checkpoints and receipts that the reader says they kept. Nothing else counts as held elsewhere. */
  readonly kept: readonly GivenFile[];
  readonly leftOut: readonly GivenFile[];
}

const having = (files: readonly GivenFile[], ...roles: Role[]) =>
  files.filter(({ role }) => roles.includes(role));

/** No file replaces another, and one that is here already is not added again. */
export async function withAdded(
  present: readonly GivenFile[],
  added: readonly GivenFile[],
): Promise<GivenFile[]> {
  const files = [...present];
  const countOf = (wanted: Role, namesake: GivenFile) =>
    files.filter((other) => other.role === wanted && stemOf(other) === stemOf(namesake)).length;
  for (const given of added) {
    // Two ledgers of one name may have the very same checkpoints.
    const isAwaited =
      given.role === 'checkpoints' && countOf('ledger', given) > countOf('checkpoints', given);
    if (isAwaited || !(await hasCopy(given, files))) files.push(given);
  }
  // Half of a pair that was emptied or overwritten must fail the check, and not slip out of it as a stray file.
  for (const given of having(files, 'stray')) {
    const [role, partner]: [Role, Role] = isNamedCheckpoints(given)
      ? ['checkpoints', 'ledger']
      : ['ledger', 'checkpoints'];
    if (countOf(partner, given) > 0 && countOf(role, given) === 0) given.role = role;
  }
  return files;
}

export async function select(all: readonly GivenFile[]): Promise<Selection> {
  const files = all.toSorted((a, b) => Number(a.role === 'stray') - Number(b.role === 'stray'));
  const trusts = having(files, 'trust file');
  // A folder of evidence may hold its sender's trust file, which must not take the place of the reader's.
  const own = trusts.filter((given) => !isFromFolder(given));
  const trustFiles = own.length > 0 ? own : trusts;
  const witnessPolicies = having(files, 'witness policy').filter((given) => !isFromFolder(given));
  const cosignatures = witnessPolicies.length > 0 ? having(files, 'cosignatures') : [];
  const evidence = having(files, 'ledger', 'bundle');
  const segmentFiles =
    evidence.length + having(files, 'segment').length > 0
      ? having(files, 'segment', 'checkpoints of a segment', 'hashes of an archived segment')
      : [];
  const kept = having(files, 'checkpoints', 'receipts').filter(({ isKept }) => isKept);
  const ownCheckpoints = await pair(having(files, 'ledger'), having(files, 'checkpoints'));
  const used = new Set([
    ...trustFiles,
    ...witnessPolicies,
    ...cosignatures,
    ...evidence,
    ...segmentFiles,
    ...kept,
    ...ownCheckpoints.values(),
  ]);
  const names = new Map(
    [...groupBy(files, ({ path }) => path)].flatMap(([path, namesakes]) =>
      namesakes.map((given, index) => [given, index === 0 ? path : `${path} #${index + 1}`] as const),
    ),
  );
  return {
    files,
    names,
    trustFiles,
    witnessPolicies,
    cosignatures,
    evidence,
    segmentFiles,
    ownCheckpoints,
    kept,
    leftOut: files.filter((given) => !used.has(given)),
  };
}

/** What the reader must still do, if anything. */
export function missing({
  trustFiles,
  witnessPolicies,
  evidence,
  segmentFiles,
}: Selection): string | undefined {
  // Letting the later one win would let a file sent as evidence choose whom to trust.
  if (trustFiles.length > 1) return 'More than one of these is a trust file. Keep only your own.';
  if (witnessPolicies.length > 1) return 'More than one of these is a witness policy. Keep only your own.';
  if (evidence.length + segmentFiles.length === 0)
    return 'Now add a bundle, a ledger with its .checkpoints file, or a folder of segments.';
  return trustFiles.length === 0 ? 'Now add your trust file.' : undefined;
}
