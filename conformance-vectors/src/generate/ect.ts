import { digest, type PrivateKey } from '@actect/core';
import type { EctErrorCode } from '@actect/ect';
import type { Recipe } from '../types.js';
import { claimRecipes } from './ect-claims.js';
import { envelopeRecipes } from './ect-envelope.js';
import { graphRecipes } from './ect-graph.js';
import {
  type Changes,
  CLAIMS,
  draft,
  edwardsKey,
  ourReading,
  plannerKey,
  REVIEWER,
  signed,
  verifier,
  WORKER,
} from './ect-parts.js';
import { testUuid } from './fixtures.js';

/** `outcome` is the ids in the field, or the code with which it is refused. */
function field(name: string, why: string, outcome: string[] | EctErrorCode, lines: string[]): Recipe {
  return {
    id: `field/${name}`,
    operation: 'verifyField',
    spec: `${ourReading('HTTP transport')}; RFC 9110 §5.6.1`,
    why,
    input: () => ({ lines, ...verifier() }),
    expect: typeof outcome === 'string' ? { valid: false, code: outcome } : { valid: true, output: outcome },
  };
}

function create(name: string, why: string, changes: Changes, key?: PrivateKey): Recipe {
  return {
    id: `create/${name}`,
    operation: 'create',
    spec: key ? draft('token format') : ourReading('assurance levels'),
    why,
    input: () => ({ claims: { ...CLAIMS, ...changes }, key: key?.exportJwk() }),
    expect: { valid: true },
  };
}

const FIRST = testUuid('first');
const SECOND = testUuid('second');
const first = await signed({ jti: FIRST });
const second = await signed({ jti: SECOND, pred: [FIRST] });
const bulky = (jti: string, length: number) => signed({ jti, padding: 'x'.repeat(length) });
const everyClaim = {
  aud: [REVIEWER, WORKER],
  pred: [FIRST, SECOND],
  inp_hash: digest('question'),
  out_hash: digest('answer'),
  ect_ext: { 'org.example.région': { stops: [1, 2] } },
};

// biome-ignore format: one case a line reads as a table
export const recipes: Recipe[] = [
  ...envelopeRecipes,
  ...claimRecipes,
  ...graphRecipes,

  field('one-token', 'The usual case.', [FIRST], [first]),
  field('two-lines', 'A line for each token.', [FIRST, SECOND], [first, second]),
  field('joined-lines', 'A proxy may join lines, and empty elements are ignored.', [FIRST, SECOND], [`${first} ,,\t${second},`]),
  field('successor-first', 'The order of the tokens does not count.', [SECOND, FIRST], [second, first]),
  field('absent', 'There is nothing to verify.', 'ECT_FIELD_MISSING', []),
  field('only-commas', 'There is nothing to verify.', 'ECT_FIELD_MISSING', [' , ']),
  field('with-scheme', 'The value is the bare token.', 'ECT_FIELD_MALFORMED', [`Bearer ${first}`]),
  field('one-expired', 'One bad token fails the request.', 'ECT_EXPIRED', [first, await signed({ exp: CLAIMS.iat + 1 })]),
  field('predecessor-left-out', 'It is neither in the field nor known.', 'ECT_PREDECESSOR_UNKNOWN', [second]),
  field('cycle', 'Each token follows the other.', 'ECT_CYCLE', [await signed({ jti: FIRST, pred: [SECOND] }), second]),
  field('large', 'Each token is under 8 KiB, and both are under 16 KiB.', [FIRST, SECOND], [await bulky(FIRST, 5700), await bulky(SECOND, 5700)]),
  field('token-too-large', 'A token in the field has at most 8 KiB.', 'ECT_TOO_LARGE', [await bulky(FIRST, 6000)]),
  field('too-large', 'The field has at most 16 KiB.', 'ECT_FIELD_TOO_LARGE', [await bulky(FIRST, 5700), await bulky(SECOND, 5700), await signed()]),

  create('root', 'A root, signed with ES256.', {}, plannerKey),
  create('every-claim', 'A join with hashes, an extension and two audiences.', everyClaim, plannerKey),
  create('eddsa', 'A root, signed with Ed25519.', {}, edwardsKey),
  create('level-one', 'The bare payload in base64url.', { iss: undefined, aud: undefined }),
];
