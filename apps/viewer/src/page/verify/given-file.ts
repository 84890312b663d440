// Tells the reader's files apart by how they begin, since names get changed on the way.
import { importTrust, importWitnessPolicy } from '@actect/audit';
import { describeTrustFile } from '@actect/audit/internal';
import { rangeInName, segmentStartIn } from '@actect/jep-ledger/internal';
import { decodedPart } from '../token.js';

/** By the end of the name. A segment is known by its name alone, which gives the events that it must hold. */
const SEGMENT_ROLES = {
  '.jsonl': 'segment',
  '.jsonl.checkpoints': 'checkpoints of a segment',
  '.hashes': 'hashes of an archived segment',
} as const;

/** A stray file is none of the others. */
export type Role =
  | 'trust file'
  | 'ledger'
  | 'bundle'
  | 'checkpoints'
  | 'receipts'
  | 'witness policy'
  | 'cosignatures'
  | (typeof SEGMENT_ROLES)[keyof typeof SEGMENT_ROLES]
  | 'stray';

export interface GivenFile {
  readonly file: File;
  /** Its name, after the folders that it was given in. */
  readonly path: string;
  role: Role;
  /** The number of a ledger's first event, which is not 0 if it continues earlier segments. */
  readonly start: number;
  /** Whether the reader says that they kept it themselves, out of the sender's reach. */
  isKept: boolean;
}

const HEAD_BYTES = 16 * 1024;
const CHUNK_BYTES = 256 * 1024;

/** What a browser, a file manager or a mail program adds to a name. */
const ADDITIONS = / ?\(\d+\)| (- )?copy( \d+)?|\.txt$/gi;

export async function recognize(file: File, path: string): Promise<GivenFile> {
  // Without its zeros, UTF-16 is recognised too, so that the audit can say what is wrong with it.
  const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\uFFFD]/g, '').trimStart();
  const role = segmentRoleOf(file.name.replace(ADDITIONS, '')) ?? roleOf(head, file.name);
  const start = role === 'ledger' ? segmentStartIn(new TextEncoder().encode(head))?.tip.size : undefined;
  return { file, path, role, start: start ?? 0, isKept: false };
}

function segmentRoleOf(name: string): Role | undefined {
  return rangeInName(name) && SEGMENT_ROLES[name.slice(name.indexOf('.')) as keyof typeof SEGMENT_ROLES];
}

function roleOf(head: string, name: string): Role {
  if (/^\{\s*"format"\s*:\s*"actect-bundle"/.test(head)) return 'bundle';
  if (/^\{.*"(authority_scope|event_hash)"\s*:/.test(head)) return 'ledger';
  if (head.startsWith('{') && /"keys"\s*:\s*\[/.test(head)) return 'trust file';
  if (/^.+\r?\n\s*\d+\s+[\w+/]{43}=/.test(head))
    return /\.cosignatures/i.test(name) ? 'cosignatures' : 'checkpoints';
  if (/^[ \t]*witness\s+\S+\s+\S+\+[0-9a-f]{8}\+/m.test(head)) return 'witness policy';
  // A mandate's file holds tokens too, of another type.
  const { typ } = Object(decodedPart(head.split('.', 1)[0] ?? ''));
  return typeof typ === 'string' && typ.endsWith('exec+jwt') ? 'receipts' : 'stray';
}

/** With its closing slash. It is empty for a file that was given by itself. */
export const folderOf = ({ path, file }: GivenFile) => path.slice(0, -file.name.length);

export const isFromFolder = (given: GivenFile) => folderOf(given) !== '';

/** The same for a ledger, its checkpoints, and a copy of either. */
export const stemOf = ({ file }: GivenFile) => file.name.replace(ADDITIONS, '').replace(/\.checkpoints/i, '');

export async function readTrust({ file, path }: GivenFile) {
  const trust = await importTrust(await file.text()).catch(unusable(path));
  return { trust, described: describeTrustFile(path, trust) };
}

export async function readWitnessPolicy({ file, path }: GivenFile) {
  return importWitnessPolicy(await file.text()).catch(unusable(path));
}

const unusable =
  (path: string) =>
  (cause: Error): never => {
    throw new Error(`the file ${path} cannot be used: ${cause.message}`, { cause });
  };

/** Whether a file adds nothing to the others. */
export async function hasCopy(given: GivenFile, others: readonly GivenFile[]): Promise<boolean> {
  const { role, file } = given;
  const isTrust = role === 'trust file';
  // The reader's policy counts, though the sender's folder may hold the very same.
  const isUsedAlike = (other: GivenFile) =>
    role !== 'witness policy' || isFromFolder(other) === isFromFolder(given);
  const candidates = others.filter((other) =>
    isTrust
      ? other.role === role && isFromFolder(other) === isFromFolder(given)
      : other.file.name === file.name && other.file.size === file.size && isUsedAlike(other),
  );
  for (const other of candidates) if (await (isTrust ? trustsSame : hasSameBytes)(given, other)) return true;
  return false;
}

async function trustsSame(...files: GivenFile[]): Promise<boolean> {
  const fingerprints = files.map(async (given) => (await readTrust(given)).described.fingerprint);
  const [one, other] = await Promise.all(fingerprints).catch(() => []);
  return one !== undefined && one === other;
}

async function hasSameBytes(one: GivenFile, other: GivenFile): Promise<boolean> {
  const others = chunksOf(other.file);
  for await (const chunk of chunksOf(one.file)) {
    const { value } = await others.next();
    if (chunk.some((byte, index) => byte !== value[index])) return false;
  }
  return true;
}

/** Each read also lets the page paint. */
export async function* chunksOf(file: File): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < file.size; start += CHUNK_BYTES) {
    yield new Uint8Array(await file.slice(start, start + CHUNK_BYTES).arrayBuffer());
  }
}
