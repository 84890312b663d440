import type { Message } from '@actect/http-sig';
import type { Recipe, Verdict } from '../types.js';
import { NOW } from './fixtures.js';
import {
  accepted,
  CONTENT,
  type Code,
  CREATED,
  clientKey,
  digestOf,
  fixedKey,
  freshKey,
  GET,
  type Line,
  PARAMETERS,
  POST,
  refused,
  type Signing,
  signed,
  type TestKey,
  TIMES,
  withLines,
} from './http-sig-parts.js';

interface Setting {
  options?: object;
  [input: string]: unknown;
}

function verify(
  id: string,
  section: string,
  why: string,
  expect: Verdict<Code>,
  message: Message,
  setting?: Setting,
): Recipe {
  const options = { components: [], ...setting?.options };
  const input = () => ({ message, keys: [clientKey.jwk], now: NOW, ...setting, options });
  return { id, operation: 'verify', spec: `RFC 9421 §${section}`, why, input, expect };
}

/** The key is made only when the case is, since an RSA key takes a while. */
function algorithm(
  name: string,
  section: string,
  why: string,
  expect: Verdict<Code>,
  makeKey: () => TestKey,
  alg?: string,
): Recipe {
  const input = () => {
    const key = makeKey();
    const message = signed(GET, { key, parameters: alg ? `${PARAMETERS};alg="${alg}"` : PARAMETERS });
    return { message, keys: [key.jwk], now: NOW, options: { components: [] } };
  };
  return { id: `algorithms/${name}`, operation: 'verify', spec: `RFC 9421 §${section}`, why, input, expect };
}

const proves = (components: string[], label = 'sig1') => accepted({ label, components });
const OK = proves(['@method', '@path']);
const plain = signed(GET);
const withParameters = (parameters: string) => signed(GET, { parameters });
const raw = (input: string, signature: string) =>
  withLines(GET, ['Signature-Input', input], ['Signature', signature]);
const under = (options: object, now = NOW) => ({ options, now });

const p256 = await fixedKey('client', 'ES256');
const p256Der = await fixedKey('client', 'ES256', { dsaEncoding: 'der' });
const stranger = await fixedKey('stranger', 'EdDSA');
const second: Signing = { label: 'edge', parameters: `${TIMES};nonce="n-2";keyid="client";tag="edge"` };
const twice = signed(plain, second);
const byStranger = signed(GET, { key: stranger, parameters: `${TIMES};nonce="n-1";keyid="stranger"` });

const digested = (value: string, signing?: Signing) =>
  signed(
    { ...POST, headers: [['Content-Digest', value]] as Line[] },
    { components: ['content-digest'], ...signing },
  );
const DIGEST = digestOf(CONTENT);
const DIGESTED = proves(['content-digest']);
const MD5 = 'md5=:AAAAAAAAAAAAAAAAAAAAAA==:';
const only = (component: string, value: string) => ({
  components: [component],
  values: { [component]: value },
});

const SPECIAL = {
  'x-note;sf': 'a=1.0, b',
  'x-note;key="a"': '1.0',
  'x-raw;bs': ':5Q==:, :Yg==:',
  'x-sum;tr': '7',
};
const special = (note: string, raws: string[], sum: string): Message => {
  const lines = raws.map((value): Line => ['X-Raw', value]);
  const message = { ...withLines(GET, ['X-Note', note], ...lines), trailers: [['X-Sum', sum]] as Line[] };
  return signed(message, { components: Object.keys(SPECIAL), values: SPECIAL });
};
const noteType = { structuredFields: { 'x-note': 'dictionary' } };
const response = signed(CREATED, { components: ['@status', 'content-digest', '@path;req'], request: POST });

// biome-ignore format: one case a line reads as a table
export const verifyRecipes: Recipe[] = [
  algorithm('rsa-pss-sha512', '3.3.1', 'A salt of 64 bytes.', OK, () => freshKey('PS512'), 'rsa-pss-sha512'),
  algorithm('rsa-pss-longest-salt', '3.3.1', 'The salt must have 64 bytes.', refused('SIG_SIGNATURE'), () => freshKey('PS512', { saltLength: 190 })),
  algorithm('rsa-v1_5-sha256', '3.3.2', 'The plain case.', OK, () => freshKey('RS256'), 'rsa-v1_5-sha256'),
  algorithm('hmac-sha256', '3.3.3', 'The plain case.', OK, () => freshKey('HS256'), 'hmac-sha256'),
  algorithm('ecdsa-p256-sha256', '3.3.4', '64 bytes: r, then s.', OK, () => p256, 'ecdsa-p256-sha256'),
  algorithm('ecdsa-p256-der', '3.3.4', 'DER is not the encoding.', refused('SIG_SIGNATURE'), () => p256Der),
  algorithm('ecdsa-p384-sha384', '3.3.5', '96 bytes: r, then s.', OK, () => freshKey('ES384'), 'ecdsa-p384-sha384'),
  algorithm('ecdsa-p384-der', '3.3.5', 'DER is not the encoding.', refused('SIG_SIGNATURE'), () => freshKey('ES384', { dsaEncoding: 'der' })),
  algorithm('ed25519', '3.3.6', 'The plain case.', OK, () => clientKey, 'ed25519'),
  algorithm('jws-es512', '3.3.7', 'The key alone names a JWS algorithm.', OK, () => freshKey('ES512')),
  algorithm('jws-ps256', '3.3.7', 'The key alone names a JWS algorithm.', OK, () => freshKey('PS256')),
  algorithm('jws-name-in-alg', '3.3.7', 'JWS names never go in alg.', refused('SIG_ALGORITHM'), () => p256, 'ES256'),
  algorithm('another-curve', '3.2', 'A P-384 key does not stand in for P-256.', refused('SIG_ALGORITHM'), () => freshKey('ES384'), 'ecdsa-p256-sha256'),
  algorithm('public-key-as-secret', '7.3.6', 'alg cannot turn a public key into a secret.', refused('SIG_ALGORITHM'), () => clientKey, 'hmac-sha256'),
  verify('algorithms/allowed', '3.2', 'It is on the list.', OK, plain, under({ algorithms: ['EdDSA'] })),
  verify('algorithms/not-allowed', '3.2', 'It is not on the list.', refused('SIG_ALGORITHM'), plain, under({ algorithms: ['ES256'] })),

  verify('verify/changed-path', '3.2', 'A covered component changed.', refused('SIG_SIGNATURE'), { ...plain, url: 'https://shop.test/admin' }),
  verify('verify/unknown-key', '3.2', 'Nobody trusts this key.', refused('SIG_KEY_UNKNOWN'), byStranger),
  verify('verify/another-key', '3.2', 'The keyid is claimed by another key.', refused('SIG_SIGNATURE'), signed(GET, { key: stranger })),
  verify('verify/sf-key-bs-tr', '2.1', 'Respacing a structured field changes nothing.', proves(Object.keys(SPECIAL)), special('a=1.00,   b=?1', ['\u00e5', 'b'], '7'), noteType),
  verify('verify/sf-changed-type', '2.1.1', '1 is not 1.0.', refused('SIG_SIGNATURE'), special('a=1, b', ['\u00e5', 'b'], '7'), noteType),
  verify('verify/bs-joined-lines', '2.1.3', 'Under bs, the lines may not be joined.', refused('SIG_SIGNATURE'), special('a=1.0, b', ['\u00e5, b'], '7'), noteType),
  verify('verify/tr-changed', '2.1.4', 'The trailer changed.', refused('SIG_SIGNATURE'), special('a=1.0, b', ['\u00e5', 'b'], '8'), noteType),
  verify('verify/response', '2.4', 'It answers this request.', proves(['@status', 'content-digest', '@path;req']), response, { request: POST }),
  verify('verify/response-to-another', '2.4', 'It answers another request.', refused('SIG_SIGNATURE'), response, { request: { ...POST, url: 'https://shop.test/refunds' } }),

  verify('labels/unsigned', '3.2', 'There is nothing to verify.', refused('SIG_MISSING'), GET),
  verify('labels/older-scheme', 'A', 'A Signature field alone is of another scheme.', refused('SIG_MISSING'), withLines(GET, ['Signature', 'keyId="client",signature="AA=="'])),
  verify('labels/in-trailers', '4.1', 'Both fields may be trailers.', OK, { ...GET, trailers: plain.headers }),
  verify('labels/by-tag', '7.2.7', 'The tag selects.', proves(['@method', '@path'], 'edge'), twice, under({ tag: 'edge' })),
  verify('labels/by-label', '3.2', 'The label selects.', proves(['@method', '@path'], 'edge'), twice, under({ label: 'edge' })),
  verify('labels/no-such-tag', '7.2.7', 'No signature is for this application.', refused('SIG_NO_MATCH'), twice, under({ tag: 'billing' })),
  verify('labels/another-is-invalid', '4.3', 'A proxy broke the first signature and added its own.', proves(['@method', '@path'], 'edge'), signed({ ...plain, url: 'https://shop.test/v2' }, second)),
  verify('labels/another-is-unknown', '4.3', "The first signature is someone else's affair.", proves(['@method', '@path'], 'edge'), signed(byStranger, second)),
  verify('labels/repeated', '4.1', 'A label is unique across all lines.', refused('SIG_LABEL_REPEATED'), signed(plain)),
  verify('labels/input-alone', '4', 'A label must be in both fields.', refused('SIG_LABEL_UNPAIRED'), withLines(plain, ['Signature-Input', 'extra=()'])),
  verify('labels/signature-alone', '4', 'A label must be in both fields.', refused('SIG_LABEL_UNPAIRED'), withLines(plain, ['Signature', 'extra=::'])),
  verify('labels/not-an-inner-list', '4.1', 'Components are an Inner List.', refused('SIG_FIELD_MALFORMED'), raw('sig1="@method"', 'sig1=::')),
  verify('labels/not-bytes', '4.2', 'A signature is a Byte Sequence.', refused('SIG_FIELD_MALFORMED'), raw('sig1=()', 'sig1="AA=="')),
  verify('limits/reached', '3.2.1', 'Each limit is met exactly.', OK, plain, under({ maxSignatures: 1, maxComponents: 2, maxFieldBytes: 95 })),
  verify('limits/field', '3.2.1', "The verifier's own limit.", refused('SIG_FIELD_TOO_LARGE'), plain, under({ maxFieldBytes: 94 })),
  verify('limits/signatures', '3.2.1', "The verifier's own limit.", refused('SIG_TOO_MANY_SIGNATURES'), twice, under({ maxSignatures: 1 })),
  verify('limits/components', '3.2.1', "The verifier's own limit.", refused('SIG_TOO_MANY_COMPONENTS'), plain, under({ maxComponents: 1 })),

  verify('policy/covered', '3.2.1', 'Order does not count, and an absent field is not asked for.', OK, plain, under({ components: ['@path', '@method'], componentsIfPresent: ['authorization'], requiredParameters: ['keyid'] })),
  verify('policy/not-covered', '7.2.1', 'The query could be anything.', refused('SIG_NOT_COVERED'), plain, under({ components: ['@query'] })),
  verify('policy/added-field', '7.2.1', 'The field was added after signing.', refused('SIG_NOT_COVERED'), withLines(plain, ['Authorization', 'Basic eDp5']), under({ componentsIfPresent: ['authorization'] })),
  verify('policy/required-parameter', '3.2.1', 'There is no tag.', refused('SIG_PARAMETER_MISSING'), plain, under({ requiredParameters: ['tag'] })),
  verify('policy/keyid-as-token', '2.3', 'keyid is a String.', refused('SIG_PARAMETER_TYPE'), withParameters(`${TIMES};nonce="n-1";keyid=client`)),
  verify('policy/created-as-decimal', '2.3', 'created is an Integer.', refused('SIG_PARAMETER_TYPE'), withParameters(';created=1.0;nonce="n-1";keyid="client"')),
  verify('policy/no-created', '3.2.1', 'Its age is unknown.', refused('SIG_PARAMETER_MISSING'), withParameters(';nonce="n-1";keyid="client"')),
  verify('policy/no-nonce', '7.2.2', 'A replay could not be noticed.', refused('SIG_PARAMETER_MISSING'), withParameters(`${TIMES};keyid="client"`)),
  verify('policy/nothing-asked', '2.3', 'No parameter is mandatory.', OK, withParameters(';keyid="client"'), under({ maxAge: 'unchecked', replay: 'unchecked' })),
  verify('policy/early-within-tolerance', '3.2.1', 'The clocks differ by 30 seconds.', OK, plain, under({}, NOW - 30)),
  verify('policy/future', '3.2.1', 'It was created later than now.', refused('SIG_NOT_YET_VALID'), plain, under({}, NOW - 31)),
  verify('policy/instant-of-expiry', '3.2.1', 'That second still counts.', OK, plain, under({ clockTolerance: 0 }, NOW + 60)),
  verify('policy/expired', '3.2.1', 'The tolerance has run out too.', refused('SIG_EXPIRED'), plain, under({}, NOW + 91)),
  verify('policy/oldest', '3.2.1', 'maxAge plus the tolerance.', OK, plain, under({ maxAge: 10 }, NOW + 40)),
  verify('policy/too-old', '3.2.1', 'It has not expired, but is past maxAge.', refused('SIG_TOO_OLD'), plain, under({ maxAge: 10 }, NOW + 41)),
  verify('policy/longest-lifetime', '3.2.1', 'Exactly the limit.', OK, plain, under({ maxLifetime: 60 })),
  verify('policy/lifetime', '3.2.1', 'It is good for too long.', refused('SIG_LIFETIME'), plain, under({ maxLifetime: 59 })),
  verify('policy/expires-before-created', '3.2.1', 'It was never good.', refused('SIG_LIFETIME'), withParameters(`;created=${NOW};expires=${NOW - 1};nonce="n-1";keyid="client"`)),
  verify('policy/replayed', '7.2.2', 'The label is unsigned, so a new one makes no new message.', refused('SIG_REPLAY'), signed(GET, { label: 'again' }), { earlier: [plain] }),
  verify('policy/nonce-of-another-key', '7.2.2', "One signer cannot use up another's nonce.", OK, plain, { earlier: [byStranger], keys: [clientKey.jwk, stranger.jwk] }),

  verify('content/matches', '7.2.8', 'The plain case.', DIGESTED, digested(DIGEST)),
  verify('content/sha-512', '7.2.8', 'A deprecated member beside it is ignored.', DIGESTED, digested(`${MD5}, ${digestOf(CONTENT, 'sha-512')}`)),
  verify('content/changed', '7.2.8', "The signature protects only the field's text.", refused('SIG_DIGEST_MISMATCH'), { ...digested(DIGEST), body: '{}' }),
  verify('content/stripped', '7.2.8', 'No content has a digest too.', refused('SIG_DIGEST_MISMATCH'), { ...digested(DIGEST), body: null }),
  verify('content/added', '7.2.8', 'Nothing binds this content.', refused('SIG_BODY_NOT_COVERED'), { ...plain, body: CONTENT }),
  verify('content/digest-not-covered', '7.2.8', 'An unsigned digest binds nothing.', refused('SIG_BODY_NOT_COVERED'), signed(POST)),
  verify('content/unchecked', '7.2.8', 'The verifier has waived it.', OK, signed(POST), under({ content: 'unchecked' })),
  verify('content/digest-of-the-request', '2.4', "It says nothing of the response's content.", refused('SIG_BODY_NOT_COVERED'), signed(CREATED, { components: ['content-digest;req'], request: POST }), { request: POST }),
  verify('content/one-member', '2.1.2', 'Only the covered member counts.', proves(['content-digest;key="sha-256"']), digested(`${DIGEST}, ${digestOf('other', 'sha-512')}`, only('content-digest;key="sha-256"', DIGEST.slice(8)))),
  verify('content/deprecated-member', '7.2.8', 'The sound member is unsigned.', refused('SIG_DIGEST_UNSUPPORTED'), digested(`${DIGEST}, ${MD5}`, only('content-digest;key="md5"', MD5.slice(4)))),
  verify('content/trailer', '2.1.4', 'A streaming sender learns the digest last.', proves(['content-digest;tr']), signed({ ...POST, headers: [], trailers: [['Content-Digest', DIGEST]] as Line[] }, only('content-digest;tr', DIGEST))),
];
