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
  let hasStreamed = false;

  return refusingOldTransport(async (init) => {
    const send = (fields: readonly HeaderLine[], { tokens }: Login) => {
      const all = new Headers(init.headers);
      if (tokens) all.set('authorization', `Bearer ${tokens.access}`);
      for (const [name, value] of fields) all.set(name, value);
      return endpoint({ ...init, headers: all });
    };
    let fields = await headers.lines().catch(needsPerson);
    const isByField = fields.some(([name]) => name.toLowerCase() === 'authorization');
    const stored = await logins.read().catch(needsPerson);
    let login = isByField ? {} : stored;
    // A token that is nearly spent may still do, if the authorization server is away.
    if (isStale(login)) login = await renew(login).catch(() => login);

    let response = await send(fields, login);
    // Some servers answer every GET with 401 or 403. That stream is tried again and again, and new credentials would not help.
    const isUnproven =
      init.method === 'GET' && !hasStreamed && !new Headers(init.headers).has('last-event-id');
    if (isRefusal(response) && !isUnproven) {
      const [sentFields, sentToken] = [fields, login.tokens?.access];
      await unlessRead(response, async () => {
        fields = await headers.fresh(fields).catch(needsPerson);
        if (response.status === 401 && login.tokens) login = await renew(login);
      });
      if (!isDeepStrictEqual(fields, sentFields) || (login.tokens && login.tokens.access !== sentToken)) {
        await response.body?.cancel();
        response = await send(fields, login);
      }
    }
    hasStreamed ||= init.method === 'GET' && response.ok;
    // The call has run, so its reply neither waits for this nor fails with it.
    if (response.ok && stored.demand && (isByField || isMet(stored.demand, login, fields)))
      logins.update((latest) => withoutDemand(latest, stored.demand)).catch(reporter.noteError);
    if (!isRefusal(response)) return response;

    const isForCaller = passAuthorization && !login.grant && !isByField;
    if (isForCaller && fields.length === 0) return response;
    // A refusal often quotes the key that it turns away.
    await response.body?.cancel();
    if (isForCaller) return new Response(null, response);
    const { error, ...wanted } = (await loadOAuth()).challengeIn(response);
    const answer = `the server answered with HTTP ${response.status}`;
    const isWithoutOAuth = !login.grant && !wanted.resourceMetadataUrl;
    if (headers.origin && isWithoutOAuth && fields.length === 0)
      throw loginRequired(`${answer}, and ${headers.origin} gives no "Name: value" line`);
    if (isByField || (headers.origin && isWithoutOAuth))
      throw loginRequired(`${answer} to the credentials in ${headers.origin}; give it ones that it accepts`);
    if (response.status === 403 && error !== 'insufficient_scope') {
      if (login.tokens)
        throw loginRequired(`${answer}; the account that the guard is logged in with may not do this`);
      if (isWithoutOAuth)
        throw loginRequired(
          `${answer}; if it takes a key, give that in ${reporter.nameOf('headerFile')}, and if it wants a login, run "${logins.command}"`,
        );
    }
    // A server that lets only its calls in also turns away the stream that is opened unasked.
    if (init.method === 'POST') await noteDemand(logins, wanted).catch(reporter.noteError);
    throw loginRequired(
      `${lackOf(login, error)}; a person must run "${logins.command}" where the guard runs`,
    );
  });
}

/** Under this code a host stays connected while someone mends a file, or signs in to the program that prints a key. */
function needsPerson({ message }: Error): never {
  throw loginRequired(message);
}

function isStale({ tokens }: Login): boolean {
  return systemClock() >= (tokens?.staleAt ?? Infinity);
}

/** Whether a success shows that the demand is over. Many servers let some requests in with fewer scopes, or with none. */
function isMet(demand: Demand, { grant, tokens }: Login, fields: readonly HeaderLine[]): boolean {
  if (!tokens) return !grant && !demand.resourceMetadataUrl && fields.length > 0;
  const held = grant?.scope?.split(' ') ?? [];
  return (demand.scope?.split(' ') ?? []).every((scope) => held.includes(scope));
}

/** A demand that has come meanwhile stays. */
function withoutDemand(login: Login, met: Demand | undefined): Login {
  return isDeepStrictEqual(login.demand, met) ? { ...login, demand: undefined } : login;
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

function lackOf(login: Login, error: string | undefined): string {
  if (!login.grant) return 'the server wants a login';
  if (login.tokens && error === 'insufficient_scope')
    return 'the server wants a wider scope than the login has';
  return !login.tokens || isStale(login)
    ? 'the login to the server has expired or was revoked'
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
          logins.update((latest) =>
            latest.tokens?.access === used ? renewed(latest, logins.command) : latest,
          ),
        )
        .finally(() => underWay.delete(used));
    underWay.set(used, renewal);
    return renewal;
  };
}
