// Tells the reader's files apart by how they begin, since names get changed on the way.
import { importTrust } from '@actect/audit';
import { describeTrustFile } from '@actect/audit/internal';
import { decodedPart } from '../token.js';

/** A stray file is none of the others. */
export type Role = 'trust file' | 'ledger' | 'bundle' | 'checkpoints' | 'receipts' | 'stray';

export interface GivenFile {
  readonly file: File;
  /** Its name, after the folders that it was given in. */
  readonly path: string;
  role: Role;
  /** Whether the reader says that they kept it themselves, out of the sender's reach. */
  isKept: boolean;
}

const HEAD_BYTES = 16 * 1024;
const CHUNK_BYTES = 256 * 1024;

export async function recognize(file: File, path: string): Promise<GivenFile> {
  // Without its zeros, UTF-16 is recognised too, so that the audit can say what is wrong with it.
  const head = (await file.slice(0, HEAD_BYTES).text()).replace(/[\0\uFFFD]/g, '').trimStart();
  return { file, path, role: roleOf(head, path), isKept: false };
}

function roleOf(head: string, path: string): Role {
  if (/^\{\s*"format"\s*:\s*"actect-bundle"/.test(head)) return 'bundle';
  if (/^\{.*"(authority_scope|event_hash)"\s*:/.test(head)) return 'ledger';
  if (head.startsWith('{') && /"keys"\s*:\s*\[/.test(head)) return 'trust file';
  if (path.endsWith('.checkpoints') || /^.+\r?\n\s*\d+\s+[\w+/]{43}=/.test(head)) return 'checkpoints';
  // A mandate's file holds tokens too, of another type.
  const { typ } = Object(decodedPart(head.split('.', 1)[0] ?? ''));
  return typeof typ === 'string' && typ.endsWith('exec+jwt') ? 'receipts' : 'stray';
}

export const isFromFolder = ({ file, path }: GivenFile) => path !== file.name;

export async function readTrust({ file, path }: GivenFile) {
  const trust = await importTrust(await file.text()).catch((cause: Error) => {
    throw new Error(`the file ${path} cannot be used: ${cause.message}`, { cause });
  });
  return { trust, described: describeTrustFile(path, trust) };
}

/** Whether one adds nothing to the other. A trust file may have another name and layout. */
export async function isCopy(given: GivenFile, other: GivenFile): Promise<boolean> {
  if (
    given.role === 'trust file' &&
    other.role === 'trust file' &&
    isFromFolder(given) === isFromFolder(other)
  ) {
    const fingerprintOf = async (file: GivenFile) =>
      (await readTrust(file).catch(() => {}))?.described.fingerprint;
    const fingerprint = await fingerprintOf(given);
    if (fingerprint) return fingerprint === (await fingerprintOf(other));
  }
  const isSameName =
    given.role === 'trust file' ? given.path === other.path : given.file.name === other.file.name;
  if (!isSameName || given.file.size !== other.file.size) return false;
  const others = chunksOf(other.file);
  for await (const chunk of chunksOf(given.file)) {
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
