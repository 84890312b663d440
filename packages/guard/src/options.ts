import type { PathCheck, RuleOptions } from '@actect/act';
import type { ActectError, Clock, JsonObject, MaybePromise, Signer } from '@actect/core';
import { DEFAULT_CLOCK_TOLERANCE, systemClock } from '@actect/core/internal';
import type { EctGraph } from '@actect/ect';
import type { Facts } from './decide.js';
import { McpBindError } from './errors.js';
import type { Ledger } from './evidence/recorder.js';
import { DEFAULT_MAX_CHAIN_DEPTH, DEFAULT_MAX_MESSAGE_BYTES, MAX_CLOCK_TOLERANCE } from './limits.js';
import type { PendingApproval } from './oversight/approval.js';
import type { GuardStore } from './state/store.js';
import type { Profile } from './tokens/call-token.js';
import type { Trust } from './trust.js';

/** What a guard and an overseer of the same server have in common. */
export interface ServerOptions extends RuleOptions {
  /** This server's name. Mandates and ECTs must be addressed to it, and it signs receipts under it. */
  audience: string;
  /** A function is asked on every use, so that keys can change without a restart. */
  trust: Trust | (() => Trust);
  store: GuardStore;
  ledger: Ledger;
  clock?: Clock;
  /** Seconds, up to 300. Default 30. */
  clockTolerance?: number;
  /** The most delegations in a chain. Default 10. */
  maxChainDepth?: number;
  /** The longest mandate, and the longest token in a header field. Default 8,192 there, and 65,536 elsewhere. */
  maxTokenBytes?: number;
}

/** Limits for one root mandate with all its descendants, so that it cannot starve the others. */
export interface Quotas {
  /** Requests remembered against replay at one time. Default 500,000. */
  maxRequests?: number;
  /** Refusals recorded in ten minutes. Further ones are only counted. Default 1,000. */
  maxRefusals?: number;
  /** Calls that wait for approval at one time, and calls that one guard holds open meanwhile. Default 100. */
  maxPending?: number;
  /** Sessions and delegated mandates first seen in a day. Default 100,000. */
  maxSessionsPerDay?: number;
  /** Bytes of HTTP bodies over 64 KiB that are arriving at one time. Default: eight times `maxMessageBytes`. */
  maxArrivingBytes?: number;
}

/** A call, with the paths in it that `subpath` rules accepted by their spelling. */
export interface FactQuery {
  readonly action: string;
  readonly arguments: JsonObject;
  readonly paths: readonly PathCheck[];
}

export interface MessageLimits {
  /** Default 16 MiB. */
  maxMessageBytes?: number;
  /** The deepest nesting in a client's message. Default 64. */
  maxJsonDepth?: number;
}

export interface GuardOptions extends ServerOptions, MessageLimits {
  /** Signs receipts. Its key must belong to `audience` in the callers' keyrings. */
  signer: Signer;
  /** Default `['standard']`. */
  profiles?: readonly Profile[];
  /** Where clients reach the server. `poc` needs it, and so does a proxy that rewrites the path. */
  publicUrl?: string;
  /** `observe` lets through what only actions, constraints, budgets or approvals would stop. Default `enforce`. */
  mode?: 'enforce' | 'observe';
  /** Looks into what a mandate cannot show, such as where links lead. If it throws, the call is refused. */
  facts?(query: FactQuery): MaybePromise<Facts>;
  /** Seconds for which request bodies are kept in the store, for audits. Default: they are not kept. */
  keepRequestsFor?: number;
  /** Writes the verified caller into each call, for a server that cannot ask `callerOf`. Default: false, and true in a home. */
  tellCaller?: boolean;
  /** Checks each ECT's predecessors online. Only for a run whose every call passes through this graph. */
  graph?: EctGraph;
  quotas?: Quotas;
  /** Told once of each call that begins to wait for approval. The guard neither waits for it nor minds its failure. */
  onPending?(call: PendingApproval): unknown;
  /** Told why a request was turned away undecided; its sender is told less. Any stranger can cause this. */
  onRefusal?(error: ActectError): void;
  /** Told when the guard, its store, its ledger or the server behind it fails. */
  onError?(error: ActectError): void;
}

type Defaulted = 'clock' | 'clockTolerance' | 'maxChainDepth';
export type ServerSettings = Omit<ServerOptions, 'trust'> &
  Required<Pick<ServerOptions, Defaulted>> & { trust(): Trust };
export type GuardSettings = Omit<GuardOptions, 'trust' | 'quotas'> &
  ServerSettings &
  Required<Pick<GuardOptions, 'profiles' | 'mode' | 'maxMessageBytes'>> & { quotas: Required<Quotas> };

export function serverSettings(options: ServerOptions): ServerSettings {
  const {
    audience,
    trust,
    store,
    ledger,
    clock = systemClock,
    clockTolerance = DEFAULT_CLOCK_TOLERANCE,
    maxChainDepth = DEFAULT_MAX_CHAIN_DEPTH,
  } = options;
  // The token verifiers take "unchecked" as an order to skip the audience.
  requireOption(
    typeof audience === 'string' && !['', 'unchecked'].includes(audience),
    '"audience" must name this server',
  );
  requireOption(trust && store && ledger, '"trust", "store" and "ledger" are required');
  requireAmounts({ clockTolerance, maxChainDepth, maxTokenBytes: options.maxTokenBytes });
  requireOption(clockTolerance <= MAX_CLOCK_TOLERANCE, `"clockTolerance" is at most ${MAX_CLOCK_TOLERANCE}`);
  return {
    ...options,
    clockTolerance,
    maxChainDepth,
    clock: () => Math.floor(clock()),
    trust: typeof trust === 'function' ? trust : () => trust,
  };
}

export function guardSettings(options: GuardOptions): GuardSettings {
  const {
    profiles = ['standard'],
    mode = 'enforce',
    maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES,
    publicUrl,
  } = options;
  const {
    maxRequests = 500_000,
    maxRefusals = 1000,
    maxPending = 100,
    maxSessionsPerDay = 100_000,
    maxArrivingBytes = 8 * maxMessageBytes,
  } = options.quotas ?? {};
  requireOption(options.signer, '"signer" is required');
  requireOption(mode === 'enforce' || mode === 'observe', '"mode" must be "enforce" or "observe"');
  requireOption(
    Array.isArray(profiles) &&
      profiles.length > 0 &&
      profiles.every((name) => ['standard', 'poc'].includes(name)),
    '"profiles" must list "standard", "poc" or both',
  );
  requireOption(
    publicUrl === undefined ? !profiles.includes('poc') : URL.canParse(publicUrl),
    '"publicUrl" must be a URL, and "poc" needs it',
  );
  const quotas = { maxRequests, maxRefusals, maxPending, maxSessionsPerDay, maxArrivingBytes };
  const { maxJsonDepth, keepRequestsFor } = options;
  requireAmounts({ maxMessageBytes, maxJsonDepth, keepRequestsFor, ...quotas });
  return { ...options, ...serverSettings(options), profiles, mode, maxMessageBytes, quotas };
}

/** Nothing is greater than NaN, so a limit read from an unset variable would never be reached. */
export function requireAmounts(amounts: Record<string, number | undefined>): void {
  for (const [name, amount = 0] of Object.entries(amounts)) {
    requireOption(typeof amount === 'number' && amount >= 0, `"${name}" must be a number, zero or more`);
  }
}

export function requireOption(condition: unknown, message: string): asserts condition {
  if (!condition) throw new McpBindError('MCP_OPTIONS', message);
}
