// The ECT that goes with a call: how it is verified, and what ties it to the call and the mandate.
import type { MandateClaims } from '@actect/act';
import type { KeyResolver, OwnedKey } from '@actect/core';
import { quote } from '@actect/core/internal';
import { type Ect, type SignedEctClaims, verifyEct } from '@actect/ect';
import type { VerifiedWit } from '@actect/http-sig/wimse';
import { McpBindError } from '../errors.js';
import { MAX_CALL_AGE } from '../limits.js';

export type Profile = 'standard' | 'poc';
export type SignedEct = Ect<SignedEctClaims>;
export type AuthenticEct = SignedEct & { readonly key: OwnedKey };

/** Members of `ect_ext`. */
export const CHAIN_EXTENSION = 'actect.chain';
export const GATEWAY_EXTENSION = 'actect.gateway';
export const HELD_EXTENSION = 'actect.held';
export const RECEIPT_EXTENSION = 'actect.receipt';

export const ECT_ALGORITHMS = ['ES256', 'EdDSA'] as const;

/** Verifies one token by itself. Replay is the store's to judge, and the graph the audit's. */
export async function verifyCallToken(
  token: string,
  keys: KeyResolver,
  { audience, now, clockTolerance }: { audience: string; now: number; clockTolerance?: number },
): Promise<AuthenticEct> {
  const verified = await verifyEct(token, keys, {
    audience,
    now,
    clockTolerance,
    maxAge: MAX_CALL_AGE,
    algorithms: ECT_ALGORITHMS,
    replay: 'unchecked',
    graph: 'unchecked',
  });
  // The default minimum level refuses unsigned tokens.
  return verified as AuthenticEct;
}

/** With a Workload Identity Token, the caller's one key is the key that it confirms. */
export function workloadKeys({ sub, publicKey }: VerifiedWit): KeyResolver {
  return { resolve: () => publicKey && { owner: sub, key: publicKey } };
}

export interface Bindings {
  readonly profile: Profile;
  readonly mandate: MandateClaims;
  readonly chainDigest: string;
  readonly action: string;
  /** The digest of the body. */
  readonly inputHash: string;
}

/** Returns only if the token was made for this body and action, by this mandate's subject, under this chain. */
export function assertBindings(ect: SignedEctClaims, expected: Bindings): void {
  if (ect.iss !== expected.mandate.sub) {
    throw new McpBindError('MCP_BINDING_SUBJECT', `${quote(ect.iss)} is not the mandate's subject`);
  }
  if (ect.inp_hash !== expected.inputHash) {
    throw new McpBindError('MCP_BINDING_BODY', 'the ECT was made for another body');
  }
  if (ect.exec_act !== expected.action) {
    throw new McpBindError('MCP_BINDING_ACTION', `the ECT is not for ${quote(expected.action)}`);
  }
  if (!ect.pred.includes(expected.mandate.jti)) {
    throw new McpBindError('MCP_BINDING_MANDATE', 'the ECT does not name the mandate in "pred"');
  }
  const chain = ect.ect_ext?.[CHAIN_EXTENSION];
  if (chain !== expected.chainDigest && !(chain === undefined && expected.profile === 'poc')) {
    throw new McpBindError('MCP_BINDING_CHAIN', 'the ECT was made under another chain of mandates');
  }
}
