// The files that the reader has given, and the use that each is put to.
import { groupBy } from '../group-by.js';
import { type GivenFile, isCopy, isFromFolder, type Role } from './given-file.js';
import { isNamedCheckpoints, pair, stemOf } from './pairing.js';

export interface Selection {
  readonly files: readonly GivenFile[];
  /** Different for each file, even if their paths are not. */
  readonly names: ReadonlyMap<GivenFile, string>;
  /** A check needs exactly one. */
  readonly trustFiles: readonly GivenFile[];
  readonly evidence: readonly GivenFile[];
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
  const countOf = (role: Role, stem: string) =>
    having(files, role).filter((file) => stemOf(file) === stem).length;
  for (const given of added) {
    let isNew = true;
    // Two ledgers of one name may have the very same checkpoints.
    const isAwaited =
      given.role === 'checkpoints' &&
      countOf('ledger', stemOf(given)) > countOf('checkpoints', stemOf(given));
    for (const other of isAwaited ? [] : files) isNew &&= !(await isCopy(given, other));
    if (isNew) files.push(given);
  }
  // A ledger that was emptied or overwritten must fail the check, and not slip out of it as a stray file.
  const sealed = new Set(files.filter(isNamedCheckpoints).map(stemOf));
  for (const given of having(files, 'stray'))
    if (sealed.has(stemOf(given)) && countOf('ledger', stemOf(given)) === 0) given.role = 'ledger';
  return files;
}

export async function select(files: readonly GivenFile[]): Promise<Selection> {
  const trusts = having(files, 'trust file');
  // A folder of evidence may hold its sender's trust file, which must not take the place of the reader's.
  const own = trusts.filter((given) => !isFromFolder(given));
  const trustFiles = own.length > 0 ? own : trusts;
  const evidence = having(files, 'ledger', 'bundle');
  const kept = having(files, 'checkpoints', 'receipts').filter(({ isKept }) => isKept);
  const ownCheckpoints = await pair(having(files, 'ledger'), files);
  const used = new Set([...trustFiles, ...evidence, ...kept, ...ownCheckpoints.values()]);
  const names = new Map(
    [...groupBy(files, ({ path }) => path)].flatMap(([path, namesakes]) =>
      namesakes.map((given, index) => [given, index === 0 ? path : `${path} #${index + 1}`] as const),
    ),
  );
  return {
    files,
    names,
    trustFiles,
    evidence,
    ownCheckpoints,
    kept,
    leftOut: files.filter((given) => !used.has(given)),
  };
}

/** What the reader must still do, if anything. */
export function missing({ trustFiles, evidence }: Selection): string | undefined {
  // Letting the later one win would let a file sent as evidence choose whom to trust.
  if (trustFiles.length > 1) return 'More than one of these is a trust file. Keep only your own.';
  if (evidence.length === 0) return 'Now add a bundle, or a ledger with its .checkpoints file.';
  return trustFiles.length === 0 ? 'Now add your trust file.' : undefined;
}
