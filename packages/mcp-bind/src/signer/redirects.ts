import { printable } from '@actect/core';
import { McpBindError } from '@actect/guard';

/**
 * A redirect must not reach the client. Both SDKs would follow it to a URL that is not the endpoint, where
 * nothing is signed and no receipt is checked.
 */
export function refuseRedirect(response: Response, requestUrl: URL): void {
  // A browser hides a redirect's status and target.
  if ((response.status < 300 || response.status >= 400) && response.type !== 'opaqueredirect') return;
  response.body?.cancel().catch(() => {});
  const target = targetOf(response.headers.get('location'), requestUrl) ?? 'the URL to which it leads';
  throw new McpBindError(
    'MCP_REDIRECTED',
    `a signed request follows no redirect; if you trust it, use ${target} as the endpoint`,
  );
}

/** Without its credentials, query and fragment, any of which may hold a secret. */
function targetOf(location: string | null, requestUrl: URL): string | undefined {
  if (!location || !URL.canParse(location, requestUrl)) return undefined;
  const { protocol, origin, pathname } = new URL(location, requestUrl);
  return protocol === 'http:' || protocol === 'https:' ? printable(origin + pathname) : undefined;
}
