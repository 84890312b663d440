// Tells dropped files apart by how they begin, and hands them to the audit.
import { type Audit, importTrust, type Source, verifyEvidence } from '@actect/audit';

export type Role = 'trust file' | 'evidence' | 'checkpoints' | 'receipts';

export interface GivenFile {
  readonly file: File;
  readonly role: Role;
}

export interface Verification {
  readonly audit: Audit;
  readonly trustFile: string;
  readonly issuers: readonly string[];
}

const HEAD_BYTES = 16 * 1024;

export async function recognize(file: File): Promise<GivenFile> {
  const head = (await file.slice(0, HEAD_BYTES).text()).trimStart();
  let role: Role = 'evidence';
  if (/"keys"\s*:/.test(head) && !head.includes('event_hash')) role = 'trust file';
  else if (head.startsWith('eyJ')) role = 'receipts';
  else if (file.name.endsWith('.checkpoints') || /^[^{].*\r?\n\d+\r?\n/.test(head)) role = 'checkpoints';
  return { file, role };
}

const having = (files: readonly GivenFile[], role: Role) =>
  files.filter((given) => given.role === role).map(({ file }) => file);

/** What the reader must still do, if anything. */
export function missing(files: readonly GivenFile[]): string | undefined {
  const { length } = having(files, 'trust file');
  // Letting the later one win would let a file sent as evidence choose whom to trust.
  if (length > 1) return 'More than one of these is a trust file. Keep only your own.';
  if (having(files, 'evidence').length === 0)
    return 'Now add a bundle, or a ledger with its .checkpoints file.';
  return length === 0 ? 'Now add your trust file.' : undefined;
}

export async function verifyFiles(
  files: readonly GivenFile[],
  onProgress: (events: number) => void,
): Promise<Verification> {
  const trustFile = having(files, 'trust file')[0] as File;
  const trust = await importTrust(await trustFile.text()).catch((cause: Error) => {
    throw new Error(`the file ${trustFile.name} cannot be used: ${cause.message}`, { cause });
  });
  const held = new Set(having(files, 'checkpoints'));
  const sources = having(files, 'evidence').map((file): Source => {
    // A ledger's own checkpoints seal it. Only those kept elsewhere show that it is complete.
    const own = [...held].find(({ name }) => name === `${file.name}.checkpoints`);
    if (own) held.delete(own);
    return { name: file.name, readArchive: () => chunksOf(file), readCheckpoints: () => own?.text() ?? '' };
  });
  const texts = (list: Iterable<File>) => Promise.all([...list].map((file) => file.text()));
  const audit = await verifyEvidence(sources, trust, {
    run: true,
    heldCheckpoints: await texts(held),
    heldReceipts: await texts(having(files, 'receipts')),
    onProgress: ({ events }) => onProgress(events),
  });
  return { audit, trustFile: trustFile.name, issuers: trust.issuers };
}

const CHUNK_BYTES = 256 * 1024;

/** Each read also lets the page paint. */
async function* chunksOf(file: File): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < file.size; start += CHUNK_BYTES) {
    yield new Uint8Array(await file.slice(start, start + CHUNK_BYTES).arrayBuffer());
  }
}
