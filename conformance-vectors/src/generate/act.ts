import { digest } from '@actect/core';
import type { Recipe } from '../types.js';
import { callRecipes } from './act-calls.js';
import { chainRecipes } from './act-chains.js';
import { didRecipes } from './act-did.js';
import { mandateRecipes } from './act-mandates.js';
import {
  AGENT,
  agentKey,
  CLAIMS,
  DELEGABLE,
  extend,
  HELPER,
  helperKey,
  keyring,
  type Outcome,
  ourReading,
  signed,
  userEdwardsKey,
  userKey,
  verdict,
} from './act-parts.js';
import { EXECUTION, recordRecipes } from './act-records.js';
import { x509Recipes } from './act-x509.js';
import { testUuid } from './fixtures.js';

const root = [await signed(DELEGABLE)];
const chain = await extend(root);
const [child, parent] = chain as [string, string];

function field(name: string, why: string, outcome: Outcome, lines: string[], options?: object): Recipe {
  return {
    id: `field/${name}`,
    operation: 'parseField',
    spec: `${ourReading('9.1')}; RFC 9110 §5.6.1`,
    why,
    input: () => ({ lines, options }),
    expect: verdict(outcome, () => (lines.length > 0 ? chain : [])),
  };
}

function mint(operation: 'issue' | 'delegate' | 'record', name: string, why: string, input: object): Recipe {
  const spec = ourReading({ issue: '3.1', delegate: '6.1', record: '3.2' }[operation]);
  return {
    id: `mint/${operation}-${name}`,
    operation,
    spec,
    why,
    input: () => input,
    expect: { valid: true },
  };
}

const keys = keyring({}, AGENT, HELPER);
const line = chain.join(', ');
const narrower = {
  ...CLAIMS,
  jti: testUuid('minted'),
  exp: CLAIMS.exp - 60,
  cap: [{ action: 'files.read' }],
};
const constrained = {
  ...CLAIMS,
  ...DELEGABLE,
  task: { purpose: 'Résumé ☂' },
  cap: [{ action: 'files.read', constraints: { args: { path: { subpath: '/docs' } }, max_calls: 5 } }],
};

// biome-ignore format: one case a line reads as a table
export const recipes: Recipe[] = [
  ...mandateRecipes,
  ...chainRecipes,
  ...callRecipes,
  ...recordRecipes,
  ...didRecipes,
  ...x509Recipes,

  field('one-line', 'A mandate and then its parent.', 'ok', [line]),
  field('two-lines', 'A line for each token.', 'ok', chain),
  field('empty-elements', 'They are ignored.', 'ok', [`${child} ,,\t${parent},`]),
  field('absent', 'There are no tokens.', 'ok', []),
  field('with-scheme', 'The value is the bare token.', 'ACT_FIELD_MALFORMED', [`Bearer ${parent}`]),
  field('at-limits', 'Both limits are inclusive.', 'ok', [line], { maxTokenBytes: child.length, maxFieldBytes: line.length }),
  field('token-too-large', 'One byte over.', 'ACT_TOO_LARGE', [line], { maxTokenBytes: child.length - 1 }),
  field('too-large', 'One byte over.', 'ACT_FIELD_TOO_LARGE', [line], { maxFieldBytes: line.length - 1 }),

  mint('issue', 'es256', 'The smallest mandate.', { claims: CLAIMS, key: userKey.exportJwk() }),
  mint('issue', 'eddsa', 'A delegable mandate with constraints.', { claims: constrained, key: userEdwardsKey.exportJwk() }),
  mint('delegate', 'es256', 'The first hop.', { chain: root, claims: { ...narrower, iss: 'agent', sub: 'helper' }, key: agentKey.exportJwk(), keys }),
  mint('delegate', 'eddsa', 'The second hop.', { chain, claims: { ...narrower, iss: 'helper', sub: 'other' }, key: helperKey.exportJwk(), keys }),
  mint('record', 'es256', 'The record of a root mandate.', { chain: root, execution: EXECUTION, key: agentKey.exportJwk(), keys }),
  mint('record', 'eddsa', 'A failure under a delegated mandate.', { chain, execution: { ...EXECUTION, status: 'failed', err: { code: 'timeout' }, inp_hash: digest('question') }, key: helperKey.exportJwk(), keys }),
];
