import { spend } from '../work.js';
import { InvalidConstraint, type Rule, readAlternatives, showAlternatives } from './rule.js';

const MAX_PATH_LENGTH = 4096;
/** What reading even the shortest path costs. */
const STEPS_PER_PATH = 16;

/** The usual path: absolute, in normal form, and with none of the characters that need a closer look. */
const PLAIN_PATH = /^(?:\/[\w-][\w.-]*)+$/;
const DRIVE = /^[A-Za-z]:\//;

/** Spellings that one server reads as a name and another as a way out, with what to do about each. */
const AMBIGUITIES: readonly { pattern: RegExp; advice: string }[] = [
  { pattern: /[\p{Cc}\p{Cs}]/u, advice: 'remove the control character' },
  { pattern: /\\/, advice: 'use forward slashes, not backslashes' },
  { pattern: /^[\s"']/, advice: 'remove the quotes or spaces around the path' },
  { pattern: /^(?!\/|[A-Za-z]:\/)/, advice: 'use an absolute path, not a relative one or "~"' },
  { pattern: /^\/\//, advice: 'begin the path with one slash' },
  { pattern: /%(?:2e|2f|5c|00)/i, advice: 'do not percent-encode dots or slashes' },
];

// Windows drops a segment's final dots and spaces, so these are all ways to write "..".
const PARENT_SEGMENT = /[/\\]\s*\.\.[.\s]*(?:$|[/\\])/;

type Reading = { path: string; advice?: undefined } | { advice: string };

/** The normal form of a path that every server reads alike, or advice on how to write it. */
function readPath(text: string): Reading {
  if (text.length > MAX_PATH_LENGTH) return { advice: `a path has at most ${MAX_PATH_LENGTH} characters` };
  if (PLAIN_PATH.test(text)) return { path: text };
  const ambiguity = AMBIGUITIES.find(({ pattern }) => pattern.test(text));
  if (ambiguity) return ambiguity;
  // Full-width dots and slashes turn into plain ones in some conversions.
  if (PARENT_SEGMENT.test(text.normalize('NFKC'))) return { advice: 'write the path without ".."' };

  const [drive, ...rest] = text.split('/');
  const segments = rest.filter((segment) => segment !== '' && segment !== '.');
  if (DRIVE.test(text) && segments.some((segment) => /:|[. ]$/.test(segment))) {
    return { advice: 'on Windows a name cannot hold a colon, or end in a dot or a space' };
  }
  const path = `${drive?.toUpperCase()}/${segments.join('/')}`;
  // Tested on the normal form, because servers drop a final slash before they trim.
  return /[\s"']$/.test(path) ? { advice: 'remove the quotes or spaces around the path' } : { path };
}

/** Compares by whole segments: `/a/b` is within `/a`, and `/a-b` is not. Both must be in normal form. */
export function isWithin(path: string, root: string): boolean {
  return (
    path.startsWith(root) && (path.length === root.length || path[root.length] === '/' || root.endsWith('/'))
  );
}

export interface Folder {
  readonly path: string;
  /** The first of the rule's folders that has this path in any Unicode form. The later ones are its other spellings. */
  readonly firstSpelling: string;
}

export const subpath: Rule<Folder[]> = {
  parse(operand) {
    const firstSpellings = new Map<string, string>();
    const folders = readAlternatives(operand).map((text) => {
      const reading = readPath(text);
      if (reading.advice !== undefined) throw new InvalidConstraint(`has a bad folder: ${reading.advice}`);
      const { path } = reading;
      const firstSpelling = firstSpellings.get(path.normalize()) ?? path;
      firstSpellings.set(path.normalize(), firstSpelling);
      return { path, firstSpelling };
    });
    // Of nested folders the widest is reported, since a link may lead anywhere within it.
    return folders.sort((left, right) => left.path.length - right.path.length);
  },
  check(value, folders, scope) {
    if (typeof value !== 'string') return false;
    if (!spend(scope, STEPS_PER_PATH + value.length + folders.length)) return false;
    const reading = readPath(value);
    if (reading.advice !== undefined) return reading.advice;
    const folder = folders.find(({ path }) => isWithin(reading.path, path));
    if (folder === undefined) return false;
    scope.paths.push({ hop: scope.hop, argument: scope.argument, path: value, root: folder.firstSpelling });
    return true;
  },
  covers: (parent, child, scope) =>
    spend(scope, parent.length * child.length) &&
    child.every(({ path }) => parent.some((folder) => isWithin(path, folder.path))),
  describe(folders) {
    // Two Unicode forms of a name look the same, so each folder is shown once.
    const shown = [...new Set(folders.map(({ firstSpelling }) => firstSpelling))];
    const hasOtherForms = folders.some(({ path, firstSpelling }) => path !== firstSpelling);
    return `a path inside ${showAlternatives(shown)}${hasOtherForms ? ' (in more than one Unicode form)' : ''}`;
  },
};
