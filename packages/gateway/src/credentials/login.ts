// `actect login`: MCP's "Authorization", with a person at hand or as a machine. The SDK does the discovery, the
// registration, PKCE and the checks of resource and issuer. This gives it a place to keep what it learns.
import type { JsonObject } from '@actect/core';
import { quote } from '@actect/core/internal';
import {
  AuthorizationServerMismatchError,
  auth,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  type OAuthTokens,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { GatewayError, type Reporter } from '../report.js';
import { endpointAt, type HeaderLine } from '../upstream/http-client.js';
import type { Client, Grant, Login } from './credentials.js';
import {
  assertSecure,
  challengeIn,
  clientAuthentication,
  machineGrant,
  oauthFetch,
  scopeUnion,
  tokensOf,
} from './oauth.js';
import { listenForRedirect } from './redirect.js';

export interface LoginOptions {
  readonly reporter: Reporter;
  /** A client that was registered beforehand. By default the earlier login's, or else one is registered now. */
  readonly client?: Client;
  /** The only authorization server that may get the given client's secret. */
  readonly issuer?: string;
  readonly clientCredentials?: boolean;
  /** In place of the earlier login's scopes and those that the server asks for. */
  readonly scope?: string;
  readonly port?: number;
  readonly headers: readonly HeaderLine[];
  /** Leads a person to the page on which they agree, and gives the lines that they paste. */
  ask(page: URL): AsyncIterable<string>;
}

interface NewLogin extends Required<Omit<Login, 'demand'>> {
  /** What the authorization server gave, which may be less than the grant asks for (RFC 6749 §3.3). */
  readonly scope?: string;
}

const MS_FOR_CHALLENGE = 20_000;

export async function logIn(url: URL, earlier: Login, options: LoginOptions): Promise<NewLogin> {
  const kept = !options.client && earlier.grant?.given ? earlier.grant : undefined;
  const given = options.client ?? kept?.client;
  const type = options.clientCredentials ? 'client_credentials' : (kept?.type ?? 'authorization_code');
  const port = options.port ?? kept?.given?.port;
  // Also when the client is given again, as with a new secret, the server cannot lead that elsewhere.
  const known = earlier.grant?.client.client_id === given?.client_id ? earlier.grant?.issuer : undefined;
  const learnt: Learnt = { client: given && { ...given, issuer: options.issuer ?? known }, isGiven: !!given };
  try {
    assertSecure(url, url);
    const challenge = await askForChallenge(url, options);
    const metadataUrl = challenge.resourceMetadataUrl ?? earlier.demand?.resourceMetadataUrl;
    const request = {
      serverUrl: url,
      resourceMetadataUrl: metadataUrl === undefined ? undefined : new URL(metadataUrl),
      scope: options.scope ?? scopeUnion(earlier.grant?.scope, earlier.demand?.scope, challenge.scope),
      fetchFn: oauthFetch(url),
    };
    if (type === 'client_credentials') await auth(providerFor(learnt, machineGrant()), request);
    else await authorizeInBrowser(learnt, request, { ...options, port });
    const grant: Grant = { ...grantOf(learnt), type, given: given && { port } };
    const answer = learnt.tokens as OAuthTokens;
    return { grant, tokens: tokensOf(answer), scope: answer.scope ?? grant.scope };
  } catch (error) {
    if (error instanceof GatewayError) throw error;
    throw new GatewayError(
      'CLI_LOGIN_FAILED',
      `the login failed: ${reasonOf(error, url, learnt, options.reporter)}`,
    );
  }
}

/** A request that opens no session and runs nothing. Some servers would let a greeting or a ping in unasked. */
async function askForChallenge(url: URL, { headers, reporter }: LoginOptions) {
  const response = await endpointAt(
    url,
    reporter,
  )({
    method: 'POST',
    headers: [
      ...headers,
      ['content-type', 'application/json'],
      ['accept', 'application/json, text/event-stream'],
    ],
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    signal: AbortSignal.timeout(MS_FOR_CHALLENGE),
  });
  await response.body?.cancel();
  return challengeIn(response);
}

interface Learnt {
  readonly isGiven: boolean;
  client?: Client & { issuer?: string };
  discovery?: OAuthDiscoveryState;
  resource?: string;
  scope?: string;
  page?: URL;
  verifier?: string;
  tokens?: OAuthTokens;
}

function providerFor(learnt: Learnt, grant: Partial<OAuthClientProvider>): OAuthClientProvider {
  const keep =
    <Name extends keyof Learnt>(name: Name) =>
    (value: Learnt[Name]) => {
      learnt[name] = value;
    };
  const { prepareTokenRequest } = grant;
  return {
    ...(grant as OAuthClientProvider),
    ...clientAuthentication(learnt.client),
    sdkLogger: {},
    clientInformation: () => learnt.client,
    // Without this, the SDK refuses an authorization server other than the given client's, and registers no other.
    saveClientInformation: learnt.isGiven ? undefined : keep('client'),
    discoveryState: () => learnt.discovery,
    saveDiscoveryState: keep('discovery'),
    saveResourceUrl: keep('resource'),
    redirectToAuthorization: keep('page'),
    codeVerifier: () => learnt.verifier as string,
    saveCodeVerifier: keep('verifier'),
    tokens: () => undefined,
    saveTokens: keep('tokens'),
    prepareTokenRequest(scope) {
      learnt.scope ??= scope;
      return prepareTokenRequest?.(scope);
    },
  };
}

async function authorizeInBrowser(
  learnt: Learnt,
  request: Parameters<typeof auth>[1],
  { port, reporter, ask }: LoginOptions,
): Promise<void> {
  const redirect = await listenForRedirect(port, reporter);
  try {
    const provider = providerFor(learnt, {
      redirectUrl: redirect.url,
      state: () => redirect.state,
      clientMetadata: {
        client_name: 'actect',
        redirect_uris: [redirect.url],
        grant_types: ['authorization_code', 'refresh_token'],
        response_types: ['code'],
        token_endpoint_auth_method: 'none',
      },
    });
    await auth(provider, request);
    const page = learnt.page as URL;
    assertSecure(page, new URL(request.serverUrl));
    const answer = await redirect.answer(ask(page));
    const [authorizationCode, iss] = [answer.get('code'), answer.get('iss') ?? undefined];
    if (authorizationCode) return void (await auth(provider, { ...request, authorizationCode, iss }));
    // RFC 9207 §2.4: an error is believed only from the server that was asked.
    const metadata = learnt.discovery?.authorizationServerMetadata;
    const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported });
    throw new OAuthError(answer.get('error') ?? 'no code', answer.get('error_description') ?? '');
  } finally {
    redirect.close();
  }
}

function grantOf({ client, discovery, resource, scope }: Learnt): Omit<Grant, 'type'> {
  const { authorizationServerUrl, authorizationServerMetadata: metadata } = discovery as OAuthDiscoveryState;
  const { client_id, client_secret, token_endpoint_auth_method, key } = client as Client;
  return {
    issuer: metadata?.issuer ?? authorizationServerUrl,
    metadata: metadata as JsonObject | undefined,
    resource,
    scope,
    client: { client_id, client_secret, token_endpoint_auth_method, key },
  };
}

function reasonOf(
  error: unknown,
  { search, password }: URL,
  { client, discovery, verifier, isGiven }: Learnt,
  { nameOf }: Reporter,
): string {
  if (isGiven && error instanceof AuthorizationServerMismatchError)
    return `the client belongs to ${quote(error.recordedIssuer)}, but the server now names ${quote(error.currentIssuer)}; if that is right, give the client again, with that ${nameOf('issuer')}`;
  // The SDK quotes an answer that it cannot read, and that may hold a token.
  let [reason = ''] = (error as Error).message.split(/Invalid OAuth error response|is not valid JSON/);
  if (error instanceof SyntaxError) reason = 'an answer was not JSON';
  for (const secret of [client?.client_secret, verifier, search, password && `:${password}@`])
    if (secret) reason = reason.replaceAll(secret, '…');
  reason = reason.slice(0, 400);
  // Without any metadata, the SDK tries the default paths of revision 2025-03-26 at the server itself.
  const isGuess = discovery && !discovery.resourceMetadata && !discovery.authorizationServerMetadata;
  if (isGuess && (!client || (error instanceof OAuthError && error.code === 'server_error')))
    return `the server offers no OAuth; if it takes a key, give that to the guard with ${nameOf('headerFile')}`;
  if (error instanceof OAuthError) return `the authorization server answered ${quote(error.code)}: ${reason}`;
  if (!discovery || client) return reason;
  return /regist/i.test(reason)
    ? `${reason}; register a client there yourself, and give its ${nameOf('clientId')}`
    : reason;
}
