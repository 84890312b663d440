import type { Constraints, Rate } from '@actect/act';
import type { PresetName } from './presets.js';
import type { SessionGroup } from './session.js';

export type Entry = Pick<Constraints, 'args' | 'max_calls' | 'rate'> & { ask?: boolean };

/** What a policy file or the flags ask for. Each action has one entry, or several as alternatives. */
export interface Policy {
  readonly purpose?: string;
  readonly aud?: readonly string[];
  readonly ttl?: number;
  readonly delegable?: number;
  readonly maxCalls?: number;
  readonly rate?: Rate;
  readonly presets: readonly PresetName[];
  readonly roots: readonly string[];
  readonly session: readonly SessionGroup[];
  readonly entries: ReadonlyMap<string, readonly Entry[]>;
  /** The actions that need approval. */
  readonly ask: readonly string[];
}

/** A flag replaces the file's single values and its roots, and adds to the rest. It never drops a tool's rules. */
export function mergePolicies(file: Policy, flags: Policy): Policy {
  return {
    purpose: flags.purpose ?? file.purpose,
    aud: flags.aud ?? file.aud,
    ttl: flags.ttl ?? file.ttl,
    delegable: flags.delegable ?? file.delegable,
    maxCalls: flags.maxCalls ?? file.maxCalls,
    rate: flags.rate ?? file.rate,
    roots: flags.roots.length > 0 ? flags.roots : file.roots,
    presets: [...file.presets, ...flags.presets],
    session: [...file.session, ...flags.session],
    entries: new Map([...flags.entries, ...file.entries]),
    ask: [...file.ask, ...flags.ask],
  };
}
