import type { Caller } from '@actect/guard/internal';

/** The `AuthInfo` of both MCP SDKs, which hand it on to every handler. */
export interface CallerAuthInfo {
  token: string;
  clientId: string;
  scopes: string[];
  extra?: Record<string, unknown>;
}

/** Adds the caller to what an OAuth layer found, if there is one. A mandate is no bearer token, so `token` is empty. */
export function withCaller(caller: Caller, authInfo: CallerAuthInfo | undefined): CallerAuthInfo {
  return {
    token: '',
    clientId: caller.subject,
    scopes: [],
    ...authInfo,
    extra: { ...authInfo?.extra, actect: caller },
  };
}

/**
 * The verified caller, from a handler's `extra.authInfo` (SDK 1) or `context.http.authInfo` (SDK 2).
 *
 * @example
 * ```js
 * tools.registerTool('greet', {}, ({ http }) => ({
 *   content: [{ type: 'text', text: `Hello, ${callerOf(http.authInfo).subject}` }],
 * }));
 * ```
 */
export function callerOf(authInfo: Pick<CallerAuthInfo, 'extra'> | undefined): Caller | undefined {
  return authInfo?.extra?.actect as Caller | undefined;
}
