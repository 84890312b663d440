// Messages for the http-sig recipes, signed with node:crypto over bases that are put together here,
// so that no case owes its signature to the package under test.
import { Buffer } from 'node:buffer';
import * as crypto from 'node:crypto';
import type { JsonValue } from '@actect/core';
import type { HttpSigErrorCode, Message, RequestMessage, ResponseMessage } from '@actect/http-sig';
import { publicJwk } from '../suites/http-sig.js';
import type { Verdict } from '../types.js';
import { NOW, testKey } from './fixtures.js';

export type Code = HttpSigErrorCode;
export type Line = [name: string, value: string];

export const accepted = (output?: JsonValue): Verdict<Code> => ({ valid: true, output });
export const refused = (code: Code): Verdict<Code> => ({ valid: false, code });

export interface TestKey {
  privateJwk: Record<string, string>;
  jwk: Record<string, string>;
  sign(data: Uint8Array): Uint8Array;
}

function toTestKey(alg: string, kid: string, key: crypto.KeyObject, options?: object): TestKey {
  const privateJwk = { ...(key.export({ format: 'jwk' }) as Record<string, string>), alg, kid };
  const hash = `sha${alg.slice(2)}`;
  const sign = (data: Uint8Array) => {
    if (key.type === 'secret') return crypto.createHmac(hash, key).update(data).digest();
    const pss = alg.startsWith('PS') && {
      padding: crypto.constants.RSA_PKCS1_PSS_PADDING,
      saltLength: Number(alg.slice(2)) / 8,
    };
    const settings = { key, dsaEncoding: 'ieee-p1363' } as const;
    return crypto.sign(alg === 'EdDSA' ? null : hash, data, { ...settings, ...pss, ...options });
  };
  return { privateJwk, jwk: publicJwk(privateJwk), sign };
}

/** `options` overrides how node:crypto signs, for making the usual mistakes. */
export async function fixedKey(kid: string, alg: 'ES256' | 'EdDSA', options?: object): Promise<TestKey> {
  const key = crypto.createPrivateKey({ key: (await testKey(kid, alg)).exportJwk(), format: 'jwk' });
  return toTestKey(alg, kid, key, options);
}

export function freshKey(alg: string, options?: object): TestKey {
  if (alg.startsWith('HS')) return toTestKey(alg, 'client', crypto.createSecretKey(crypto.randomBytes(64)));
  const { privateKey } = alg.startsWith('ES')
    ? crypto.generateKeyPairSync('ec', { namedCurve: alg === 'ES384' ? 'P-384' : 'P-521' })
    : crypto.generateKeyPairSync('rsa', { modulusLength: 2048 });
  // By way of PEM: Node can deadlock when it exports a key as a JWK straight after generating it.
  const pem = privateKey.export({ type: 'pkcs8', format: 'pem' });
  return toTestKey(alg, 'client', crypto.createPrivateKey(pem), options);
}

export const clientKey = await fixedKey('client', 'EdDSA');

export const digestOf = (content: string, algorithm = 'sha-256') =>
  `${algorithm}=:${crypto.hash(algorithm.replace('-', ''), content, 'base64')}:`;

export const CONTENT = '{"sku":"kiln","count":2}';
export const GET: RequestMessage = {
  method: 'GET',
  url: 'https://shop.test/orders?page=2',
  headers: [],
  body: null,
};
const DESCRIBED: Line[] = [
  ['Content-Type', 'application/json'],
  ['Content-Digest', digestOf(CONTENT)],
];
export const POST: RequestMessage = { ...GET, method: 'POST', headers: DESCRIBED, body: CONTENT };
export const CREATED: ResponseMessage = { status: 201, headers: DESCRIBED, body: CONTENT };

export function withLines<Kind extends Message>(message: Kind, ...lines: Line[]): Kind {
  return { ...message, headers: [...message.headers, ...lines] };
}

export const TIMES = `;created=${NOW};expires=${NOW + 60}`;
export const PARAMETERS = `${TIMES};nonce="n-1";keyid="client"`;

export interface Signing {
  components?: string[];
  /** As written in Signature-Input. */
  parameters?: string;
  label?: string;
  key?: TestKey;
  request?: RequestMessage;
  /** The value of each component that is more than a plain field or part of the URL. */
  values?: Record<string, string>;
}

export const identifier = (component: string) => component.replace(/^[^;]*/, '"$&"');

export function baseOf(lines: readonly Line[], parameters = ''): { input: string; base: string } {
  const input = `(${lines.map(([component]) => identifier(component)).join(' ')})${parameters}`;
  const covered = lines.map(([component, value]) => `${identifier(component)}: ${value}\n`);
  return { input, base: `${covered.join('')}"@signature-params": ${input}` };
}

export function signatureLines(message: Message, signing: Signing): Line[] {
  const {
    components = ['@method', '@path'],
    parameters = PARAMETERS,
    label = 'sig1',
    key = clientKey,
  } = signing;
  const lines = components.map((name): Line => {
    const source = name.endsWith(';req') ? (signing.request as RequestMessage) : message;
    return [name, signing.values?.[name] ?? plainValue(source, name.replace(';req', ''))];
  });
  const { input, base } = baseOf(lines, parameters);
  const signature = Buffer.from(key.sign(Buffer.from(base))).toString('base64');
  return [
    ['signature-input', `${label}=${input}`],
    ['signature', `${label}=:${signature}:`],
  ];
}

export function signed<Kind extends Message>(message: Kind, signing: Signing = {}): Kind {
  return withLines(message, ...signatureLines(message, signing));
}

function plainValue(message: Message, name: string): string {
  const field = message.headers.find(([fieldName]) => fieldName.toLowerCase() === name);
  if (field) return field[1];
  if ('status' in message) return String(message.status);
  const { host, pathname, search } = new URL(message.url);
  const derived: Record<string, string> = {
    '@method': message.method,
    '@target-uri': message.url,
    '@authority': host,
    '@request-target': pathname + search,
    '@path': pathname,
    '@query': search || '?',
  };
  return derived[name] ?? '';
}
