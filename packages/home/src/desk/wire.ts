// What a desk and a gateway say to each other. docs/wire-format.md describes it.
import type { JsonObject } from '@actect/core';
import type { KnownMandate } from '../known-mandates.js';

export const DESK_VERSION = 1;
export const SIGNATURE = { tag: 'actect-oversight', components: ['@method', 'content-digest'] } as const;
export const REQUEST_LIFETIME = 60;

export type DeskAsk =
  | { ask: 'pending' | 'mandates' | 'mandate' }
  | { ask: 'submit'; tokens: readonly string[] }
  | { ask: 'look'; query: JsonObject };

/** `url` is where the sender believes the gateway to be, so that one gateway cannot pass a request to another. */
export type DeskRequest = DeskAsk & { version: number; iss: string; url: string };

export type SentMandate = { chain: string[]; status: KnownMandate['status'] };

/** What an agent is told at /NAME/mandate. `hold` is in seconds. */
export type AppliedMandate = { mandate: string; mode: 'enforce' | 'observe'; hold: number };
