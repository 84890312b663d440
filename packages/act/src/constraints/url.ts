import { spend } from '../work.js';
import { InvalidConstraint, type Rule, readAlternatives, showAlternatives } from './rule.js';
import { isWithin } from './subpath.js';

interface Location {
  readonly scheme: string;
  /** In an operand, a leading `*.` stands for any subdomain. */
  readonly host: string;
  readonly port: string;
  readonly path: string;
  /** Whether servers could disagree on where the path leads. */
  readonly ambiguousPath: boolean;
}

const MAX_URL_LENGTH = 65_536;
/** What parsing even the shortest URL costs. */
const STEPS_PER_URL = 32;

// RFC 3986 Appendix B, narrowed to URLs with a host.
const PARTS = /^[a-z][a-z\d+.-]*:\/\/(\[[^\]/?#]*\]|[^:/?#]+)(?::\d+)?(\/[^?#]*)?(?:$|[?#])/i;
// WHATWG allows more, such as `;`, at which other parsers end the host.
const PLAIN_HOST = /^(?:(?:\*\.)?[\w-][\w.-]*|\[[\da-fA-F:]+\])$/;
const UNSAFE_CHARACTER = /[\s\\\p{Cc}]/u;
// A parent segment (some servers ignore what follows a semicolon), or an encoded separator, NUL or percent sign.
const AMBIGUOUS_PATH = /\/(?:\.|%2e){2}(?:$|[/;]|%3b)|%(?:2f|5c|00|25)/i;

/** Reads a URL only if the WHATWG parser and a plain RFC 3986 one find the same host in it. */
function readUrl(text: string): Location | string {
  if (text.length > MAX_URL_LENGTH) return `a URL has at most ${MAX_URL_LENGTH} characters`;
  if (UNSAFE_CHARACTER.test(text)) return 'percent-encode spaces, backslashes and control characters';
  const [, writtenHost, writtenPath = ''] = PARTS.exec(text) ?? [];
  const url = writtenHost && parseUrl(text);
  if (!url) return 'write a whole URL, with a scheme and a host and no user name';
  const host = url.hostname.toLowerCase();
  if (!PLAIN_HOST.test(writtenHost) || writtenHost.toLowerCase() !== host) {
    return 'write the host in its plain ASCII form, with no user name';
  }
  const ambiguousPath = AMBIGUOUS_PATH.test(writtenPath);
  return { scheme: url.protocol, host, port: url.port, path: url.pathname || '/', ambiguousPath };
}

function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}

function readBase(text: string): Location {
  const base = readUrl(text);
  if (typeof base === 'string') throw new InvalidConstraint(`has a bad URL: ${base}`);
  if (/[?#]/.test(text) || base.ambiguousPath || base.path.includes('*')) {
    throw new InvalidConstraint(
      'takes a scheme, a host (which may begin with "*."), a port and a plain path only',
    );
  }
  return { ...base, path: base.path.replace(/(?<=.)\/$/, '') };
}

function isUnder(location: Location, { scheme, host, port, path }: Location): boolean {
  return (
    location.scheme === scheme &&
    location.port === port &&
    (host.startsWith('*.') ? location.host.endsWith(host.slice(1)) : location.host === host) &&
    (path === '/' || (!location.ambiguousPath && isWithin(location.path, path)))
  );
}

export const url: Rule<Location[]> = {
  parse: (operand) => readAlternatives(operand).map(readBase),
  check(value, bases, scope) {
    if (typeof value !== 'string') return false;
    if (!spend(scope, STEPS_PER_URL + value.length + bases.length)) return false;
    const location = readUrl(value);
    if (typeof location === 'string') return location;
    if (location.host.startsWith('*')) return 'write a host, not a pattern';
    if (bases.some((base) => isUnder(location, base))) return true;
    return location.ambiguousPath && 'write the path without ".." or encoded slashes';
  },
  covers: (parent, child, scope) =>
    spend(scope, parent.length * child.length) &&
    child.every((location) => parent.some((base) => isUnder(location, base))),
  describe(bases) {
    const texts = bases.map(
      ({ scheme, host, port, path }) => `${scheme}//${host}${port && `:${port}`}${path}`,
    );
    return `a URL under ${showAlternatives(texts)}`;
  },
};
