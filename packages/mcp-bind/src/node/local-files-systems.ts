// The further names that Windows and macOS give to one file.
import { win32 } from 'node:path';
import { lookOf } from './local-files-resolve.js';

/** The same for two paths that a server on this system might take for one. */
export function fold(path: string): string {
  const { platform } = process;
  if (platform === 'win32') return lookOf(path).toLowerCase();
  if (platform !== 'darwin') return lookOf(path);
  // /Users is also /System/Volumes/Data/Users, through a "firmlink" that realpath(3) does not resolve.
  return lookOf(path)
    .toLowerCase()
    .replace(/^\/system\/volumes\/data(?:\/|$)/, '/');
}

/** The text, and on Windows the plain path that a server may make of it. */
export function systemSpellings(text: string): string[] {
  if (process.platform !== 'win32') return [text];
  // Node opens a name as it is written. Most programs drop its final dots and spaces, and read `name:x` as a part of `name`.
  const local = text.replace(/^[/\\]{2}[?.][/\\](?=[A-Za-z]:)/, '');
  // Git Bash and WSL write C:\ as /c/ and /mnt/c/, which the filesystem server accepts.
  const rooted = local.replace(/^\/(?:mnt\/)?([A-Za-z])\//, '$1:/');
  const { root } = win32.parse(rooted);
  const names = rooted.slice(root.length).split(/[/\\]/);
  return [local, root + names.map(plainName).join('\\')];
}

function plainName(name: string): string {
  if (name === '.' || name === '..') return name;
  let end = `${name}:`.indexOf(':');
  while (end > 0 && '. '.includes(name[end - 1] as string)) end--;
  return name.slice(0, end);
}

/**
 * Whether this is a Windows share or device that holds none of the `known` paths. To look at it would send the
 * guard's login to a host that the caller chose, and `\\localhost\C$` is this machine's own disk.
 */
export function isUnknownShare(text: string, known: readonly string[]): boolean {
  if (process.platform !== 'win32' || !/^[/\\]{2}/.test(text)) return false;
  const shareOf = (path: string) => fold(win32.parse(win32.normalize(path)).root);
  return !known.some((path) => shareOf(path) === shareOf(text));
}
