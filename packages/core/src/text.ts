// Controls, line and paragraph separators, format characters such as the bidirectional overrides, and what else
// Unicode says to draw as nothing: a model can read text that is hidden in variation selectors.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Makes untrusted text safe for one line of a terminal or a log. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

const MAX_QUOTED_LENGTH = 80;

/** Quotes an untrusted name for an error message: printable, and too short to hold a whole token. */
export function quote(text: string): string {
  return `"${printable(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text)}"`;
}

/** Whether a URL's host, or a socket's address, is this machine's own. */
export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(hostname);
}
