// The cast and the shorthands of the ACT recipes. Tokens are built without the package under test.
import { Buffer } from 'node:buffer';
import { hash } from 'node:crypto';
import type { ActErrorCode } from '@actect/act';
import { type JsonObject, Keyring, type OwnedKey, type Signer } from '@actect/core';
import type { VerifierInput } from '../suites/act.js';
import type { Recipe } from '../types.js';
import { base64url, NOW, signRaw, testKey, testUuid } from './fixtures.js';

export const userKey = await testKey('user');
export const userEdwardsKey = await testKey('user-ed25519', 'EdDSA');
export const agentKey = await testKey('agent');
export const helperKey = await testKey('helper', 'EdDSA');

/** Members to replace. `undefined` removes one. */
export type Changes = Record<string, unknown>;

/** Acceptance, or the code of the refusal. */
export type Outcome = 'ok' | ActErrorCode;

export const CLAIMS = {
  iss: 'user',
  sub: 'agent',
  aud: 'server',
  iat: NOW - 60,
  exp: NOW + 840,
  jti: testUuid('mandate'),
  task: { purpose: 'Summarise the quarterly reports' },
  cap: [{ action: 'files.read' }, { action: 'files.write' }],
};

export const DELEGABLE = { del: { depth: 0, max_depth: 2, chain: [] } };

export const signed = (claims: Changes = {}, header: Changes = {}, key: Signer = userKey) =>
  signRaw({ alg: key.alg, typ: 'act+jwt', kid: key.kid, ...header }, { ...CLAIMS, ...claims }, key);

export const claimsOf = (token: string) =>
  JSON.parse(Buffer.from(token.split('.')[1] as string, 'base64url').toString());

interface Link {
  /** Default: the key of the parent's `sub`. */
  key?: Signer;
  del?: Changes;
  entry?: Changes;
}

/** The chain with one more mandate in front, which repeats its parent except for `changes`. */
export async function extend(chain: string[], changes: Changes = {}, link: Link = {}): Promise<string[]> {
  const token = chain[0] as string;
  const parent = claimsOf(token);
  const { key = parent.sub === 'helper' ? helperKey : agentKey } = link;
  const sig = base64url(await key.sign(hash('sha256', token, 'buffer')));
  const entries = [
    ...(parent.del?.chain ?? []),
    { delegator: parent.sub, jti: parent.jti, sig, ...link.entry },
  ];
  const del = { depth: entries.length, max_depth: parent.del?.max_depth ?? 1, chain: entries, ...link.del };
  const sub = parent.sub === 'helper' ? 'agent' : 'helper';
  const claims = { ...parent, iss: parent.sub, sub, jti: testUuid(`hop ${chain.length}`), del, ...changes };
  return [await signed(claims, {}, key), ...chain];
}

/** A keyring of the user's key, with any changes to its entry, and the other keys given. */
export function keyring(changes: Partial<OwnedKey> = {}, ...others: OwnedKey[]): object {
  return new Keyring([{ owner: 'user', key: userKey.publicKey, ...changes }, ...others]).toJSON();
}

export const AGENT = { owner: 'agent', key: agentKey.publicKey };
export const HELPER = { owner: 'helper', key: helperKey.publicKey };

export const verifier = (): VerifierInput => ({
  keys: keyring(),
  audience: 'server',
  trustedIssuers: ['user'],
  now: NOW,
});

export const verdict = (outcome: Outcome, output: () => JsonObject | string[] | undefined) =>
  outcome === 'ok' ? { valid: true as const, output: output() } : { valid: false as const, code: outcome };

type Tokens = string | string[];

/** Makes `verifyMandate` recipes for one topic. Only what differs from {@link verifier} is given. */
export function mandateCases(topic: string, spec: string, shared: Partial<VerifierInput> = {}) {
  return (
    name: string,
    why: string,
    outcome: Outcome,
    tokens: Tokens | Promise<Tokens>,
    context: Partial<VerifierInput> = {},
  ): Recipe<ActErrorCode> => ({
    id: `${topic}/${name}`,
    operation: 'verifyMandate',
    spec,
    why,
    input: async () => ({ chain: [await tokens].flat(), ...verifier(), ...shared, ...context }),
    expect: ({ chain }: { chain: [string] }) => verdict(outcome, () => claimsOf(chain[0])),
  });
}

export const draft = (section: string) => `draft-nennemann-act-01 §${section}`;

/** Marks a rule or spelling that we could not confirm against the draft's text. */
export const ourReading = (section: string) => `${draft(section)} (actect's reading)`;

export const constraints = (heading: string) => `actect docs/constraints.md, ${heading}`;

/** The digest of a definition in docs/wire-format.md. */
export const PIN = 'tBzkUdd8Qp4YtlNcOK9_fzpF7wEjpuwofC89pfb2pOE';
