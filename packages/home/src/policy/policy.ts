import type { Constraints, Rate } from '@actect/act';
import type { PresetChoice } from './presets.js';
import type { SessionGroup } from './session.js';

/** The constraints of one capability, before a preset's rules are added. */
export type Entry = Pick<
  Constraints,
  'args' | 'ask' | 'max_calls' | 'rate' | 'total' | 'ask_over_total' | 'marks' | 'ask_after' | 'refuse_after'
>;

/** What a policy file or the flags ask for. Each action has one entry, or several as alternatives. */
export interface Policy extends PresetChoice {
  readonly purpose?: string;
  readonly aud?: readonly string[];
  readonly ttl?: number;
  readonly delegable?: number;
  readonly maxCalls?: number;
  readonly rate?: Rate;
  /** In seconds. */
  readonly marksLast?: number;
  readonly session: readonly SessionGroup[];
  readonly entries: ReadonlyMap<string, readonly Entry[]>;
  /** The actions that need approval under all of their alternatives. */
  readonly ask: readonly string[];
}

/** A flag replaces the file's single values, roots and origins, and adds to the rest. It never drops a tool's rules. */
export function mergePolicies(file: Policy, flags: Policy): Policy {
  return {
    version: file.version,
    marksLast: file.marksLast,
    presetMarks: file.presetMarks,
    purpose: flags.purpose ?? file.purpose,
    aud: flags.aud ?? file.aud,
    ttl: flags.ttl ?? file.ttl,
    delegable: flags.delegable ?? file.delegable,
    maxCalls: flags.maxCalls ?? file.maxCalls,
    rate: flags.rate ?? file.rate,
    roots: flags.roots.length > 0 ? flags.roots : file.roots,
    origins: flags.origins.length > 0 ? flags.origins : file.origins,
    presets: [...file.presets, ...flags.presets],
    session: [...file.session, ...flags.session],
    entries: new Map([...flags.entries, ...file.entries]),
    ask: [...file.ask, ...flags.ask],
  };
}
