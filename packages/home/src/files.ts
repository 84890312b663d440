import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { BoundedBuffer } from '@actect/core/internal';
import { CliError, codeOf, messageOf } from './errors.js';
import { RETYPE_QUOTES } from './quotes.js';

export const OWNER_ONLY_FILE = 0o600;
const OWNER_ONLY_FOLDER = 0o700;

/** In place of a file's name: standard input or output. */
export const STANDARD_STREAM = '-';

const MAX_TEXT_BYTES = 16 * 1024 * 1024;
const RENAME_TRIES = 100;
const RENAME_PAUSE_MS = 20;
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** A host starts a command without a shell, so `~` can arrive unexpanded. */
export function absolutePath(path: string, base = '.'): string {
  return resolve(base, /^~($|[/\\])/.test(path) ? join(homedir(), path.slice(1)) : path);
}

/** Reads a small UTF-8 file, less its byte order mark. `what` names it in errors: "the policy file". */
export function readTextFile(path: string, what: string, maxBytes = MAX_TEXT_BYTES): string {
  return readExactText(path, what, maxBytes).replace(/^\ufeff/, '');
}

/** Keeps the byte order mark, for a file that is written back. */
export function readExactText(path: string, what: string, maxBytes = MAX_TEXT_BYTES): string {
  const whole = new BoundedBuffer(maxBytes, () => malformedFile(path, what, `it is over ${maxBytes} bytes`));
  for (const chunk of chunksOf(path, what)) whole.append(chunk);
  return decodeText(whole.bytes, path, what);
}

export function decodeText(bytes: Uint8Array, path: string, what: string): string {
  // UTF-16 without its byte order mark can pass for UTF-8 with a zero in every other byte.
  if (isUtf8(bytes) && !bytes.includes(0)) return utf8.decode(bytes);
  throw malformedFile(path, what, 'it is not UTF-8 text; save it as UTF-8, not as UTF-16 or a code page');
}

/** Reads a file and parses it. Whatever `parse` throws becomes an error that names the file. */
export async function parseFile<Value>(
  path: string,
  what: string,
  parse: (text: string) => Value | Promise<Value>,
): Promise<Value> {
  return parseText(readTextFile(path, what), path, what, parse);
}

/** Like {@link parseFile}, for text that is already at hand. */
export async function parseText<Value>(
  text: string,
  path: string,
  what: string,
  parse: (text: string) => Value | Promise<Value>,
): Promise<Value> {
  if (text.trim() === '') throw malformedFile(path, what, 'it is empty');
  try {
    return await parse(text);
  } catch (error) {
    throw malformedFile(path, what, messageOf(error) + adviceOn(text, error));
  }
}

/** What comes along when text is copied from a page, which a parser's message does not name. */
function adviceOn(text: string, error: unknown): string {
  if (text.trimStart().startsWith('```')) return '; remove the ``` lines around it';
  if (text.includes('\u00a0')) return '; it holds no-break spaces, so type those spaces again';
  if (codeOf(error) !== 'JSON_SYNTAX') return '';
  // Such a quote beside JSON's punctuation is meant to open or close a string.
  const isCurly = /[{[:,]\s*[“”„‘«]|[”’»]\s*[}\]:,]/.test(text);
  return isCurly ? `; ${RETYPE_QUOTES}` : '; JSON takes no comments, trailing commas or other text';
}

export function malformedFile(path: string, what: string, detail: string): CliError {
  return new CliError('CLI_FILE_MALFORMED', `cannot use ${what} ${path}: ${detail}`);
}

/**
 * Writes so that a reader sees the old content or the new and never a part. The file gets mode 0600, or the mode
 * and owner of `like`.
 */
export function replaceFile(path: string, content: string | Uint8Array, like?: Stats): void {
  if (path === STANDARD_STREAM) return void process.stdout.write(content);
  writing(path, () => {
    // Renaming onto a device or a pipe would take its place.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) return writeFileSync(path, content);
    const target = existsSync(path) ? realpathSync(path) : path;
    viaDraft(target, content, (draft) => {
      if (like) copyPermissions(like, draft);
      renameWhenFree(draft, target);
    });
  });
}

/** Like {@link replaceFile}, but leaves an existing file alone and says whether it wrote. */
export function createFile(path: string, content: string): boolean {
  return writing(path, () => {
    try {
      viaDraft(path, content, (draft) => linkOrCopy(draft, path));
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
    }
  });
}

export function createFolder(path: string): void {
  writing(path, () => mkdirSync(path, { recursive: true, mode: OWNER_ONLY_FOLDER }));
}

/** Runs `write`, and words its failure. */
export function writing<Result>(path: string, write: () => Result): Result {
  try {
    return write();
  } catch (error) {
    throw unwritableFile(path, error);
  }
}

export function unwritableFile(path: string, error: unknown): CliError {
  return new CliError('CLI_FILE_UNWRITABLE', `cannot write ${path}: ${systemReason(error)}`);
}

/** Such as "no such file or directory". */
export function systemReason(error: unknown): string {
  const { errno } = error as NodeJS.ErrnoException;
  return (errno !== undefined && getSystemErrorMap().get(errno)?.[1]) || codeOf(error) || messageOf(error);
}

function viaDraft(path: string, content: string | Uint8Array, publish: (draft: string) => void): void {
  const draft = join(dirname(path), `.actect-${randomUUID()}.tmp`);
  try {
    writeFileSync(draft, content, { mode: OWNER_ONLY_FILE, flag: 'wx', flush: true });
    publish(draft);
  } finally {
    rmSync(draft, { force: true });
  }
  flushFolder(dirname(path));
}

function copyPermissions({ mode, uid, gid }: Stats, path: string): void {
  const own = statSync(path);
  if (own.uid !== uid || own.gid !== gid) chownSync(path, uid, gid);
  chmodSync(path, mode);
}

/** Windows replaces no file while it is open, as it is for a moment in a guard that reads it or in a virus scanner. */
function renameWhenFree(draft: string, target: string): void {
  for (let triesLeft = process.platform === 'win32' ? RENAME_TRIES : 1; ; ) {
    try {
      renameSync(draft, target);
      return;
    } catch (error) {
      if (--triesLeft === 0 || !['EPERM', 'EACCES', 'EBUSY'].includes(codeOf(error) ?? '')) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS);
    }
  }
}

/** Neither replaces a file. FAT and some shared folders have no hard links, and there a reader may see a part. */
function linkOrCopy(draft: string, path: string): void {
  try {
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') throw error;
    copyFileSync(draft, path, constants.COPYFILE_EXCL);
  }
}

/** A new name survives a power cut only once its folder is flushed. */
function flushFolder(folder: string): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(folder, 'r');
    fsyncSync(descriptor);
  } catch {
    // Windows and some file systems cannot do it. The file is in place by now, so its writing has not failed.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function* chunksOf(path: string, what: string): Generator<Uint8Array> {
  let descriptor = 0;
  try {
    if (path !== STANDARD_STREAM) descriptor = openSync(path, 'r');
    for (;;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const length = readSync(descriptor, chunk);
      if (length === 0) return;
      yield chunk.subarray(0, length);
    }
  } catch (error) {
    throw new CliError('CLI_FILE_UNREADABLE', `cannot read ${what} ${path}: ${systemReason(error)}`);
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
}
