// Holds `file:` URIs (RFC 8089) to folders, as `subpath` holds paths. A URI of another scheme names no file, and passes.
import { spend } from '../work.js';
import type { Rule } from './rule.js';
import { type Folder, subpath } from './subpath.js';

/** RFC 3986 §3.1, but a single letter is a drive. */
const SCHEME = /^[a-z][a-z\d+.-]+:/i;
/** Such as `file:`, `git+file:` and `jar:file:`. */
const FILE_SCHEME = /^(?:[a-z\d+.-]*[+:])?file[+:]/i;
const LOCAL_PATH = /^file:(?:\/\/(?:localhost)?(?=\/)|(?!\/\/))(\/.*)$/is;

export const filesUnder: Rule<Folder[]> = {
  parse: subpath.parse,
  check(value, folders, scope) {
    if (typeof value !== 'string' || !spend(scope, value.length)) return false;
    if (!SCHEME.test(value)) return 'write a whole URI, which begins with its scheme';
    if (!FILE_SCHEME.test(value)) return true;
    const encoded = LOCAL_PATH.exec(value)?.[1];
    if (encoded === undefined) return 'write "file://" and then an absolute path, with no host';
    // One server ends the path at these, and another takes them for part of a name.
    if (/[?#]/.test(encoded)) return 'percent-encode "?" and "#"';
    if (/%2f/i.test(encoded)) return 'do not percent-encode slashes';
    const path = decode(encoded);
    if (path === undefined) return 'percent-encode in UTF-8, and write a percent sign as "%25"';
    return subpath.check(path.replace(/^\/(?=[A-Za-z]:\/)/, ''), folders, scope);
  },
  covers: subpath.covers,
  describe: (folders, options) =>
    `the file: URI of ${subpath.describe(folders, options)}, or a URI of another scheme`,
};

function decode(text: string): string | undefined {
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}
