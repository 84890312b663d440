// The JWS, its key, and the assurance levels.
import { createHmac } from 'node:crypto';
import {
  CLAIMS,
  draft,
  edwardsKey,
  HEADER,
  keyring,
  ourReading,
  PLANNER,
  plannerKey,
  signed,
  unsigned,
  verifyCases,
  WORKER,
  workerKey,
} from './ect-parts.js';
import { base64url, NOW, signRaw, withNegatedS } from './fixtures.js';

const syntax = verifyCases('RFC 7515 §5.2');
const strictJson = verifyCases('RFC 7519 §4; RFC 7493 §2.3');
const size = verifyCases("actect's limit on token size");
const critical = verifyCases('RFC 7515 §4.1.11');
const type = verifyCases(`${draft('JOSE header')}; RFC 8725 §3.11`);
const mediaType = verifyCases('RFC 7515 §4.1.9');
const algorithm = verifyCases(`${draft('JOSE header')}; RFC 8725 §3.1`);
const signature = verifyCases(`${draft('verification')}; RFC 7518 §3.4`);
const binding = verifyCases(ourReading('identity binding'));
const level = verifyCases(ourReading('assurance levels'));

const token = await signed();
const [header, payload, mac] = token.split('.');
const edwards = await signed({}, {}, edwardsKey);
const withEdwards = { keys: keyring({ key: edwardsKey.publicKey }) };
const hmacWithPublicKey = {
  sign: (message: Uint8Array) =>
    createHmac('sha256', JSON.stringify(plannerKey.publicKey.jwk)).update(message).digest(),
};
const twoActions = JSON.stringify(CLAIMS).replace('{', '{"exec_act":"read_map",');
const levelOne = { options: { minLevel: 1 } } as const;
const levelThree = (ledger: string[]) => ({ ledger, options: { minLevel: 3 } }) as const;

// biome-ignore format: one case a line reads as a table
export const envelopeRecipes = [
  syntax('envelope/root', 'A signed root with the required claims.', 2, token),
  syntax('envelope/two-parts', 'A compact JWS has three parts.', 'ECT_MALFORMED', `${header}.${payload}`),
  syntax('envelope/four-parts', 'A compact JWS has three parts.', 'ECT_MALFORMED', `${token}.${mac}`),
  syntax('envelope/padded-signature', 'Base64url in a JWS has no padding.', 'ECT_MALFORMED', `${token}==`),
  syntax('envelope/trailing-newline', 'A token holds no white space.', 'ECT_MALFORMED', `${token}\n`),
  syntax('envelope/header-not-json', 'The header is a JSON object.', 'ECT_MALFORMED', signRaw('ES256', CLAIMS, plannerKey)),
  syntax('envelope/payload-array', 'The payload is a JSON object.', 'ECT_MALFORMED', signRaw(HEADER, [CLAIMS], plannerKey)),
  strictJson('envelope/repeated-claim', 'Two readers could see different actions.', 'ECT_MALFORMED', signRaw(HEADER, twoActions, plannerKey)),
  size('envelope/at-size-limit', 'The limit is inclusive.', 2, token, { options: { maxTokenBytes: token.length } }),
  size('envelope/over-size-limit', 'One byte too long.', 'ECT_TOO_LARGE', token, { options: { maxTokenBytes: token.length - 1 } }),
  critical('envelope/unknown-header', 'A header member that is not critical is ignored.', 2, signed({}, { trace: 'on' })),
  critical('envelope/critical-header', 'No critical extension is understood.', 'ECT_CRITICAL_HEADER', signed({}, { crit: ['trace'], trace: 'on' })),
  type('envelope/old-type', 'The type of revision -00 is still accepted.', 2, signed({}, { typ: 'wimse-exec+jwt' })),
  mediaType('envelope/full-media-type', 'The prefix and the case of a media type do not count.', 2, signed({}, { typ: 'application/Exec+JWT' })),
  type('envelope/act-type', 'A mandate is not an ECT, even with a good signature.', 'ECT_TYPE', signed({}, { typ: 'act+jwt' })),
  type('envelope/no-type', 'The type must be explicit.', 'ECT_TYPE', signed({}, { typ: undefined })),
  algorithm('envelope/alg-none', 'An unsecured JWS is not level 1, and is never accepted.', 'ECT_ALGORITHM', signRaw({ ...HEADER, alg: 'none' }, CLAIMS, { sign: () => new Uint8Array() }), levelOne),
  algorithm('envelope/alg-hmac', 'A public key is no shared secret.', 'ECT_ALGORITHM', signRaw({ ...HEADER, alg: 'HS256' }, CLAIMS, hmacWithPublicKey)),
  algorithm('envelope/eddsa-by-default', 'Only ES256 is allowed by default.', 'ECT_ALGORITHM', edwards, withEdwards),
  algorithm('envelope/eddsa-allowed', 'The verifier lists EdDSA.', 2, edwards, { ...withEdwards, options: { algorithms: ['EdDSA'] } }),
  algorithm('envelope/alg-not-the-keys', 'A key serves one algorithm.', 'ECT_ALGORITHM', signed({}, { alg: 'EdDSA' }), { options: { algorithms: ['ES256', 'EdDSA'] } }),
  signature('envelope/negated-s', 'JWS accepts both a high and a low s.', 2, withNegatedS(token)),
  signature('envelope/changed-payload', 'The action was changed after signing.', 'ECT_SIGNATURE', `${header}.${unsigned({ exec_act: 'approve_route' })}.${mac}`),
  signature('envelope/other-signer', "Another key signed under the planner's kid.", 'ECT_SIGNATURE', signed({}, { kid: plannerKey.kid }, workerKey)),
  signature('envelope/zero-signature', 'Neither r nor s may be zero.', 'ECT_SIGNATURE', `${header}.${payload}.${base64url(new Uint8Array(64))}`),
  signature('envelope/empty-signature', 'A failed JWS is not tried again as level 1.', 'ECT_SIGNATURE', `${header}.${payload}.`, levelOne),

  binding('keys/unknown', 'No trusted key has this kid.', 'ECT_KEY_UNKNOWN', signed({}, {}, workerKey)),
  binding('keys/no-kid', 'The key is found by its kid alone.', 'ECT_KEY_UNKNOWN', signed({}, { kid: undefined })),
  binding('keys/embedded-jwk', 'A key that the token brings along is not trusted.', 'ECT_KEY_UNKNOWN', signed({}, { jwk: workerKey.publicKey.jwk }, workerKey)),
  binding('keys/other-owner', "The worker's trusted key cannot speak for the planner.", 'ECT_KEY_OWNER', signed({ iss: PLANNER }, {}, workerKey), { keys: keyring({}, { owner: WORKER, key: workerKey.publicKey }) }),
  binding('keys/plain-name', 'An issuer need not be a URI.', 2, signed({ iss: 'planner' }), { keys: keyring({ owner: 'planner' }) }),
  binding('keys/within-validity', 'The first and last second of its validity.', 2, token, { keys: keyring({ notBefore: NOW, notAfter: NOW + 1 }) }),
  binding('keys/not-yet-valid', 'The key becomes valid in a second.', 'ECT_KEY_NOT_YET_VALID', token, { keys: keyring({ notBefore: NOW + 1 }) }),
  binding('keys/retired', "The verifier's time counts, not the date that the signer wrote.", 'ECT_KEY_RETIRED', token, { keys: keyring({ notAfter: NOW }) }),
  binding('keys/compromised', 'Nothing that a stolen key signed is believed.', 'ECT_KEY_COMPROMISED', token, { keys: keyring({ compromised: true }) }),
  binding('keys/another-revoked', 'Only another key is revoked.', 2, token, { revoked: [workerKey.kid] }),
  binding('keys/revoked', 'The signing key is revoked.', 'ECT_REVOKED', token, { revoked: [plannerKey.kid] }),

  level('levels/one', 'The bare payload in base64url, where level 1 is allowed.', 1, unsigned(), levelOne),
  level('levels/one-anonymous', 'Level 1 needs neither iss nor aud.', 1, unsigned({ iss: undefined, aud: undefined }), levelOne),
  level('levels/one-other-audience', 'An aud that is present is checked.', 'ECT_AUDIENCE', unsigned({ aud: WORKER }), levelOne),
  level('levels/one-expired', 'Time is checked at every level.', 'ECT_EXPIRED', unsigned({ exp: NOW }), levelOne),
  level('levels/one-without-action', 'Required claims are checked at every level.', 'ECT_CLAIM_MISSING', unsigned({ exec_act: undefined }), levelOne),
  level('levels/one-not-encoded', 'The payload travels in base64url.', 'ECT_MALFORMED', '{"jti":"a"}', levelOne),
  level('levels/stripped-signature', 'By default, the payload of a signed token is refused alone.', 'ECT_LEVEL_TOO_LOW', unsigned()),
  level('levels/two-above-minimum', 'A minimum does not lower the level reported.', 2, token, levelOne),
  level('levels/two-not-recorded', 'A ledger that lacks the token leaves it at level 2.', 2, token, { ledger: [] }),
  level('levels/three', 'Signed and recorded.', 3, token, levelThree([token])),
  level('levels/three-above-minimum', 'A recorded token is level 3 whatever the minimum.', 3, token, { ledger: [token] }),
  level('levels/three-not-recorded', 'The ledger holds another payload under this jti.', 'ECT_NOT_RECORDED', token, levelThree([await signed({ exec_act: 'read_map' })])),
  level('levels/three-unsigned', 'Recording does not make up for a signature.', 'ECT_LEVEL_TOO_LOW', unsigned(), levelThree([unsigned()])),
];
