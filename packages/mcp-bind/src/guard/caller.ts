import type { VerifiedMandate } from '@actect/act';
import type { SignedEct } from '../wire/call-token.js';

/** Who made a call, as the guard verified it. */
export interface Caller {
  /** The mandate's `sub`. */
  readonly subject: string;
  readonly mandate: VerifiedMandate;
  /** Give it to a `CallSigner` as `follows`, and the calls that a tool makes continue the same graph. */
  readonly ect: SignedEct;
  /** False if observe mode let this call through. */
  readonly enforced: boolean;
}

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

/** The verified caller, from a handler's `extra.authInfo` (SDK 1) or `context.http.authInfo` (SDK 2). */
export function callerOf(authInfo: Pick<CallerAuthInfo, 'extra'> | undefined): Caller | undefined {
  return authInfo?.extra?.actect as Caller | undefined;
}
