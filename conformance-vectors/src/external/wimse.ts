// WIMSE data of two shapes: the drafts' own examples, and files that name a `trustDomain`.
import assert from 'node:assert/strict';
import {
  HttpSigError,
  importVerifier,
  MemoryReplayStore,
  type Message,
  type RequestMessage,
  signatureBase,
} from '@actect/http-sig';
import {
  type VerifyWimseRequestOptions,
  verifyWimseRequest,
  verifyWimseResponse,
  type WimseRevision,
  type WitClaims,
  type WitSource,
} from '@actect/http-sig/wimse';
import { listJson, readJson } from '../files.js';
import { publicJwk, witVerifier } from '../suites/http-sig.js';
import type { Check } from '../types.js';

type Jwk = Record<string, string>;

interface Exchange {
  id: string;
  now: number;
  message: Message;
  request?: RequestMessage;
  requestNonce?: string;
  signatureBase?: string | null;
}

interface Judged {
  id: string;
  now: number;
  expect: string;
  issuerKey?: Jwk;
  policy?: Record<string, unknown>;
}

interface DomainFile {
  revision?: WimseRevision;
  trustDomain: string;
  keys: { issuer: Jwk };
  cases?: (Exchange & Judged & { audiences?: string[] })[];
  wits?: (Judged & { token: string })[];
}

interface DraftCase extends Exchange {
  revision: WimseRevision;
  label: string;
  audience?: string;
  wit: { claims: WitClaims };
  signatureValid: boolean;
  digestValid: boolean | null;
}

interface DraftFile {
  cases?: DraftCase[];
  wit?: { token: string; claims: WitClaims; issuerKey: Jwk; now: number; signatureValid: boolean };
}

export async function* checks(folder: string): AsyncIterable<Check> {
  for (const name of await listJson(folder)) {
    const file = await readJson<DomainFile | DraftFile>(folder, name);
    for (const { id, run } of 'trustDomain' in file ? domainChecks(file) : draftChecks(file)) {
      yield { id: `${name}: ${id}`, run };
    }
  }
}

function* domainChecks({ revision, trustDomain, keys, cases = [], wits = [] }: DomainFile): Iterable<Check> {
  const trusting = ({ issuerKey = keys.issuer, policy }: Judged) => {
    const { issuer } = readPolicy(policy);
    return witVerifier({ [trustDomain]: { keys: [publicJwk(issuerKey)], issuer } });
  };
  for (const test of cases) {
    const run = async () => {
      const options = { ...readPolicy(test.policy).options, revision, audience: test.audiences ?? [] };
      const result = verify(test, await trusting(test), options);
      // A service that has no name is refused before any message is read.
      if (test.audiences?.length === 0 && 'method' in test.message && test.expect !== 'accept') {
        return assert.rejects(result, { code: 'SIG_OPTIONS' });
      }
      const verified = await judge(test.expect === 'accept', result);
      if (verified) await checkBase(test, verified.label);
    };
    yield { id: test.id, run };
  }
  for (const test of wits) {
    const run = async () => {
      const { clockTolerance } = readPolicy(test.policy).options;
      const verifier = await trusting(test);
      await judge(test.expect === 'accept', verifier.verify(test.token, { now: test.now, clockTolerance }));
    };
    yield { id: `token ${test.id}`, run };
  }
}

/** An option that we would ignore could make a case pass for the wrong reason. */
function readPolicy(policy: Judged['policy']) {
  const {
    expectedIssuer,
    requiredComponents,
    clockTolerance = 0,
    maxAge,
    maxLifetime,
    ...others
  } = policy ?? {};
  assert.deepEqual(Object.keys(others), [], 'the policy has an option that this runner does not know');
  const options = { components: requiredComponents, clockTolerance, maxAge, maxLifetime };
  return {
    issuer: expectedIssuer as string | undefined,
    options: options as Partial<VerifyWimseRequestOptions>,
  };
}

function* draftChecks({ cases = [], wit }: DraftFile): Iterable<Check> {
  for (const test of cases) yield { id: test.id, run: () => checkDraftExample(test) };
  if (!wit) return;
  const run = async () => {
    const verifier = await witVerifier({
      [new URL(wit.claims.sub).host]: { keys: [publicJwk(wit.issuerKey)] },
    });
    const verified = await judge(
      wit.signatureValid,
      verifier.verify(wit.token, { now: wit.now, clockTolerance: 0 }),
    );
    if (verified) assert.deepEqual(verified.claims, wit.claims);
  };
  yield { id: 'token', run };
}

async function checkDraftExample(test: DraftCase): Promise<void> {
  const { revision, audience = [], wit, signatureValid, digestValid } = test;
  await checkBase(test, test.label);
  // The drafts do not publish the issuer's key, so here the token's claims are taken as given.
  const { claims } = wit;
  const given = { sub: claims.sub, trustDomain: '', claims, key: await importVerifier(claims.cnf.jwk) };
  const result = verify(test, { verify: async () => given }, { revision, audience, clockTolerance: 0 });
  if (!signatureValid) await assert.rejects(result, { code: 'SIG_SIGNATURE' });
  else if (digestValid === false) await assert.rejects(result, { code: 'SIG_DIGEST_MISMATCH' });
  else await result;
}

function verify(test: Exchange, wits: WitSource, policy: Omit<VerifyWimseRequestOptions, 'replay'>) {
  const { message, request, requestNonce, now } = test;
  const options = { ...policy, now, replay: new MemoryReplayStore() };
  if ('method' in message) return verifyWimseRequest(message, wits, options);
  assert.ok(request, 'a response needs its request');
  return verifyWimseResponse(message, wits, { ...options, request, requestNonce, subject: 'unchecked' });
}

async function checkBase({ message, request, signatureBase: expected }: Exchange, label: string) {
  if (expected) assert.equal(await signatureBase(message, { request, label }), expected);
}

/** A refusal counts only if it is a coded one about the input, not about how we called the package. */
async function judge<Result>(accepts: boolean, result: Promise<Result>): Promise<Result | undefined> {
  if (accepts) return result;
  await assert.rejects(result, (error) => error instanceof HttpSigError && error.code !== 'SIG_OPTIONS');
  return undefined;
}
