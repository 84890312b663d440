// The forms in which a caller may hold a mandate.
import type { Mandate } from './claims.js';
import { ActError } from './errors.js';

/**
 * A leaf and then its ancestors up to the root: a list of tokens or mandates, one mandate, or text in which
 * white space or commas part the tokens, as in a file. A verified mandate brings its own ancestors.
 */
export type MandateChain = string | Mandate | readonly (string | Mandate)[];

/** The chain's tokens, leaf first and unchecked. A list's members are taken exactly as they are. */
export function splitMandate(chain: MandateChain): string[] {
  // `\s` takes in a byte order mark too.
  if (typeof chain === 'string') return chain.match(/[^\s,]+/g) ?? [];
  const links = (chain as { chain?: unknown } | undefined)?.chain ?? chain ?? [];
  return Array.isArray(links) ? links.map(tokenOf) : [tokenOf(chain as Mandate)];
}

/** Of a mandate only the token counts, since anyone can change the claims beside it. */
function tokenOf(link: string | Mandate): string {
  const token = typeof link === 'string' ? link : link?.token;
  if (typeof token === 'string') return token;
  throw new ActError('ACT_MALFORMED', 'a mandate must be a token, text, or an object with a "token"');
}

/**
 * Like {@link splitMandate}, without the microsecond that it takes to look at every character of a lone token.
 * Text with two dots holds one token at most, and the decoder refuses a separator inside it.
 */
export function tokensToDecode(chain: MandateChain): string[] {
  const isLone =
    typeof chain === 'string' &&
    chain.indexOf('.', chain.indexOf('.') + 1) === chain.lastIndexOf('.') &&
    isTokenEdge(chain.charCodeAt(0)) &&
    isTokenEdge(chain.charCodeAt(chain.length - 1));
  return isLone ? [chain] : splitMandate(chain);
}

/** From "-" to "z", which takes in base64url and no separator. */
const isTokenEdge = (code: number) => code >= 0x2d && code <= 0x7a;
