// The derived components of a request, RFC 9421 §2.2. `URL` is of no use here: it resolves dot
// segments and escapes characters, and a signature covers the target as it was sent.
import { quote } from '@actect/core/internal';
import { HttpSigError } from './errors.js';
import type { RequestMessage } from './message.js';

const SCHEME_AND_AUTHORITY = /^([a-z][a-z0-9+.-]*):\/\/([^/?#]+)/i;

const DEFAULT_PORTS = new Map([
  ['http', ':80'],
  ['https', ':443'],
  ['ws', ':80'],
  ['wss', ':443'],
]);

/** The target URI, put together as in RFC 9112 §3.3 from a trusted origin and the request line. */
export class RequestTarget {
  readonly method: string;
  /** §2.2.4 */
  readonly scheme: string;
  /** §2.2.5 */
  readonly requestTarget: string;
  readonly #authority: string;
  readonly #pathAndQuery: string;
  #queryParameters: Map<string, string | null> | undefined;

  constructor({ method, url, target }: RequestMessage) {
    const [origin, scheme, authority] = SCHEME_AND_AUTHORITY.exec(url) ?? [];
    if (!origin || !scheme || !authority) {
      throw new HttpSigError('SIG_URL', 'the request needs an absolute "url", such as https://example.com/');
    }
    this.method = method;
    this.scheme = scheme.toLowerCase();
    const host = authority.slice(authority.lastIndexOf('@') + 1);
    if (method === 'CONNECT') {
      this.requestTarget = target ?? host;
      this.#authority = this.requestTarget;
      this.#pathAndQuery = '';
    } else {
      this.requestTarget = target ?? rooted(before('#', url.slice(origin.length)));
      this.#authority = host;
      this.#pathAndQuery = pathAndQueryOf(this.requestTarget);
    }
  }

  /** §2.2.2 */
  get uri(): string {
    return `${this.scheme}://${this.#authority}${this.#pathAndQuery}`;
  }

  /** §2.2.3. Only this scheme's own default port is dropped, and an empty one (RFC 9110 §4.2.3). */
  get authority(): string {
    const authority = this.#authority.toLowerCase();
    const port = authority.slice(authority.lastIndexOf(':'));
    const isImplied = port === ':' || port === DEFAULT_PORTS.get(this.scheme);
    return isImplied ? authority.slice(0, -port.length) : authority;
  }

  /** §2.2.6 */
  get path(): string {
    return before('?', this.#pathAndQuery) || '/';
  }

  /** §2.2.7 */
  get query(): string {
    const start = this.#pathAndQuery.indexOf('?');
    return start === -1 ? '?' : this.#pathAndQuery.slice(start);
  }

  /** §2.2.8. Gives `null` for a name that occurs twice. */
  queryParameter(encodedName: string): string | null | undefined {
    if (!this.#queryParameters) {
      this.#queryParameters = new Map();
      for (const [name, value] of new URLSearchParams(this.query)) {
        const key = formEncode(name);
        this.#queryParameters.set(key, this.#queryParameters.has(key) ? null : formEncode(value));
      }
    }
    return this.#queryParameters.get(encodedName);
  }
}

/** How each derived component of a request is read. `name` is the parameter of `@query-param`. */
export const REQUEST_COMPONENTS = new Map<string, (target: RequestTarget, name: string) => string>([
  ['@method', (target) => target.method],
  ['@target-uri', (target) => target.uri],
  ['@authority', (target) => target.authority],
  ['@scheme', (target) => target.scheme],
  ['@request-target', (target) => target.requestTarget],
  ['@path', (target) => target.path],
  ['@query', (target) => target.query],
  ['@query-param', onlyQueryParameter],
]);

function onlyQueryParameter(target: RequestTarget, name: string): string {
  const value = target.queryParameter(name);
  if (value === undefined) {
    throw new HttpSigError('SIG_COMPONENT_ABSENT', `the covered query parameter ${quote(name)} is absent`);
  }
  if (value === null) {
    throw new HttpSigError(
      'SIG_COMPONENT_AMBIGUOUS',
      `the query parameter ${quote(name)} occurs twice; cover @query instead (RFC 9421 §2.2.8)`,
    );
  }
  return value;
}

/** An absolute target names an origin too, but that is only the sender's word. */
function pathAndQueryOf(target: string): string {
  if (target.startsWith('/')) return target;
  if (target === '*') return '';
  const origin = SCHEME_AND_AUTHORITY.exec(target)?.[0];
  if (origin) return target.slice(origin.length);
  throw new HttpSigError('SIG_URL', 'the request target has none of the forms of RFC 9112 §3.2');
}

const rooted = (pathAndQuery: string) => (pathAndQuery.startsWith('/') ? pathAndQuery : `/${pathAndQuery}`);

function before(separator: string, text: string): string {
  const end = text.indexOf(separator);
  return end === -1 ? text : text.slice(0, end);
}

/** The form-urlencoded percent-encode set is five characters larger than `encodeURIComponent`'s. */
function formEncode(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()~]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}
