// Phase 1, draft-nennemann-act-01 §3.1.
import type { JsonObject, Signer } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { readMandateClaims } from './claim-shapes.js';
import type { Capability, Mandate, MandateLimits, Oversight, Task } from './claims.js';
import { assertEnforceable, closeToOlderGuards } from './constraints/policy.js';
import type { RuleOptions } from './constraints/rule.js';
import { assertKnownInput } from './input.js';
import { asSent, type SignOptions, signAct } from './token.js';

export interface MandateInput {
  iss: string;
  /** The agent that the mandate authorises. */
  sub: string;
  /** Who may accept the mandate. Default: `sub`. */
  aud?: string | readonly string[];
  task: Task;
  /** A string is short for `{ action }`. */
  cap: readonly (Capability | string)[];
  limits?: MandateLimits;
  oversight?: Oversight;
  wid?: string;
  /** Default: a random UUID. */
  jti?: string;
  /** Seconds. Default 900. */
  lifetime?: number;
  /** The deepest hop that a descendant may have, counted from the root. Default 0: no delegation. */
  maxDepth?: number;
  /** Further claims of your own. */
  extensions?: JsonObject;
}

export interface IssueOptions extends SignOptions, RuleOptions {}

const DEFAULT_LIFETIME = 900;

/**
 * Signs a mandate: a statement by `iss` that the agent `sub` may take the actions in `cap`, until it expires.
 *
 * @example
 * ```js
 * import { generateKey, issueMandate } from '@actect/act';
 *
 * const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Review' } };
 * const cap = [{ action: 'files.read', constraints: { args: { path: { subpath: '/docs' } } } }];
 * const { token } = await issueMandate({ ...grant, cap }, await generateKey());
 * ```
 */
export async function issueMandate(
  input: MandateInput,
  signer: Signer,
  options: IssueOptions = {},
): Promise<Mandate> {
  assertKnownInput(input, options);
  const {
    iss,
    sub,
    aud = sub,
    task,
    cap,
    limits,
    oversight,
    wid,
    lifetime = DEFAULT_LIFETIME,
    maxDepth,
  } = input;
  const iat = Math.floor(options.now ?? systemClock());
  const stated = readMandateClaims(
    asSent({
      iss,
      sub,
      aud,
      iat,
      exp: iat + lifetime,
      jti: input.jti ?? crypto.randomUUID(),
      wid,
      task,
      cap: Array.isArray(cap) ? cap.map(toCapability) : cap,
      limits,
      oversight,
      del:
        maxDepth === undefined || maxDepth === 0 ? undefined : { depth: 0, max_depth: maxDepth, chain: [] },
      ...input.extensions,
    }),
  );
  assertEnforceable(stated.cap, options);
  const claims = { ...stated, cap: closeToOlderGuards(stated.cap, options) };
  return { token: await signAct(claims, signer, options), claims };
}

export const toCapability = (entry: Capability | string): Capability =>
  typeof entry === 'string' ? { action: entry } : entry;
