// The steps of OAuth that a running guard takes by itself, with the SDK's client code.
import { isLoopback, systemClock } from '@actect/core/internal';
import { McpBindError } from '@actect/mcp-bind';
import { readText, sourceOf } from '@actect/mcp-bind/internal';
import {
  type AddClientAuthentication,
  type AuthorizationServerMetadata,
  createPrivateKeyJwtAuth,
  extractWWWAuthenticateParams,
  type FetchLike,
  fetchToken,
  type OAuthClientProvider,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { upstreamFailed } from '../report.js';
import { sendHttp } from '../upstream/http-client.js';
import type { Client, Grant, Login, Tokens } from './credentials.js';

/** Shorter than the wait for the login's lock, which is held meanwhile. */
const TIMEOUT_MS = 20_000;
const MAX_REPLY_BYTES = 1024 * 1024;
/** A token is replaced this long before it expires, or when half its life is over if that is later. */
const SECONDS_EARLY = 30;
/** After these answers (RFC 6749 §5.2), the same request would never get a token. */
const FINAL_ERRORS = [
  'invalid_grant',
  'invalid_client',
  'unauthorized_client',
  'invalid_scope',
  'invalid_target',
];
/** RFC 6749 §3.3. A scope comes from the server, and is shown at a terminal. */
const SCOPE = /^[!#-[\]-~]{1,256}$/;
const MAX_SCOPES = 256;

export function challengeIn(response: Response) {
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  return { error, scope, resourceMetadataUrl: resourceMetadataUrl?.href };
}

export function scopeUnion(...lists: (string | undefined)[]): string | undefined {
  const scopes = new Set(
    lists.flatMap((list) => list?.split(' ') ?? []).filter((scope) => SCOPE.test(scope)),
  );
  return [...scopes].slice(0, MAX_SCOPES).join(' ') || undefined;
}

/**
 * The login with new tokens, or with none if it has ended. One that has no refresh token keeps its access token, since
 * the server's refusal may pass. It throws if a later try may work. `command` makes a new login.
 */
export async function renewed(login: Login, command: string): Promise<Login> {
  const { grant, tokens } = login;
  try {
    const given = grant && (await requestTokens(grant, tokens?.refresh));
    return given ? { ...login, tokens: tokensOf(given) } : login;
  } catch (error) {
    if (error instanceof OAuthError && FINAL_ERRORS.includes(error.code))
      return { ...login, tokens: undefined };
    // The answer's own words are left out, since they may repeat what was sent.
    const answer = error instanceof OAuthError ? 'it answered with an error' : 'it gave no usable answer';
    const reason = error instanceof McpBindError ? error.message : answer;
    throw upstreamFailed(
      `the token could not be renewed at ${grant?.issuer}: ${reason}; try again later, and if this lasts, run "${command}"`,
    );
  }
}

function requestTokens(grant: Grant, refreshToken: string | undefined): Promise<OAuthTokens> | undefined {
  const { issuer, resource, scope, client } = grant;
  const request = {
    metadata: grant.metadata as AuthorizationServerMetadata | undefined,
    resource,
    fetchFn: oauthFetch(new URL(issuer)),
  };
  if (grant.type === 'client_credentials') {
    const provider = {
      ...machineGrant(),
      ...clientAuthentication(client),
      clientInformation: () => ({ ...client, issuer }),
    };
    return fetchToken(provider as OAuthClientProvider, issuer, { ...request, scope });
  }
  if (refreshToken === undefined) return undefined;
  return refreshAuthorization(issuer, {
    ...request,
    ...clientAuthentication(client),
    clientInformation: client,
    refreshToken,
  });
}

/** The parts of the SDK's provider that make it use client credentials. */
export function machineGrant() {
  return {
    redirectUrl: undefined,
    clientMetadata: { redirect_uris: [], grant_types: ['client_credentials'] },
    prepareTokenRequest: (scope?: string) =>
      new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
  } satisfies Partial<OAuthClientProvider> as Partial<OAuthClientProvider>;
}

export function clientAuthentication(client?: Client): { addClientAuthentication?: AddClientAuthentication } {
  if (!client?.key) return {};
  const { client_id: id, key } = client;
  const options = { issuer: id, subject: id, privateKey: key, alg: String(key.alg) };
  return { addClientAuthentication: createPrivateKeyJwtAuth(options) };
}

export function tokensOf({
  access_token: access,
  refresh_token: refresh,
  expires_in: life,
}: OAuthTokens): Tokens {
  // It goes into a header field, and an error about that would quote it.
  if (!/^[!-~]+$/.test(access)) throw new Error('the access token is not printable ASCII');
  const staleAt = life ? systemClock() + Math.max(life - SECONDS_EARLY, life / 2) : undefined;
  return { access, refresh, staleAt };
}

/** `origin` is the party whose word led to these requests. */
export function oauthFetch(origin: URL): FetchLike {
  return async (target, init) => {
    assertSecure(new URL(target), origin);
    const headers = withSoundBasic(new Headers(init?.headers));
    const response = await sendHttp(target, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    return new Response((await readText(sourceOf(response.body), MAX_REPLY_BYTES)) || null, response);
  };
}

/**
 * RFC 6749 §2.3.1 has a client's id and secret form-encoded, which the SDK leaves out. Only the two characters that a
 * server would misread are encoded here, so that other secrets also work at a server that decodes nothing.
 */
function withSoundBasic(headers: Headers): Headers {
  const [, pair] = /^Basic (.*)/.exec(headers.get('authorization') ?? '') ?? [];
  if (pair) headers.set('authorization', `Basic ${btoa(atob(pair).replace(/[%+]/g, encodeURIComponent))}`);
  return headers;
}

/** MCP wants HTTPS for every endpoint. A party elsewhere must not lead us to a service of this machine either. */
export function assertSecure({ protocol, hostname, host }: URL, origin: URL): void {
  if (
    isLoopback(hostname) ? isLoopback(origin.hostname) && /^https?:$/.test(protocol) : protocol === 'https:'
  )
    return;
  throw upstreamFailed(
    `the login would go to ${protocol}//${host}, but it needs https:// on another machine than this, unless the server is here too`,
  );
}
