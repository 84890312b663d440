// A real authorization server on loopback, and a browser that agrees to whatever it asks.
import { generateKeyPairSync } from 'node:crypto';
import { expect, vi } from 'vitest';
import { eventually } from '../helpers.ts';
import { listen } from '../relays/servers.ts';

// It warns of Node 20 when it loads, and of its in-memory store when it starts.
const warnings = vi.spyOn(console, 'warn').mockImplementation(() => {});
const { default: Provider } = await import('oidc-provider');

const pair = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
export const MACHINE = { id: 'machine', secret: 'hush+machine/secret%20=', keys: pair() };
const SIGNING_KEY = pair().privateKey.export({ format: 'jwk' });
const SCOPES = ['read', 'write'];

export class Authorization {
  /** Every access and refresh token that was given out. */
  tokens = [];
  /** The `grant_type` of each request for a token. */
  requests = [];
  /** Seconds for which the next access tokens last. */
  lifetime = 3600;
  isAway = false;
  denies = false;
  /** Runs before each request for a token is answered. */
  beforeToken = null;

  static async start() {
    const made = new Authorization();
    made.issuer = new URL(
      await listen(async (request, response) => {
        if (request.url === '/token') await made.beforeToken?.();
        if (made.isAway) return response.writeHead(503).end();
        return request.url.startsWith('/interaction/')
          ? made.#agree(request, response)
          : made.callback(request, response);
      }),
    ).origin;
    made.provider = new Provider(made.issuer, made.#settings());
    made.provider.on('grant.success', ({ body, oidc }) => {
      made.requests.push(oidc.params.grant_type);
      made.tokens.push(...[body.access_token, body.refresh_token].filter(Boolean));
    });
    made.provider.on('grant.error', ({ oidc }) => made.requests.push(`refused ${oidc.params?.grant_type}`));
    made.callback = made.provider.callback();
    warnings.mockClear();
    return made;
  }

  #settings() {
    const machine = { grant_types: ['client_credentials'], response_types: [], redirect_uris: [] };
    return {
      jwks: { keys: [SIGNING_KEY] },
      clientDefaults: { id_token_signed_response_alg: 'ES256' },
      scopes: ['offline_access', ...SCOPES],
      clients: [
        { ...machine, client_id: MACHINE.id, client_secret: MACHINE.secret },
        { ...machine, client_id: 'python', client_secret: 'introspection' },
        {
          ...machine,
          client_id: 'keyed',
          token_endpoint_auth_method: 'private_key_jwt',
          jwks: { keys: [MACHINE.keys.publicKey.export({ format: 'jwk' })] },
        },
        {
          client_id: 'desk',
          application_type: 'native',
          token_endpoint_auth_method: 'none',
          grant_types: ['authorization_code', 'refresh_token'],
          redirect_uris: ['http://127.0.0.1/callback'],
        },
      ],
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        clientCredentials: { enabled: true },
        introspection: { enabled: true, allowedPolicy: () => true },
        resourceIndicators: {
          enabled: true,
          getResourceServerInfo: (_context, audience) => ({
            audience,
            scope: SCOPES.join(' '),
            accessTokenFormat: 'opaque',
          }),
        },
      },
      // A refresh token is good once, and its second use revokes the grant.
      rotateRefreshToken: true,
      clockTolerance: 0,
      findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
      ttl: {
        ...Object.fromEntries(
          ['RefreshToken', 'Grant', 'Session', 'Interaction'].map((name) => [name, 3600]),
        ),
        AccessToken: () => this.lifetime,
        ClientCredentials: () => this.lifetime,
      },
    };
  }

  async #agree(request, response) {
    const { params } = await this.provider.interactionDetails(request, response);
    const accountId = 'account';
    const grant = new this.provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, params.scope);
    this.grantId = await grant.save();
    const result = this.denies
      ? { error: 'access_denied' }
      : { login: { accountId }, consent: { grantId: this.grantId } };
    await this.provider.interactionFinished(request, response, result);
  }

  async #find(token) {
    return (
      (await this.provider.AccessToken.find(token)) ?? (await this.provider.ClientCredentials.find(token))
    );
  }

  /** What a resource server learns of a token, or nothing if it is not good for `resource`. */
  async verify(token, resource) {
    const found = await this.#find(token);
    if (found?.aud !== resource) return undefined;
    return { token, clientId: found.clientId, scopes: found.scope?.split(' ') ?? [], expiresAt: found.exp };
  }

  /** Ends every access token, as time would, while the guards still take them to be good. */
  async expire() {
    for (const token of this.tokens) await (await this.#find(token))?.destroy();
  }

  async revoke() {
    await (await this.provider.Grant.find(this.grantId)).destroy();
    await this.expire();
  }

  /** Follows the redirects from the login's page, and gives the address to which the browser is sent back. */
  async browse(page) {
    const cookies = new Map();
    let url = new URL(page);
    while (url.origin === this.issuer) {
      const response = await fetch(url, {
        redirect: 'manual',
        headers: { cookie: [...cookies.values()].join('; ') },
      });
      for (const cookie of response.headers.getSetCookie())
        cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
      expect(response.headers.get('location'), await response.text()).not.toBeNull();
      url = new URL(response.headers.get('location'), url);
    }
    return url;
  }

  /** Starts `actect login`, and gives its process once it has printed the page. */
  async beginLogin(site, ...args) {
    const run = site.start('login', ...args, '--no-open');
    await eventually(() => expect(run.stdout, run.stderr).toContain('\n'));
    return Object.assign(run, { page: new URL(run.stdout.trim()) });
  }

  async logIn(site, ...args) {
    const run = await this.beginLogin(site, ...args);
    await fetch(await this.browse(run.page));
    expect(await run.exited, run.stderr).toBe(0);
    return run;
  }
}
