// A remote server with the guard's credentials for it. All this happens behind the guard, so a request that is sent
// again with a new token is still one call, which is decided, charged and recorded once.
import { isDeepStrictEqual } from 'node:util';
import { systemClock } from '@actect/core/internal';
import { loginRequired, type Reporter } from '../report.js';
import { type Endpoint, endpointAt, type HeaderLine } from '../upstream/http-client.js';
import { refusingOldTransport } from '../upstream/old-transport.js';
import type { Credentials, Demand, Login, LoginStore } from './credentials.js';

const loadOAuth = () => import('./oauth.js');

interface RemoteOptions {
  readonly reporter: Reporter;
  /** Whether callers may bring their own credentials, and so must hear the server's demand for them. */
  readonly passAuthorization?: boolean;
}

export function remoteEndpoint(
  url: URL,
  { headers, logins }: Credentials,
  { reporter, passAuthorization }: RemoteOptions,
): Endpoint {
  const endpoint = endpointAt(url, reporter);
  const renew = sharedRenewal(logins);

  return refusingOldTransport(async (init) => {
    const send = (fields: readonly HeaderLine[], { tokens }: Login) => {
      const all = new Headers(init.headers);
      if (tokens) all.set('authorization', `Bearer ${tokens.access}`);
      for (const [name, value] of fields) all.set(name, value);
      return endpoint({ ...init, headers: all });
    };
    let fields = await headers.lines();
    const isByField = fields.some(([name]) => name.toLowerCase() === 'authorization');
    const stored = await logins.read();
    let login = isByField ? {} : stored;
    // A token that is nearly spent may still do, if the authorization server is away.
    if (systemClock() >= (login.tokens?.staleAt ?? Infinity)) login = await renew(login).catch(() => login);

    let response = await send(fields, login);
    if (isRefusal(response)) {
      const [sentFields, sentToken] = [fields, login.tokens?.access];
      await unlessRead(response, async () => {
        fields = await headers.fresh(fields);
        if (response.status === 401 && login.tokens) login = await renew(login);
      });
      if (!isDeepStrictEqual(fields, sentFields) || (login.tokens && login.tokens.access !== sentToken)) {
        await response.body?.cancel();
        response = await send(fields, login);
      }
    }
    if (response.ok && stored.demand && (isByField || (stored.tokens && stored.demand.scope === undefined)))
      await logins.update((latest) => ({ ...latest, demand: undefined }));
    if (!isRefusal(response) || (passAuthorization && !login.grant)) return response;

    await response.body?.cancel();
    const { error, ...wanted } = (await loadOAuth()).challengeIn(response);
    const answer = `the server answered with HTTP ${response.status}`;
    if (isByField || (headers.origin && !login.grant && !wanted.resourceMetadataUrl))
      throw loginRequired(`${answer} to the credentials in ${headers.origin}; give it ones that it accepts`);
    if (response.status === 403 && error !== 'insufficient_scope')
      throw loginRequired(`${answer}; the account that the guard is logged in with may not do this`);
    // A server that lets only its calls in also turns away the stream that is opened unasked.
    if (init.method === 'POST') await noteDemand(logins, wanted);
    throw loginRequired(
      `${lackOf(login, error)}; a person must run "${logins.command}" where the guard runs`,
    );
  });
}

function isRefusal({ status }: Response): boolean {
  return status === 401 || status === 403;
}

/** A response that nobody reads would hold its connection. */
async function unlessRead(response: Response, work: () => Promise<void>): Promise<void> {
  await work().catch(async (error) => {
    await response.body?.cancel();
    throw error;
  });
}

function lackOf({ grant, tokens }: Login, error: string | undefined): string {
  if (!grant) return 'the server wants a login';
  if (!tokens) return 'the login to the server has expired or was revoked';
  return error === 'insufficient_scope'
    ? 'the server wants a wider scope than the login has'
    : 'the server does not accept the login';
}

/** Keeps the scopes of all demands, so that one login meets them all. */
async function noteDemand(logins: LoginStore, wanted: Omit<Demand, 'command'>): Promise<void> {
  const { scopeUnion } = await loadOAuth();
  await logins.update((login) => ({
    ...login,
    demand: { ...wanted, scope: scopeUnion(login.demand?.scope, wanted.scope), command: logins.command },
  }));
}

/**
 * Replaces a login's tokens, unless another request or process has. A refresh token may be good for one use only,
 * and a second use can end the whole login (OAuth 2.1 §4.3.1).
 */
function sharedRenewal(logins: LoginStore): (login: Login) => Promise<Login> {
  const underWay = new Map<string | undefined, Promise<Login>>();
  return ({ tokens }) => {
    const used = tokens?.access;
    const renewal =
      underWay.get(used) ??
      loadOAuth()
        .then(({ renewed }) =>
          logins.update((latest) => (latest.tokens?.access === used ? renewed(latest) : latest)),
        )
        .finally(() => underWay.delete(used));
    underWay.set(used, renewal);
    return renewal;
  };
}
