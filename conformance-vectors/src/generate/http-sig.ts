import type { Recipe, Verdict } from '../types.js';
import { NOW } from './fixtures.js';
import { baseRecipes } from './http-sig-base.js';
import {
  accepted,
  type Code,
  clientKey,
  digestOf,
  fixedKey,
  GET,
  POST,
  refused,
  signatureLines,
  signed,
} from './http-sig-parts.js';
import { verifyRecipes } from './http-sig-verify.js';
import { wimseRecipes } from './http-sig-wimse.js';

function digest(name: string, why: string, expect: Verdict<Code>, value: string, content = 'blåbär'): Recipe {
  const input = () => ({ content, value });
  return { id: `digest/${name}`, operation: 'verifyDigest', spec: 'RFC 9530 §2, §5', why, input, expect };
}

const PARAMETERS = { created: NOW, expires: NOW + 60, nonce: 'n-1', keyid: 'client' };

function sign(name: string, why: string, expect: Verdict<Code>, changes: object): Recipe {
  const components = ['@method', '@target-uri'];
  const usual = {
    message: GET,
    key: clientKey.privateJwk,
    label: 'sig1',
    components,
    parameters: PARAMETERS,
  };
  const input = () => ({ ...usual, ...changes });
  return { id: `sign/${name}`, operation: 'sign', spec: 'RFC 9421 §3.1', why, input, expect };
}

function fulfill(name: string, why: string, expect: Verdict<Code>, acceptSignature: string): Recipe {
  const input = () => ({ message: GET, acceptSignature, key: clientKey.privateJwk, now: NOW });
  return { id: `accept/${name}`, operation: 'fulfill', spec: 'RFC 9421 §5', why, input, expect };
}

const SHA_256 = digestOf('blåbär');
const SHA_512 = digestOf('blåbär', 'sha-512');
const withContent = {
  message: { ...POST, headers: POST.headers.slice(0, 1) },
  key: (await fixedKey('client', 'ES256')).privateJwk,
  components: ['@method', '@path', '@query', 'content-type', 'content-digest'],
  parameters: { ...PARAMETERS, alg: 'ecdsa-p256-sha256', 'wimse-aud': 'shop' },
};
const fulfilled = signatureLines(GET, {
  label: 'asked',
  components: ['@path'],
  parameters: `;nonce="theirs";expires=${NOW + 300};created=${NOW};keyid="client";alg="ed25519";tag="t"`,
});

// biome-ignore format: one case a line reads as a table
export const recipes: Recipe[] = [
  ...baseRecipes,
  ...verifyRecipes,
  ...wimseRecipes,

  digest('both', 'Both active members match.', accepted(['sha-512', 'sha-256']), `${SHA_512}, ${SHA_256}`),
  digest('empty-content', 'It has a digest like any other.', accepted(['sha-256']), digestOf(''), ''),
  digest('unknown-member', 'A recipient may ignore it.', accepted(['sha-256']), `blake9=1, ${SHA_256}`),
  digest('one-of-two-wrong', 'Every active member must match.', refused('SIG_DIGEST_MISMATCH'), `${SHA_256}, ${digestOf('', 'sha-512')}`),
  digest('truncated', 'A prefix is no match.', refused('SIG_DIGEST_MISMATCH'), `${SHA_256.slice(0, 17)}:`),
  digest('only-deprecated', 'It matches, but proves nothing against an attacker.', refused('SIG_DIGEST_UNSUPPORTED'), digestOf('blåbär', 'md5')),
  digest('as-string', 'A digest is a Byte Sequence.', refused('SIG_FIELD_MALFORMED'), SHA_256.replaceAll(':', '"')),

  sign('ed25519', 'A request without content.', accepted(), {}),
  sign('es256', 'Content, a named algorithm and an extension parameter.', accepted(), withContent),
  sign('second-signature', 'It takes a free label.', accepted(), { message: signed(GET), label: 'edge' }),
  sign('label-taken', 'It would replace the first signature.', refused('SIG_LABEL_TAKEN'), { message: signed(GET) }),
  sign('nonce-not-ascii', 'A String cannot hold it.', refused('SIG_FIELD_UNSERIALIZABLE'), { parameters: { ...PARAMETERS, nonce: 'å' } }),

  fulfill('honoured', 'The label, the components and every parameter are as asked.', accepted({ headers: fulfilled }), 'asked=("@path");nonce="theirs";expires;created;keyid="client";alg="ed25519";tag="t"'),
  fulfill('empty', 'Nothing is asked for.', refused('SIG_CANNOT_FULFILL'), ''),
  fulfill('another-key', 'The signer lacks that key.', refused('SIG_CANNOT_FULFILL'), 'asked=("@path");keyid="other"'),
  fulfill('unknown-parameter', 'The signer does not know what it would be saying.', refused('SIG_CANNOT_FULFILL'), 'asked=("@path");role="admin"'),
  fulfill('another-algorithm', 'The key is not for it.', refused('SIG_ALGORITHM'), 'asked=("@path");alg="rsa-pss-sha512"'),
  fulfill('dictated-expiry', 'The signer alone sets the times.', refused('SIG_PARAMETER_TYPE'), 'asked=("@path");expires=9999999999'),
  fulfill('status-of-request', 'The component does not suit the message.', refused('SIG_COMPONENT_CONTEXT'), 'asked=("@status")'),
];
