// Some services put a key in a server's URL.
import { isHarmlessName } from '../learn/privacy.js';

/** Whether a URL may be copied into actect.yaml and into messages: it has no host's variable, and nothing like a secret. */
export function isPlainUrl(text: string): boolean {
  return URL.canParse(text) && !text.includes('$') && showUrl(new URL(text)) === new URL(text).href;
}

/** Without its query, its user and password, and any part of its path that looks like a secret. */
export function showUrl({ origin, pathname }: URL): string {
  const segments = pathname.split('/').map((segment) => (isHarmlessName(segment) ? segment : '…'));
  return origin + segments.join('/');
}
