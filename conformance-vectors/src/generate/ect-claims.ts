// The claims, their older spellings, and time.
import { digest, type JsonValue } from '@actect/core';
import { draft, ourReading, REVIEWER, signed, verifyCases, WORKER } from './ect-parts.js';
import { NOW, testUuid } from './fixtures.js';

const claim = verifyCases(draft('claims'));
const identifier = verifyCases(ourReading('claims'));
const audience = verifyCases(`${draft('verification')}; RFC 7519 §4.1.3`);
const hash = verifyCases(draft('input and output hashes'));
const extension = verifyCases(ourReading('extension limits'));
const old = verifyCases("draft-nennemann-wimse-ect-00, claims (actect's reading)");
const expiry = verifyCases(`${draft('verification')}; RFC 7519 §4.1.4`);
const age = verifyCases(ourReading('verification'));
const notBefore = verifyCases('RFC 7519 §4.1.5');

const REQUIRED = ['iss', 'aud', 'iat', 'exp', 'jti', 'exec_act', 'pred'];
const HASH = digest('route');
const PARENT = testUuid('parent');
const OLD = { typ: 'wimse-exec+jwt' };

const afterParent = { earlier: [await signed({ jti: PARENT })] };
const uuids = { options: { requireUuids: true } };
const lenient = { options: { allowMissingPred: true } };
const threeRoots = (maxPredecessors: number) => ({
  options: { maxPredecessors, externalRoots: ['a', 'b', 'c'] },
});
const nested = (depth: number): JsonValue => (depth === 0 ? true : { next: nested(depth - 1) });
/** With its braces, quotes and name, the compact JSON is 8 bytes longer than the text. */
const noted = (text: string) => signed({ ect_ext: { n: text } });

// biome-ignore format: one case a line reads as a table
export const claimRecipes = [
  claim('claims/all', 'Every claim that the draft defines.', 2, signed({ inp_hash: HASH, out_hash: digest(''), ect_ext: { 'org.example.région': 'nord' } })),
  claim('claims/no-workflow', 'wid is optional.', 2, signed({ wid: undefined })),
  claim('claims/unknown', 'A claim that the verifier does not know is no fault.', 2, signed({ target: 'depot' })),
  ...REQUIRED.map((name) => claim(`claims/missing-${name}`, `A signed token needs ${name}.`, 'ECT_CLAIM_MISSING', signed({ [name]: undefined }))),
  claim('claims/empty-action', 'The action has a name.', 'ECT_CLAIM_INVALID', signed({ exec_act: '' })),
  claim('claims/numeric-jti', 'jti is a string.', 'ECT_CLAIM_INVALID', signed({ jti: 7 })),
  claim('claims/null-wid', 'An absent claim is left out, not null.', 'ECT_CLAIM_INVALID', signed({ wid: null })),
  claim('claims/text-exp', 'A time is a number.', 'ECT_CLAIM_INVALID', signed({ exp: `${NOW + 590}` })),
  claim('claims/fractional-iat', 'A time is whole seconds.', 'ECT_CLAIM_INVALID', signed({ iat: NOW - 0.5 })),
  claim('claims/pred-not-a-list', 'Even one predecessor is in an array.', 'ECT_CLAIM_INVALID', signed({ pred: PARENT }), afterParent),
  claim('claims/pred-with-number', 'Each predecessor is a string.', 'ECT_CLAIM_INVALID', signed({ pred: [7] })),
  identifier('claims/pred-at-limit', 'The limit is inclusive.', 2, signed({ pred: ['a', 'b', 'c'] }), threeRoots(3)),
  identifier('claims/pred-over-limit', 'One predecessor too many.', 'ECT_TOO_MANY_PREDECESSORS', signed({ pred: ['a', 'b', 'c'] }), threeRoots(2)),
  identifier('claims/plain-id', 'By default any non-empty id will do.', 2, signed({ jti: 'task-1' })),
  identifier('claims/uuid-of-any-version', 'Only the shape of a UUID is checked.', 2, signed({ jti: '0A1B2C3D-0000-F000-0000-123456789ABC' }), uuids),
  identifier('claims/jti-not-uuid', 'The verifier asks for UUIDs.', 'ECT_NOT_UUID', signed({ jti: 'task-1' }), uuids),
  identifier('claims/wid-not-uuid', 'The verifier asks for UUIDs.', 'ECT_NOT_UUID', signed({ wid: 'run-1' }), uuids),
  audience('claims/several-audiences', 'The verifier is one of them.', 2, signed({ aud: [WORKER, REVIEWER] })),
  audience('claims/other-audience', 'The token is for someone else.', 'ECT_AUDIENCE', signed({ aud: [WORKER] })),
  audience('claims/audience-prefix', 'An audience is compared whole.', 'ECT_AUDIENCE', signed({ aud: `${REVIEWER}-2` })),
  audience('claims/no-audiences', 'An empty list names nobody.', 'ECT_CLAIM_INVALID', signed({ aud: [] })),
  hash('claims/prefixed-hash', 'The algorithm prefix was dropped before -00.', 'ECT_HASH_FORMAT', signed({ inp_hash: `sha-256:${HASH}` })),
  hash('claims/padded-hash', 'A hash has no padding.', 'ECT_HASH_FORMAT', signed({ out_hash: `${HASH}=` })),
  hash('claims/short-hash', 'A hash has 32 bytes.', 'ECT_HASH_FORMAT', signed({ inp_hash: HASH.slice(0, 40) })),
  hash('claims/hash-with-spare-bits', 'Each hash has one spelling.', 'ECT_HASH_FORMAT', signed({ inp_hash: `${HASH.slice(0, 42)}B` })),

  extension('extensions/at-size-limit', '4096 bytes of compact JSON.', 2, noted('x'.repeat(4088))),
  extension('extensions/over-size-limit', '4097 bytes of compact JSON.', 'ECT_EXTENSION_TOO_LARGE', noted('x'.repeat(4089))),
  extension('extensions/unescaped-at-size-limit', 'Text counts as UTF-8, not as escapes.', 2, noted('é'.repeat(2044))),
  extension('extensions/bytes-not-characters', 'Few characters, but 4098 bytes.', 'ECT_EXTENSION_TOO_LARGE', noted('é'.repeat(2045))),
  extension('extensions/at-depth-limit', 'Five levels, counting the object itself.', 2, signed({ ect_ext: nested(5) })),
  extension('extensions/over-depth-limit', 'Six levels.', 'ECT_EXTENSION_TOO_DEEP', signed({ ect_ext: nested(6) })),
  extension('extensions/deep-arrays', 'Arrays count as levels too.', 'ECT_EXTENSION_TOO_DEEP', signed({ ect_ext: { next: [[[[[]]]]] } })),
  extension('extensions/not-an-object', 'ect_ext is an object.', 'ECT_CLAIM_INVALID', signed({ ect_ext: ['note'] })),

  old('spellings/par', 'Under the old type, par is pred.', 2, signed({ pred: undefined, par: [PARENT] }, OLD), afterParent),
  old('spellings/par-unknown', 'The DAG rules apply to par.', 'ECT_PREDECESSOR_UNKNOWN', signed({ pred: undefined, par: [PARENT] }, OLD)),
  old('spellings/par-under-new-type', 'Under the new type, par is not read.', 'ECT_CLAIM_MISSING', signed({ pred: undefined, par: [PARENT] }), afterParent),
  old('spellings/par-and-pred', 'Two readers could see different graphs.', 'ECT_CLAIM_CONFLICT', signed({ par: [PARENT] }, OLD), afterParent),
  old('spellings/ext', 'ext is ect_ext under either type.', 2, signed({ ext: { step: 1 } })),
  old('spellings/ext-over-limit', 'The limits apply to ext.', 'ECT_EXTENSION_TOO_DEEP', signed({ ext: nested(6) })),
  old('spellings/ext-and-ect-ext', 'Two readers could see different extensions.', 'ECT_CLAIM_CONFLICT', signed({ ext: { step: 1 }, ect_ext: { step: 2 } })),
  old('spellings/missing-pred-allowed', 'By option, a token without pred is a root.', 2, signed({ pred: undefined }), lenient),
  old('spellings/par-is-never-a-root', 'That option does not turn a child into a root.', 'ECT_CLAIM_MISSING', signed({ pred: undefined, par: [PARENT] }), lenient),

  expiry('time/last-second', 'Valid until exp.', 2, signed({ exp: NOW + 1 })),
  expiry('time/at-expiry', 'Expired from exp on, with no tolerance.', 'ECT_EXPIRED', signed({ exp: NOW })),
  expiry('time/as-of-the-past', 'An audit chooses the time of verification.', 2, signed({ iat: 1e9, exp: 1e9 + 600 }), { now: 1e9 }),
  age('time/at-maximum-age', '900 seconds old.', 2, signed({ iat: NOW - 900 })),
  age('time/over-maximum-age', '901 seconds old, though not expired.', 'ECT_TOO_OLD', signed({ iat: NOW - 901 })),
  age('time/longer-maximum-age', 'The verifier allows an hour.', 2, signed({ iat: NOW - 3600 }), { options: { maxAge: 3600 } }),
  age('time/ahead-within-tolerance', "The issuer's clock may be 30 seconds ahead.", 2, signed({ iat: NOW + 30 })),
  age('time/ahead-beyond-tolerance', '31 seconds ahead.', 'ECT_ISSUED_IN_FUTURE', signed({ iat: NOW + 31 })),
  age('time/ahead-without-tolerance', 'The verifier allows no skew.', 'ECT_ISSUED_IN_FUTURE', signed({ iat: NOW + 1 }), { options: { clockTolerance: 0 } }),
  notBefore('time/nbf-within-tolerance', 'nbf is 30 seconds ahead.', 2, signed({ nbf: NOW + 30 })),
  notBefore('time/nbf-beyond-tolerance', 'The draft does not use nbf, but a JWT that has one means it.', 'ECT_NOT_YET_VALID', signed({ nbf: NOW + 31 })),
];
