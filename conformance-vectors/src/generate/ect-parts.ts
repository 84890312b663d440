// The cast and the shorthands of the ECT recipes.
import { type JsonObject, type JsonValue, Keyring, type OwnedKey } from '@actect/core';
import type { EctErrorCode } from '@actect/ect';
import type { VerifierInput } from '../suites/ect.js';
import type { Recipe } from '../types.js';
import { base64url, NOW, signRaw, testKey, testUuid } from './fixtures.js';

export const PLANNER = 'spiffe://example.org/planner';
export const WORKER = 'spiffe://example.org/worker';
export const REVIEWER = 'spiffe://example.org/reviewer';

export const plannerKey = await testKey('planner');
export const workerKey = await testKey('worker');
export const edwardsKey = await testKey('planner-ed25519', 'EdDSA');

/** Members to replace. `undefined` removes one. */
export type Changes = Record<string, JsonValue | undefined>;

export const CLAIMS = {
  iss: PLANNER,
  aud: REVIEWER,
  iat: NOW - 10,
  exp: NOW + 590,
  jti: testUuid('task'),
  wid: testUuid('workflow'),
  exec_act: 'plan_route',
  pred: [],
};

export const HEADER = { alg: 'ES256', typ: 'exec+jwt', kid: plannerKey.kid };

export const signed = (claims: Changes = {}, header: Changes = {}, key = plannerKey) =>
  signRaw({ ...HEADER, alg: key.alg, kid: key.kid, ...header }, { ...CLAIMS, ...claims }, key);

export const unsigned = (claims: Changes = {}) => base64url(JSON.stringify({ ...CLAIMS, ...claims }));

/** A keyring that holds the planner's key, with any changes to its entry, and the other keys given. */
export function keyring(changes: Partial<OwnedKey> = {}, ...others: OwnedKey[]): object {
  return new Keyring([{ owner: PLANNER, key: plannerKey.publicKey, ...changes }, ...others]).toJSON();
}

export const verifier = (): VerifierInput => ({ keys: keyring(), audience: REVIEWER, now: NOW });

/** The level at which a token is accepted, or the code with which it is refused. */
type Outcome = 1 | 2 | 3 | EctErrorCode;

/** Makes `verify` recipes for one rule. Only the token and what differs from {@link verifier} are given. */
export function verifyCases(spec: string) {
  return (
    id: string,
    why: string,
    outcome: Outcome,
    token: Promise<string> | string,
    context: Partial<VerifierInput> = {},
  ): Recipe<EctErrorCode> => ({
    id,
    operation: 'verify',
    spec,
    why,
    input: async () => ({ token: await token, ...verifier(), ...context }),
    expect: async () =>
      typeof outcome === 'string'
        ? { valid: false, code: outcome }
        : { valid: true, output: summarise(await token, outcome) },
  });
}

/** Read without the package, so that the expected output does not come from the code under test. */
function summarise(token: string, level: number): JsonObject {
  const claims = JSON.parse(Buffer.from(token.split('.')[1] ?? token, 'base64url').toString());
  const { jti, aud = [], par = [], pred = par, ext = {}, ect_ext = ext } = claims;
  return { level, jti, aud: [aud].flat(), pred, ect_ext };
}

/** The draft's section numbers differ between revisions, so it is cited by topic. */
export const draft = (topic: string) => `draft-nennemann-wimse-ect-01, ${topic}`;

/** Marks a rule or value that we could not confirm against the draft's text. */
export const ourReading = (topic: string) => `${draft(topic)} (actect's reading)`;
