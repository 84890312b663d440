import { fdatasyncSync, fstatSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { LedgerError } from '../errors.js';
import type { StoredSeal } from '../storage.js';
import { splitCheckpoints } from '../tlog/checkpoint.js';
import { SIGNATURE_PREFIX } from '../tlog/note.js';
import {
  appendWhole,
  cutBack,
  errorCode,
  flushFolderOf,
  ifPresent,
  OWNER_ONLY,
  readRange,
  withFile,
} from './files.js';

/** Enough for the last checkpoint, even with many cosignatures and a torn one after it. */
const TAIL_BYTES = 64 * 1024;

/** Origin, size, root, an empty line and a signature. */
const CHECKPOINT_LINES = 5;

/** A whole Ed25519 signature line that has lost only its newline. */
const UNENDED_SIGNATURE = new RegExp(`^${SIGNATURE_PREFIX}\\S+ \\S{91}=$`);

const checkpointsPath = (archive: string) => `${archive}.checkpoints`;
const treePath = (archive: string) => `${archive}.tree`;

/** Leaves out a checkpoint that is still being written, or that a crash cut short. */
export function readCheckpointsFile(archive: string): string {
  const bytes = ifPresent(() => readFileSync(checkpointsPath(archive)));
  return bytes?.toString('utf8', 0, wholeLength(bytes)) ?? '';
}

export function readSeal(archive: string): Partial<StoredSeal> {
  // The tree is written last, so a reader without the lock must read it first.
  const tree = ifPresent(() => readFileSync(treePath(archive), 'utf8'));
  const tail = ifPresent(() => withFile(checkpointsPath(archive), 'r', readTail));
  return { checkpoint: splitCheckpoints(tail?.text ?? '').at(-1), tree };
}

/** The checkpoint goes first. After a crash the tree may be behind it or unreadable, but never ahead. */
export function writeSeal(archive: string, { checkpoint, tree }: StoredSeal): void {
  const path = checkpointsPath(archive);
  withFile(path, 'a+', (fd) => {
    const { text, end } = readTail(fd);
    if (end < fstatSync(fd).size) cutBack(path, fd, end);
    appendWhole(path, fd, end, text.endsWith('=') ? `\n${checkpoint}` : checkpoint);
    fdatasyncSync(fd);
    if (end === 0) flushFolderOf(archive);
  });
  const temporary = `${treePath(archive)}.tmp`;
  writeFileSync(temporary, tree, { mode: OWNER_ONLY });
  try {
    renameSync(temporary, treePath(archive));
  } catch (error) {
    if (!['EPERM', 'EACCES', 'EBUSY'].includes(errorCode(error) ?? '')) throw error;
    // Windows replaces no file that is open, as in a virus scanner. Only the lock's holder reads the tree.
    writeFileSync(treePath(archive), tree, { mode: OWNER_ONLY });
  }
}

function readTail(fd: number): { text: string; end: number } {
  const { size } = fstatSync(fd);
  const start = Math.max(0, size - TAIL_BYTES);
  const bytes = readRange(fd, start, size);
  const length = wholeLength(bytes);
  if (length === 0 && start > 0) {
    throw new LedgerError('LEDGER_CHECKPOINT_MALFORMED', 'the checkpoints file does not end in a checkpoint');
  }
  return { text: bytes.toString('utf8', 0, length), end: start + length };
}

/** The length without a torn last checkpoint. Other damage stays in, to be reported and never cut off. */
function wholeLength(bytes: Buffer): number {
  if (UNENDED_SIGNATURE.test(bytes.toString('utf8', bytes.lastIndexOf('\n') + 1))) return bytes.length;
  const length = signedLength(bytes);
  const endedLines = bytes.toString('utf8', length).trimStart().split('\n').length - 1;
  return endedLines < CHECKPOINT_LINES ? length : bytes.length;
}

/** The length up to the end of the last whole signature line. */
function signedLength(bytes: Buffer): number {
  const wholeLines = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
  const signature = wholeLines.lastIndexOf(`\n${SIGNATURE_PREFIX}`);
  return signature === -1 ? 0 : wholeLines.indexOf('\n', signature + 1) + 1;
}
