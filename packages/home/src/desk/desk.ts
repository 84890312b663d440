// A desk is where a person sees what waits and hands in what they signed: in their own home, or at a gateway elsewhere.
import type { JsonObject, JsonValue } from '@actect/core';
import type { PendingApproval } from '@actect/guard';
import type { Home } from '../home.js';
import type { KnownMandate } from '../known-mandates.js';

export interface Desk {
  /** The calls that wait for an answer, oldest first. */
  pending(): Promise<PendingApproval[]>;
  mandates(): Promise<KnownMandate[]>;
  /** Takes an approval, a denial or a directive, or else a revocation and then the chain that it ends. */
  submit(tokens: readonly string[]): Promise<void>;
  /** All else that the console shows. */
  look(query: JsonObject): Promise<JsonValue>;
  close(): Promise<void>;
}

/** Someone at a gateway's desk, whose signature has been verified. */
export interface Viewer {
  readonly identity: string;
  readonly isOperator: boolean;
}

export interface DeskOptions {
  /** The URL of an `actect serve --oversight`. By default the desk is the home's own. */
  readonly gateway?: URL;
  /** The key that signs the requests to a gateway. */
  readonly as?: string;
}

export async function openDesk(home: Home, { gateway, as }: DeskOptions = {}): Promise<Desk> {
  home.assertExists();
  if (gateway) return (await import('./remote.js')).remoteDesk(home, gateway, as);
  return new (await import('./local.js')).LocalDesk(home);
}
