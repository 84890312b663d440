// What the checks share. Each call leaves a few small rows here; tokens and bodies stay only in a requested run.
import type { MandateClaims, RuleOptions, VerifiedMandate } from '@actect/act';
import { digest, type OwnedKey } from '@actect/core';
import type { Outcome } from '@actect/guard';
import { DetailedCalls } from './detailed-calls.js';
import { Notes } from './notes.js';
import type { SourceVerdict } from './result.js';
import type { CallVerdict, Run, RunCall } from './run.js';
import { type FileLine, fileAndLine, type SourceLine } from './source-line.js';
import type { ListedTrust } from './trust.js';

/** A piece of evidence's place, and the time that it gives. */
export interface Entry extends SourceLine {
  readonly time: number;
}

/** What is known of one source. */
export interface SourceState {
  readonly index: number;
  readonly verdict: SourceVerdict;
  /** The line that an event is on, or would be on. */
  lineOf(sequence: number): number | undefined;
  /** Whether its receipts can show another source to be complete. */
  readonly heldElsewhere: boolean;
  /** The opening at which the reading began, with the latest step that the ledger had cited by then. */
  opening?: Entry & Partial<Pick<Step, 'store' | 'order'>>;
  /** What the segments that were not read left under way. Each is taken out when it is used. */
  readonly unfinished: { calls: Map<string, string>; rounds: Set<string>; approvals: Set<string> };
  /** The sequences of the events that ended those calls. */
  readonly earlierCallEnds: Set<number>;
  /** Where the ledger ends, if only a period is audited and may reach that far, and when the period does. */
  readonly periodEnd?: { size: number; until: number | undefined };
  /** A bundle's mandate, by identity. */
  scope?: string;
  /** Whether it is a home's ledger, all of whose guards share what it records, whatever store they name. */
  isHome?: true;
  /** The servers whose decisions it holds. */
  readonly audiences: Set<string>;
  readonly chains: Set<string>;
  readonly decisions: Map<Task, Decision>;
  /** The entry with the latest time so far. */
  latest: Entry;
}

export interface Link extends Entry {
  readonly id: string;
  readonly identity: string;
  readonly token: string;
  readonly claims: MandateClaims;
  readonly parent: Link | undefined;
  /** Whether it is part of some chain that verified. */
  genuine: boolean;
  firstRun?: Decision;
}

export interface Chain {
  /** Leaf first. */
  readonly links: readonly Link[];
  /** As sent. A link keeps the first signature seen, and a child is tied to its own parent's very bytes. */
  readonly tokens: readonly string[];
  readonly leaf: Link;
  readonly verified: VerifiedMandate | undefined;
}

/** A verified ECT, wherever it was found. */
export interface Task extends SourceLine {
  readonly id: string;
  readonly iss: string;
  readonly jti: string;
  readonly wid: string | undefined;
  readonly iat: number;
  readonly aud: readonly string[];
  readonly action: string;
  readonly inputHash: string | undefined;
  readonly payload: string;
  readonly chain: Chain;
  /** Without its mandates. A `jti` stands for a task that had not been read yet. */
  pred: (Task | string)[];
  /** The first decision on it. */
  decision: Decision | undefined;
}

/** A step that a store took, by the guard's word. */
export interface Step extends Entry {
  readonly audience: string;
  readonly store: string;
  readonly order: number;
}

export interface Decision extends Step {
  readonly id: string;
  readonly task: Task;
  readonly eventHash: string;
  readonly verdict: CallVerdict;
  /** Whether an earlier source holds the same event. */
  readonly isCopy: boolean;
  /** Under `standard`, an agent names only predecessors that the guard has already admitted. */
  readonly followsAdmitted: boolean;
  argumentsHash: string | undefined;
  closing: Closing | undefined;
}

export interface Closing {
  readonly line: number;
  readonly time: number;
  readonly sequence: number;
  readonly hash: string;
  readonly outcome: Outcome;
  readonly outputHash: string | undefined;
  readonly textHash: string | undefined;
}

export const ran = ({ verdict }: Decision) => verdict === 'allowed' || verdict === 'unenforced';

/** Names a token by what was signed, since anyone can vary an ES256 signature. */
export const payloadOf = (token: string) => digest(token.split('.', 2)[1] ?? '');

export interface Settings extends RuleOptions {
  readonly now: number;
  readonly clockTolerance: number;
  readonly maxFindingsPerCode: number;
  readonly maxChainDepth: number | undefined;
  readonly maxTokenBytes: number | undefined;
  readonly maxLineBytes: number | undefined;
  readonly run: boolean;
  readonly maxDetailedCalls: number;
}

export class Context {
  readonly settings: Settings;
  /** The auditor's trust, whose resolver also notes the use of retired keys. */
  readonly trust: ListedTrust;
  readonly notes: Notes;
  readonly sourceStates: SourceState[] = [];
  /** Every decision on a verified ECT that has not been settled, once. */
  readonly decisions: Decision[] = [];
  readonly run: Run | undefined;
  /** The run's calls by id. */
  readonly shown = new Map<string, RunCall>();
  readonly detailed: DetailedCalls;
  /** The entries at which a corrected clock has been reported. */
  readonly clockSteps = new Set<string>();
  retiredKeyUses = 0;
  readonly #names = new Map<string, string>();

  constructor(trust: ListedTrust, settings: Settings) {
    this.settings = settings;
    this.notes = new Notes(settings.maxFindingsPerCode);
    this.detailed = new DetailedCalls(settings.maxDetailedCalls, this.notes.faulted);
    this.trust = {
      ...trust,
      keys: { resolve: async (query) => this.noteKey(await trust.keys.resolve(query)) },
    };
    this.run = settings.run
      ? { mandates: [], calls: [], approvals: [], revocations: [], records: [], edges: [], plainCalls: [] }
      : undefined;
  }

  noteKey(key: OwnedKey | undefined): OwnedKey | undefined {
    if (key?.notAfter !== undefined && key.notAfter <= this.settings.now) this.retiredKeyUses++;
    return key;
  }

  /** One copy of a name that most calls repeat. */
  intern(name: string): string {
    return obtain(this.#names, name, () => name);
  }

  stateOf({ source }: SourceLine): SourceState {
    return this.sourceStates[source] as SourceState;
  }

  /** Names a place in a message about another. */
  where(place: SourceLine, from: SourceLine): string {
    const [there, here] = [place, from].map((at) => fileAndLine(this.stateOf(at).verdict, at.line)) as [
      FileLine,
      FileLine,
    ];
    return place.source === from.source && there.name === here.name
      ? `line ${there.line}`
      : `line ${there.line} of ${there.name}`;
  }
}

/** The value under a key, which is made and stored if there is none. */
export function obtain<Key, Value>(map: Map<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}
