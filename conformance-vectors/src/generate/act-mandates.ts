import type { Recipe } from '../types.js';
import {
  AGENT,
  agentKey,
  CLAIMS,
  claimsOf,
  draft,
  keyring,
  mandateCases,
  ourReading,
  signed,
  userEdwardsKey,
  userKey,
} from './act-parts.js';
import { base64url, NOW, signRaw, withNegatedS } from './fixtures.js';

const envelope = mandateCases('envelope', `${draft('4')}; RFC 7515`);
const key = mandateCases('key', ourReading('5'));
const claim = mandateCases('claim', ourReading('4'));
const time = mandateCases('time', ourReading('8'));
const party = mandateCases('party', ourReading('8'));

const token = await signed();
const [header, payload, signature] = token.split('.');
const edwards = await signed({}, {}, userEdwardsKey);
const bothKeys = keyring({}, { owner: 'user', key: userEdwardsKey.publicKey });
const withAgent = keyring({}, AGENT);
const twoSubjects = JSON.stringify(CLAIMS).replace('{', '{"sub":"other",');
const everyClaim = {
  aud: ['archive', 'server'],
  nbf: NOW - 60,
  wid: 'reports',
  task: { purpose: 'Résumé ☂', created_by: 'dana', data_sensitivity: 'internal', ticket: 7 },
  cap: [{ action: 'files.read-all_2', constraints: { max_calls: 5 }, note: 'kept' }],
  limits: { max_calls: 10, rate: { calls: 2, seconds: 1 } },
  oversight: { requires_approval_for: ['files.read-all_2'], approval_ref: 'desk 4' },
  del: { depth: 0, max_depth: 1, chain: [] },
  'org.example.unknown': [null, { a: 1 }],
};

// biome-ignore format: one case a line reads as a table
export const mandateRecipes: Recipe[] = [
  envelope('es256', 'The smallest mandate.', 'ok', token),
  envelope('eddsa', 'Ed25519 is allowed too.', 'ok', edwards, { keys: bothKeys }),
  envelope('negated-s', 'Both forms of an ES256 signature verify, so identity never rests on the bytes.', 'ok', withNegatedS(token)),
  envelope('media-type', '`typ` is a media type.', 'ok', signed({}, { typ: 'application/ACT+JWT' })),
  envelope('at-size-limit', 'The limit is inclusive.', 'ok', token, { options: { maxTokenBytes: token.length } }),
  envelope('too-large', 'One byte over the limit.', 'ACT_TOO_LARGE', token, { options: { maxTokenBytes: token.length - 1 } }),
  envelope('none-given', 'There is nothing to verify.', 'ACT_MANDATE_MISSING', []),
  envelope('two-parts', 'A compact JWS has three.', 'ACT_MALFORMED', `${header}.${payload}`),
  envelope('padded', 'Base64url has no padding here.', 'ACT_MALFORMED', `${token}==`),
  envelope('repeated-member', 'Two readers could see two subjects.', 'ACT_MALFORMED', signRaw({ alg: 'ES256', typ: 'act+jwt', kid: 'user' }, twoSubjects, userKey)),
  envelope('critical-header', 'No extension is understood.', 'ACT_CRITICAL_HEADER', signed({}, { crit: ['x'], x: 1 })),
  envelope('ect-type', 'An ECT is not a mandate.', 'ACT_TYPE', signed({}, { typ: 'exec+jwt' })),
  envelope('no-type', '`typ` is required.', 'ACT_TYPE', signed({}, { typ: undefined })),
  envelope('alg-none', 'An unsigned token grants nothing.', 'ACT_ALGORITHM', `${base64url('{"alg":"none","typ":"act+jwt","kid":"user"}')}.${payload}.`),
  envelope('alg-symmetric', 'Symmetric algorithms are forbidden.', 'ACT_ALGORITHM', signed({}, { alg: 'HS256' })),
  envelope('alg-of-another-key', 'The key decides the algorithm.', 'ACT_ALGORITHM', signed({}, { alg: 'EdDSA' })),
  envelope('alg-not-configured', 'This verifier takes ES256 only.', 'ACT_ALGORITHM', edwards, { keys: bothKeys, options: { algorithms: ['ES256'] } }),
  envelope('altered-payload', 'The subject was changed after signing.', 'ACT_SIGNATURE', `${header}.${base64url(JSON.stringify({ ...claimsOf(token), sub: 'other' }))}.${signature}`),
  envelope('other-signer', "Signed by the agent under the user's `kid`.", 'ACT_SIGNATURE', signed({}, { kid: 'user' }, agentKey)),
  envelope('record', 'A record is not a mandate.', 'ACT_PHASE', signed({ exec_act: 'files.read', pred: [], exec_ts: NOW, status: 'completed' })),

  key('unknown', 'No trusted key has this id.', 'ACT_KEY_UNKNOWN', edwards),
  key('no-kid', '`kid` is required.', 'ACT_KEY_UNKNOWN', signed({}, { kid: undefined })),
  key('other-owner', "The agent's key is known, but does not speak for the user.", 'ACT_KEY_OWNER', signed({}, {}, agentKey), { keys: withAgent }),
  key('in-period', 'The first and last second of the key.', 'ok', token, { keys: keyring({ notBefore: NOW, notAfter: NOW + 1 }) }),
  key('not-yet-valid', 'The key starts in a second.', 'ACT_KEY_NOT_YET_VALID', token, { keys: keyring({ notBefore: NOW + 1 }) }),
  key('retired', "The verifier's time counts, since `iat` can be backdated.", 'ACT_KEY_RETIRED', token, { keys: keyring({ notAfter: NOW }) }),
  key('retired-later', 'History verifies as of its own time.', 'ok', token, { keys: keyring({ notAfter: NOW }), now: NOW - 1 }),
  key('compromised', 'Nothing that it signed verifies, as of any time.', 'ACT_KEY_COMPROMISED', token, { keys: keyring({ compromised: true }) }),

  claim('every-claim', 'Unknown members are kept.', 'ok', signed(everyClaim)),
  ...Object.keys(CLAIMS).map((name) => claim(`no-${name}`, `\`${name}\` is required.`, 'ACT_CLAIM_MISSING', signed({ [name]: undefined }))),
  claim('empty-sub', 'A name is not empty.', 'ACT_CLAIM_INVALID', signed({ sub: '' })),
  claim('empty-aud', 'There is at least one audience.', 'ACT_CLAIM_INVALID', signed({ aud: [] })),
  claim('null-wid', 'An absent claim is left out, not null.', 'ACT_CLAIM_INVALID', signed({ wid: null })),
  claim('exp-as-text', 'Times are integers.', 'ACT_CLAIM_INVALID', signed({ exp: `${CLAIMS.exp}` })),
  claim('exp-with-fraction', 'Times are integers.', 'ACT_CLAIM_INVALID', signed({ exp: CLAIMS.exp + 0.5 })),
  claim('exp-at-iat', 'A mandate ends after it begins.', 'ACT_CLAIM_INVALID', signed({ iat: NOW, exp: NOW })),
  claim('no-purpose', 'A task has a purpose.', 'ACT_CLAIM_INVALID', signed({ task: {} })),
  claim('empty-cap', 'A mandate grants something.', 'ACT_CLAIM_INVALID', signed({ cap: [] })),
  claim('cap-of-strings', 'A capability is an object.', 'ACT_CLAIM_INVALID', signed({ cap: ['files.read'] })),
  claim('wildcard-action', 'Actions have no wildcards.', 'ACT_CLAIM_INVALID', signed({ cap: [{ action: 'files.*' }] })),
  claim('action-with-digit-first', 'Each part begins with a letter.', 'ACT_CLAIM_INVALID', signed({ cap: [{ action: 'files.2' }] })),
  claim('action-with-newline', 'The whole string must fit the grammar.', 'ACT_CLAIM_INVALID', signed({ cap: [{ action: 'files.read\n' }] })),
  claim('unknown-limit', 'It must not pass as no limit.', 'ACT_CLAIM_INVALID', signed({ limits: { max_cost: 5 } })),
  claim('approval-not-a-list', 'It must not pass as no duty.', 'ACT_CLAIM_INVALID', signed({ oversight: { requires_approval_for: 'files.write' } })),
  claim('depth-without-entries', 'The chain has `depth` entries.', 'ACT_CLAIM_INVALID', signed({ del: { depth: 1, max_depth: 1, chain: [] } })),
  claim('status-in-mandate', 'The record would overwrite it.', 'ACT_CLAIM_INVALID', signed({ status: 'completed' })),
  claim('par', 'Revision -01 renamed it `pred`.', 'ACT_CLAIM_OBSOLETE', signed({ par: [] })),

  time('last-second', 'Within the tolerance of 30 s.', 'ok', token, { now: CLAIMS.exp + 29 }),
  time('expired', 'Past the tolerance.', 'ACT_EXPIRED', token, { now: CLAIMS.exp + 30 }),
  time('no-tolerance', '`exp` is exclusive.', 'ACT_EXPIRED', token, { now: CLAIMS.exp, options: { clockTolerance: 0 } }),
  time('first-second', 'Within the tolerance of 30 s.', 'ok', token, { now: CLAIMS.iat - 30 }),
  time('issued-in-future', 'Past the tolerance.', 'ACT_NOT_YET_VALID', token, { now: CLAIMS.iat - 31 }),
  time('not-before', '`nbf` is honoured (RFC 7519 §4.1.5).', 'ACT_NOT_YET_VALID', signed({ nbf: NOW + 31 })),

  party('other-audience', 'The mandate is for another server.', 'ACT_AUDIENCE', signed({ aud: ['archive'] })),
  party('audience-substring', 'Audiences are compared whole.', 'ACT_AUDIENCE', signed({ aud: 'server-2' })),
  party('self-issued', 'Being in the keyring does not make the agent an issuer.', 'ACT_ISSUER_UNTRUSTED', signed({ iss: 'agent' }, {}, agentKey), { keys: withAgent }),
  party('subject', 'The expected agent.', 'ok', token, { options: { subject: 'agent' } }),
  party('other-subject', "Someone else's mandate.", 'ACT_SUBJECT', token, { options: { subject: 'helper' } }),
];
