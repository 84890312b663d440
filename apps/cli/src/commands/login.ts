import { createPrivateKey, type KeyObject } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { JsonObject } from '@actect/core';
import { quote } from '@actect/core/internal';
import { type LoginOptions, loadLogin } from '@actect/gateway/internal';
import { readSnapshot, requireServer } from '@actect/home/internal/config/snapshot';
import { usageError } from '@actect/home/internal/errors';
import { malformedFile, parseFile, readTextFile } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { type HeaderSettings, openHeaders } from '@actect/home/internal/remote/headers';
import { LoginFile } from '@actect/home/internal/remote/logins';
import { showUrl } from '@actect/home/internal/remote/urls';
import { openInBrowser } from '../browser.js';
import { note, print } from '../output.js';
import { hookEnvironment, memberName, reporter } from '../relay/reporter.js';

interface LoginFlags extends Pick<LoginOptions, 'clientCredentials' | 'issuer' | 'port' | 'scope'> {
  readonly open: boolean;
  readonly forget?: boolean;
  readonly clientId?: string;
  readonly clientSecretFile?: string;
  readonly clientKey?: string;
}

export async function login(home: Home, flags: LoginFlags, target: string): Promise<void> {
  home.assertExists();
  const { url, name, settings } = await serverOf(home, target);
  const file = new LoginFile(home, url, name);
  const shown = name === undefined ? showUrl(url) : quote(name);
  if (flags.forget) {
    const wasThere = await file.forget();
    print(wasThere ? `Deleted the login to ${shown}.` : `There is no login to ${shown}.`);
    if (wasThere) note("copies of its tokens stay valid until you end it in the service's own settings");
    return;
  }

  const client = await clientOf(flags);
  const source = await openHeaders(settings, {
    nameOf: memberName,
    folder: home.path,
    env: hookEnvironment(),
  });
  const headers = await source.lines();
  if (headers.some(([field]) => field.toLowerCase() === 'authorization'))
    throw usageError(
      `${shown} gets "Authorization" from its header fields, so a login would not be used; remove that field first`,
    );
  const done = new AbortController();
  const ask = (page: URL) => askPerson(page, flags.open, done.signal);
  const { logIn } = await loadLogin();
  const { grant, tokens, scope } = await logIn(url, await file.read(), {
    ...flags,
    client,
    headers,
    reporter: name === undefined ? reporter : { ...reporter, nameOf },
    ask,
  }).finally(() => done.abort());
  await file.update(() => ({ grant, tokens }));
  const extent = scope ? `, for the scope ${quote(scope)}` : '';
  print(`Logged in to ${shown} at ${grant.issuer}${extent}. Running guards use it from now on.`);
  if (grant.type === 'authorization_code' && !tokens.refresh && tokens.staleAt)
    note('the authorization server gave no refresh token, so you must log in again when this one expires');
}

/** These two are in actect.yaml, and every other setting of a login is a flag. */
function nameOf(setting: string): string {
  return ['upstream', 'headerFile'].includes(setting) ? memberName(setting) : reporter.nameOf(setting);
}

async function serverOf(
  home: Home,
  target: string,
): Promise<{ url: URL; name?: string; settings: HeaderSettings }> {
  const snapshot = await readSnapshot(home);
  if (/^https?:\/\//i.test(target) && !snapshot.servers.some(({ name }) => name === target)) {
    if (!URL.canParse(target)) throw usageError('that is not a valid URL');
    if (target.includes('…'))
      throw usageError('"…" stands for a part of the URL that may be a secret; give the whole URL');
    return { url: new URL(target), settings: {} };
  }
  const { name, settings } = requireServer(home, snapshot, target);
  if (settings.url) return { url: new URL(settings.url), name, settings };
  throw usageError(
    `${quote(name)} has no "url" in ${home.configPath}; if it is remote, give its URL in place of its name`,
  );
}

async function clientOf({
  clientId,
  clientSecretFile,
  clientKey,
  clientCredentials,
  issuer,
}: LoginFlags): Promise<LoginOptions['client']> {
  const hasProof = clientSecretFile !== undefined || clientKey !== undefined;
  if (clientCredentials && !hasProof)
    throw usageError('--client-credentials needs --client-id, and --client-secret-file or --client-key');
  if (clientId === undefined) {
    if (hasProof || issuer) throw usageError('give --client-id too');
    return undefined;
  }
  return {
    client_id: clientId.trim(),
    client_secret: clientSecretFile === undefined ? undefined : readSecret(clientSecretFile),
    key: clientKey === undefined ? undefined : await parseFile(clientKey, "the client's key", parseKey),
  };
}

function readSecret(path: string): string {
  const what = "the client's secret";
  const secret = readTextFile(path, what).trim();
  // RFC 6749 Appendix A.2.
  if (/^[ -~]+$/.test(secret)) return secret;
  throw malformedFile(path, what, 'it should hold the secret alone, on one line of ASCII');
}

const ALGORITHMS: Record<string, string> = {
  'P-256': 'ES256',
  'P-384': 'ES384',
  Ed25519: 'EdDSA',
  RSA: 'RS256',
};

function parseKey(pem: string): JsonObject {
  let key: KeyObject;
  try {
    key = createPrivateKey(pem);
  } catch {
    throw new Error('it is no private key in PEM without a passphrase');
  }
  const jwk = key.export({ format: 'jwk' });
  const alg = ALGORITHMS[jwk.crv ?? jwk.kty ?? ''];
  if (alg) return { ...(jwk as JsonObject), alg };
  throw new Error(`it should be one of ${Object.keys(ALGORITHMS).join(', ')}`);
}

function askPerson(page: URL, open: boolean, signal: AbortSignal): AsyncIterable<string> {
  note('open this page, and agree there:');
  print(page.href);
  note(
    'if the browser is on another machine, it ends at an address that it cannot reach; paste that address here',
  );
  if (open)
    openInBrowser(page.href, signal).catch(() =>
      note('no browser could be started, so open the page yourself'),
    );
  signal.addEventListener('abort', () => process.stdin.destroy());
  return createInterface({ input: process.stdin, signal });
}
