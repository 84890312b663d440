import { didKey, didKeySigner } from '@actect/act';
import type { Signer } from '@actect/core';
import type { Recipe } from '../types.js';
import {
  agentKey,
  DELEGABLE,
  extend,
  helperKey,
  keyring,
  mandateCases,
  type Outcome,
  ourReading,
  signed,
  userKey,
} from './act-parts.js';
import { base64url } from './fixtures.js';

const didKeyCase = mandateCases('did-key', `${ourReading('5')}; the did:key method`, { didKey: true });
const didWebCase = mandateCases('did-web', `${ourReading('5')}; the did:web method`);

const nist = didKeySigner(agentKey);
const edwards = didKeySigner(helperKey);
const multibase = (did: string) => did.slice('did:key:'.length);

/** The user's mandate for `sub`, delegated with `key`, which no keyring holds. */
const through = async (sub: string, key: Signer) =>
  extend([await signed({ ...DELEGABLE, sub })], {}, { key });
const throughText = (text: string) =>
  through(`did:key:${text}`, { ...edwards, kid: `did:key:${text}#${text}` });

/** Under the neutral point, R = the neutral point and S = 0 is a signature of every message. */
const NEUTRAL = Uint8Array.of(1, ...new Uint8Array(31));
const keyless = didKeySigner({
  ...helperKey,
  publicKey: { ...helperKey.publicKey, jwk: { kty: 'OKP', crv: 'Ed25519', x: base64url(NEUTRAL) } },
  sign: () => Uint8Array.of(...NEUTRAL, ...new Uint8Array(32)),
});

const DID = 'did:web:agents.example';
const WELL_KNOWN = 'https://agents.example/.well-known/did.json';
const method = {
  id: `${DID}#one`,
  type: 'JsonWebKey2020',
  controller: DID,
  publicKeyJwk: agentKey.publicKey.jwk,
};

function web(
  name: string,
  why: string,
  outcome: Outcome,
  changes: object = {},
  { did = DID, url = WELL_KNOWN } = {},
) {
  const document = {
    id: did,
    verificationMethod: [{ ...method, id: `${did}#one` }],
    assertionMethod: [`${did}#one`],
    ...changes,
  };
  const didWeb = { hosts: ['agents.example', 'agents.example:8443'], documents: { [url]: document } };
  return didWebCase(name, why, outcome, through(did, { ...nist, kid: `${did}#one` }), { didWeb });
}

// biome-ignore format: one case a line reads as a table
export const didRecipes: Recipe[] = [
  didKeyCase('ed25519', 'The delegator needs no registration.', 'ok', through(edwards.did, edwards)),
  didKeyCase('p256', 'The identifier holds a compressed point.', 'ok', through(nist.did, nist)),
  didKeyCase('not-enabled', 'This verifier takes pre-shared keys only.', 'ACT_KEY_UNKNOWN', through(edwards.did, edwards), { didKey: false }),
  didKeyCase('trusted-issuer', 'An issuer can be named by its key.', 'ok', signed({ iss: nist.did }, {}, nist), { trustedIssuers: [nist.did] }),
  didKeyCase('self-issued', 'Anyone can make a key; it gives no authority.', 'ACT_ISSUER_UNTRUSTED', signed({ iss: nist.did }, {}, nist)),
  didKeyCase('other-key', 'A key speaks for its own identifier only.', 'ACT_KEY_OWNER', through(nist.did, edwards)),
  didKeyCase('other-fragment', 'The fragment repeats the key.', 'ACT_KEY_UNKNOWN', through(edwards.did, { ...edwards, kid: `${edwards.did}#one` })),
  didKeyCase('small-order', 'Anyone can sign for this key.', 'ACT_DID_MALFORMED', through(keyless.did, keyless)),
  didKeyCase('compromised', 'The keyring marks this key, under another `kid`.', 'ACT_KEY_COMPROMISED', through(edwards.did, edwards), { keys: keyring({}, { owner: 'helper', key: helperKey.publicKey, compromised: true }) }),
  didKeyCase('truncated', 'Too short to be a key.', 'ACT_DID_MALFORMED', throughText(multibase(edwards.did).slice(0, -4))),
  didKeyCase('other-codec', 'Neither Ed25519 nor P-256.', 'ACT_DID_MALFORMED', throughText(multibase(edwards.did).replace('z6M', 'z6L'))),

  web('well-known', 'A bare host keeps its document under /.well-known.', 'ok'),
  web('port-and-path', 'Colons are slashes, and %3A is the port.', 'ok', {}, { did: `${DID}%3A8443:team:a`, url: 'https://agents.example:8443/team/a/did.json' }),
  web('embedded-multibase', 'A relative id, in place, in multibase.', 'ok', { verificationMethod: undefined, assertionMethod: [{ id: '#one', type: 'Multikey', controller: DID, publicKeyMultibase: multibase(didKey(agentKey.publicKey)) }] }),
  web('login-only', 'The key is not listed for assertions.', 'ACT_KEY_UNKNOWN', { assertionMethod: undefined, authentication: [method.id] }),
  web('expires-later', 'The key has a second left.', 'ok', { verificationMethod: [{ ...method, expires: '2026-01-01T00:00:01Z' }] }),
  web('expired', 'The key is listed, but its time is over.', 'ACT_KEY_RETIRED', { verificationMethod: [{ ...method, expires: '2026-01-01T01:00:00+01:00' }] }),
  web('revoked', 'The earlier of the two times counts.', 'ACT_KEY_RETIRED', { verificationMethod: [{ ...method, expires: '2027-01-01T00:00:00Z', revoked: '2025-06-01T00:00:00Z' }] }),
  web('revoked-without-time', 'An end that cannot be read is not taken as none.', 'ACT_DID_DOCUMENT', { verificationMethod: [{ ...method, revoked: true }] }),
  web('other-key', 'The document gives another key.', 'ACT_SIGNATURE', { verificationMethod: [{ ...method, publicKeyJwk: userKey.publicKey.jwk }] }),
  web('private-key', 'A published secret proves nothing.', 'ACT_DID_DOCUMENT', { verificationMethod: [{ ...method, publicKeyJwk: agentKey.exportJwk() }] }),
  web('other-id', "The document is someone else's.", 'ACT_DID_DOCUMENT', { id: 'did:web:other.example' }),
  web('not-found', 'There is no document.', 'ACT_DID_UNAVAILABLE', {}, { url: 'https://agents.example/did.json' }),
  web('other-host', 'The verifier may not ask this host.', 'ACT_DID_HOST', {}, { did: 'did:web:other.example', url: 'https://other.example/.well-known/did.json' }),
  web('ip-address', 'The method forbids addresses.', 'ACT_DID_MALFORMED', {}, { did: 'did:web:192.0.2.1' }),
  web('parent-segment', 'It would name the document of another.', 'ACT_DID_MALFORMED', {}, { did: `${DID}:a:..:b`, url: 'https://agents.example/b/did.json' }),
];
