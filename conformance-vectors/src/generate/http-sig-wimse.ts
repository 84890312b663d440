import type { Message, RequestMessage } from '@actect/http-sig';
import type { Recipe } from '../types.js';
import { NOW, signRaw } from './fixtures.js';
import {
  accepted,
  type Code,
  CREATED,
  clientKey,
  fixedKey,
  GET,
  POST,
  refused,
  type Signing,
  signed,
  type TestKey,
  TIMES,
  withLines,
} from './http-sig-parts.js';

const CLIENT = 'wimse://shop.test/cart';
const SERVER = 'wimse://shop.test/orders';
const AUDIENCE = 'https://shop.test/orders';
const issuerKey = await fixedKey('issuer', 'ES256');
const edwardsIssuerKey = await fixedKey('issuer-2', 'EdDSA');
const foreignKey = await fixedKey('foreign', 'ES256');
const serverKey = await fixedKey('server', 'ES256');
const domain = (settings: object) => ({ 'shop.test': { keys: [issuerKey.jwk], ...settings } });

function wit(claims?: object, header?: object, key = issuerKey): Promise<string> {
  const { alg, kid } = key.jwk;
  const payload = { sub: CLIENT, exp: NOW + 3600, cnf: { jwk: clientKey.jwk }, ...claims };
  return signRaw({ alg, kid, typ: 'wit+jwt', ...header }, payload, key);
}

function token(
  name: string,
  why: string,
  code: Code | null,
  made: Promise<string> | string,
  trustDomains: object = domain({}),
): Recipe {
  return {
    id: `wit/${name}`,
    operation: 'verifyWit',
    spec: 'draft-ietf-wimse-workload-creds-02 §3, §5.1',
    why,
    input: async () => ({ token: await made, trustDomains, now: NOW }),
    expect: code ? refused(code) : accepted({ sub: CLIENT, trustDomain: 'shop.test' }),
  };
}

const specOf = (revision: string) =>
  `draft-ietf-wimse-http-signature-${revision}${revision < '07' ? ' §3' : ", from implementers' notes and data"}`;

interface Setting {
  options?: { revision?: string; [option: string]: unknown };
  request?: RequestMessage;
  [input: string]: unknown;
}

function profile(
  name: string,
  why: string,
  code: Code | null,
  message: Message,
  setting: Setting = {},
): Recipe {
  const options = { ...(setting.request ? { subject: SERVER } : { audience: AUDIENCE }), ...setting.options };
  return {
    id: `wimse/${name}`,
    operation: 'verifyWimse',
    spec: specOf(options.revision ?? '09'),
    why,
    input: () => ({ message, trustDomains: domain({}), now: NOW, ...setting, options }),
    expect: code ? refused(code) : accepted({ sub: setting.request ? SERVER : CLIENT }),
  };
}

function sign(name: string, why: string, message: RequestMessage, key: TestKey): Recipe {
  const rest = { audience: AUDIENCE, trustDomains: domain({}), now: NOW };
  const input = async () => ({
    message,
    key: key.privateJwk,
    wit: await wit({ cnf: { jwk: key.jwk } }),
    ...rest,
  });
  return { id: `sign/${name}`, operation: 'signWimse', spec: specOf('09'), why, input, expect: accepted() };
}

const WIT = 'workload-identity-token';
const clientWit = await wit();
const serverWit = await wit({ sub: SERVER, cnf: { jwk: serverKey.jwk } });
const COMMON = `${TIMES};nonce="n-1";tag="wimse-workload-to-workload"`;
const PARAMETERS = `${COMMON};wimse-aud="${AUDIENCE}"`;
const COVERED = ['@method', '@path', '@query', WIT];
const CONTENT_FIELDS = ['content-type', 'content-digest'];
const PROFILE = { label: 'wimse', components: COVERED, parameters: PARAMETERS };

const call = (signing?: Signing, message = GET, bearer = clientWit) =>
  signed(withLines(message, [WIT, bearer]), { ...PROFILE, ...signing });
const request = call();
const withParameters = (parameters: string) => call({ parameters });
const OLD = { components: ['@method', '@request-target', WIT] };
const under = (revision: string) => ({ options: { revision } });
const CONNECT = { ...GET, method: 'CONNECT', url: 'https://db.test', target: 'DB.test:443' };
const PROXY = { parameters: ';tag="proxy"', key: foreignKey };
const byServer = call({ key: serverKey }, GET, serverWit);

function answer(extension: string, to = request, target = ['@path;req', '@query;req']) {
  const components = ['@status', '@method;req', ...target, WIT, ...CONTENT_FIELDS];
  const signing = { label: 'wimse', components, parameters: COMMON + extension, key: serverKey, request: to };
  return signed(withLines(CREATED, [WIT, serverWit]), signing);
}
const ECHO = ';wimse-req-nonce="n-1"';
const oldAnswer = (name: string, why: string, code: Code | null, revision: string, to = call(OLD)) =>
  profile(name, why, code, answer('', to, ['@request-target;req']), { ...under(revision), request: to });
const cnf = (changes: object) => wit({ cnf: { jwk: { ...clientKey.jwk, ...changes } } });

// biome-ignore format: one case a line reads as a table
export const wimseRecipes: Recipe[] = [
  token('minimal', 'Unknown claims are ignored.', null, wit({ team: 'checkout' })),
  token('type-as-media-type', 'Case and the application/ prefix do not count.', null, wit({}, { typ: 'Application/WIT+JWT' })),
  token('obsolete-type', 'The type of the 2025 drafts.', 'WIT_TYPE', wit({}, { typ: 'wimse-id+jwt' })),
  token('ed25519-name', 'RFC 9864 renames EdDSA.', null, wit({ cnf: { jwk: { ...clientKey.jwk, alg: 'Ed25519' } } }, { alg: 'Ed25519' }, edwardsIssuerKey), domain({ keys: [edwardsIssuerKey.jwk] })),
  token('two-tokens', 'Two field lines, joined.', 'WIT_MALFORMED', `${clientWit}, ${clientWit}`),
  token('too-large', 'A token has at most 8 KiB.', 'WIT_TOO_LARGE', wit({ padding: 'x'.repeat(6000) })),
  token('critical-header', 'The extension is unknown.', 'WIT_CRITICAL_HEADER', wit({}, { crit: ['zone'], zone: 1 })),
  token('alg-none', 'It is unsigned.', 'WIT_ALGORITHM', wit({}, { alg: 'none' })),
  token('alg-of-another-key', 'The key decides the algorithm.', 'WIT_ALGORITHM', wit({}, { alg: 'EdDSA' })),
  token('alg-not-allowed', "The domain's policy excludes it.", 'WIT_ALGORITHM', wit(), domain({ algorithms: ['EdDSA'] })),
  token('sub-absent', 'It names nobody.', 'WIT_SUBJECT', wit({ sub: undefined })),
  token('sub-with-port', 'An identifier has no port.', 'WIT_SUBJECT', wit({ sub: 'wimse://shop.test:1/cart' })),
  token('sub-with-user', 'An identifier has no user.', 'WIT_SUBJECT', wit({ sub: 'wimse://bank.test@shop.test/cart' })),
  token('sub-with-query', 'An identifier has no query.', 'WIT_SUBJECT', wit({ sub: `${CLIENT}?a` })),
  token('unknown-domain', 'A subdomain is another domain.', 'WIT_TRUST_DOMAIN', wit({ sub: 'wimse://eu.shop.test/cart' })),
  token('key-of-another-domain', 'A trusted key vouches for its own domain alone.', 'WIT_KEY_UNKNOWN', wit({}, {}, foreignKey), { ...domain({}), 'bank.test': { keys: [foreignKey.jwk] } }),
  token('no-kid', 'Only one key fits.', null, wit({}, { kid: undefined }), domain({ keys: [edwardsIssuerKey.jwk, issuerKey.jwk] })),
  token('no-kid-two-keys', 'The choice is ambiguous.', 'WIT_KEY_UNKNOWN', wit({}, { kid: undefined }), domain({ keys: [issuerKey.jwk, foreignKey.jwk] })),
  token('forged', 'A key in the header earns no trust.', 'WIT_SIGNATURE', wit({}, { kid: 'issuer', jwk: foreignKey.jwk }, foreignKey)),
  token('issuer', 'It is the configured one.', null, wit({ iss: 'https://id.shop.test' }), domain({ issuer: 'https://id.shop.test' })),
  token('another-issuer', 'It is not the configured one.', 'WIT_ISSUER', wit({ iss: 'https://id.bank.test' }), domain({ issuer: 'https://id.shop.test' })),
  token('no-exp', 'exp is required.', 'WIT_CLAIM', wit({ exp: undefined })),
  token('within-tolerance', 'Both ends are just inside it.', null, wit({ exp: NOW - 29, nbf: NOW + 30 })),
  token('expired', 'The instant itself is too late.', 'WIT_EXPIRED', wit({ exp: NOW - 30 })),
  token('not-before', 'nbf is honoured.', 'WIT_NOT_YET_VALID', wit({ nbf: NOW + 31 })),
  token('no-cnf', 'It would be a bearer token.', 'WIT_CONFIRMATION_KEY', wit({ cnf: undefined })),
  token('cnf-private', 'Every reader could sign.', 'WIT_CONFIRMATION_KEY', cnf(clientKey.privateJwk)),
  token('cnf-wrong-curve', 'The key does not fit its alg.', 'WIT_CONFIRMATION_KEY', cnf({ alg: 'ES256' })),
  token('cnf-no-alg', 'alg is required.', 'WIT_CONFIRMATION_ALGORITHM', cnf({ alg: undefined })),
  token('cnf-symmetric', 'Every reader could sign.', 'WIT_CONFIRMATION_ALGORITHM', wit({ cnf: { jwk: { kty: 'oct', kid: 'k', alg: 'HS256', k: 'A'.repeat(43) } } })),
  token('cnf-alg-not-allowed', "The domain's policy excludes it.", 'WIT_CONFIRMATION_ALGORITHM', wit(), domain({ algorithms: ['ES256'] })),

  profile('request', 'The least that the profile asks for.', null, request),
  profile('request-with-content', 'Its type and digest are covered.', null, call({ components: [...COVERED, ...CONTENT_FIELDS] }, POST)),
  profile('changed-content', 'The digest no longer fits.', 'SIG_DIGEST_MISMATCH', { ...call({ components: [...COVERED, ...CONTENT_FIELDS] }, POST), body: '{}' }),
  profile('content-without-digest', 'Content needs a digest.', 'SIG_BODY_NOT_COVERED', { ...request, body: '{}' }),
  profile('added-authorization', 'It must be covered when present.', 'SIG_NOT_COVERED', withLines(request, ['Authorization', 'Basic eDp5'])),
  profile('added-txn-token', 'It must be covered when present.', 'SIG_NOT_COVERED', withLines(request, ['Txn-Token', 'a.b.c'])),
  profile('extra-component', 'The application asks for more.', 'SIG_NOT_COVERED', request, { options: { components: ['@authority'] } }),
  profile('no-token', 'The key comes from the token.', 'WIT_MISSING', signed(GET, PROFILE)),
  profile('token-not-covered', 'It must be covered.', 'SIG_NOT_COVERED', call({ components: COVERED.slice(0, -1) })),
  profile('stolen-token', 'Its bearer lacks the key.', 'SIG_SIGNATURE', call({ key: foreignKey })),
  profile('expired-token', 'The token is checked first.', 'WIT_EXPIRED', request, { now: NOW + 3630 }),
  profile('keyid', 'The token names the key.', 'WIMSE_PARAMETER_FORBIDDEN', withParameters(`${PARAMETERS};keyid="client"`)),
  profile('alg', 'The token names the algorithm.', 'WIMSE_PARAMETER_FORBIDDEN', withParameters(`${PARAMETERS};alg="ed25519"`)),
  profile('no-audience', 'A request must have one.', 'SIG_PARAMETER_MISSING', withParameters(COMMON)),
  profile('audience-as-token', 'wimse-aud is a String.', 'SIG_PARAMETER_TYPE', withParameters(`${COMMON};wimse-aud=${AUDIENCE}`)),
  profile('audience-with-port', 'The comparison is exact.', 'WIMSE_AUDIENCE', withParameters(`${COMMON};wimse-aud="https://shop.test:443/orders"`)),
  profile('long-lifetime', 'It should be minutes.', 'SIG_LIFETIME', withParameters(PARAMETERS.replace(`${NOW + 60}`, `${NOW + 901}`))),
  profile('found-by-tag', 'The label means nothing.', null, signed(call({ label: 'origin' }), { ...PROXY, label: 'wimse' })),
  profile('no-tag', 'The signature is of another application.', 'SIG_NO_MATCH', call(PROXY)),
  profile('two-signatures', 'Only one may have the tag.', 'WIMSE_AMBIGUOUS', signed(request, { ...PROFILE, label: 'other' })),
  profile('nonce-of-another-peer', 'From -07 a nonce is spent whoever sent it.', 'SIG_REPLAY', request, { earlier: [byServer] }),
  profile('connect', '@authority, in its normal form, stands in for the path.', null, call({ components: ['@method', '@authority', WIT] }, CONNECT)),
  profile('connect-with-path', 'CONNECT has none.', 'WIMSE_COMPONENT_FORBIDDEN', call({ components: [...COVERED, '@authority'] }, CONNECT)),
  profile('response', "It echoes the request's nonce.", null, answer(ECHO), { request }),
  profile('response-without-echo', 'Every signed response has it.', 'SIG_PARAMETER_MISSING', answer(''), { request }),
  profile('response-to-another-nonce', 'It was made for another request.', 'WIMSE_REQUEST_NONCE', answer(';wimse-req-nonce="n-0"'), { request }),
  profile('response-from-another', 'The client meant another workload.', 'WIMSE_SUBJECT', answer(ECHO), { request, options: { subject: 'wimse://shop.test/billing' } }),
  profile('03-request', 'It covers @request-target.', null, call(OLD), under('03')),
  profile('03-request-under-09', '@path and @query are missing.', 'SIG_NOT_COVERED', call(OLD)),
  profile('09-request-under-03', '@request-target is missing.', 'SIG_NOT_COVERED', request, under('03')),
  profile('03-found-by-label', 'Of several signatures, the one labelled wimse counts.', null, signed(call(OLD), { ...PROFILE, label: 'other', key: foreignKey }), under('03')),
  profile('03-replayed', 'The same peer sent this nonce before.', 'SIG_REPLAY', call(OLD), { ...under('03'), earlier: [call(OLD)] }),
  profile('03-nonce-of-another-peer', 'Nonces are kept by peer.', null, call(OLD), { ...under('03'), earlier: [call({ ...OLD, key: serverKey }, GET, serverWit)] }),
  oldAnswer('03-response', 'There is no wimse-req-nonce yet.', null, '03'),
  oldAnswer('04-response-without-echo', 'This revision adds wimse-req-nonce.', 'SIG_PARAMETER_MISSING', '04'),
  oldAnswer('06-unasked-response', 'The echo is needed only where signing is required.', null, '06'),
  oldAnswer('06-asked-response-without-echo', 'The request required a signed response.', 'SIG_PARAMETER_MISSING', '06', call({ ...OLD, parameters: `${PARAMETERS};wimse-sign-response` })),

  sign('wimse-ed25519', 'A request without content.', GET, clientKey),
  sign('wimse-es256', 'A request whose content needs a digest.', { ...POST, headers: POST.headers.slice(0, 1) }, serverKey),
];
