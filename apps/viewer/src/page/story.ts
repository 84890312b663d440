// An audit's run, indexed for the page, with each item's label and standing.
import type {
  Audit,
  Finding,
  Run,
  RunApproval,
  RunCall,
  RunEdge,
  RunMandate,
  RunRecord,
  RunRevocation,
  SourceLine,
} from '@actect/audit';
import { toolName } from '@actect/mcp-bind';
import { groupBy } from './group-by.js';
import { capitalized, number } from './words.js';

export type Call = RunCall & { kind: 'call' };
export type Mandate = RunMandate & { kind: 'mandate' };
export type Item =
  | Call
  | Mandate
  | (RunApproval & { kind: 'approval' })
  | (RunRevocation & { kind: 'revocation' })
  | (RunRecord & { kind: 'record' });

/** Colour never stands alone: each tone also has a sign, and each use a word. */
export type Tone = 'good' | 'warn' | 'stop' | 'fault' | 'info' | 'plain';
export const SIGNS: Record<Tone, string> = {
  good: '✓',
  warn: '!',
  stop: '⊘',
  fault: '✕',
  info: '◆',
  plain: '•',
};

export interface Standing {
  readonly tone: Tone;
  readonly word: string;
}

/** What one part of the page may ask of another. */
export interface Actions {
  open(item: Item): void;
  showInGraph(item: Item): void;
  /** Narrows the timeline to these items. */
  list(label: string, items: readonly Item[]): void;
}

const NO_RUN: Run = {
  mandates: [],
  calls: [],
  approvals: [],
  revocations: [],
  records: [],
  edges: [],
  plainCalls: [],
};

export class Story {
  readonly audit: Audit;
  readonly run: Run;
  readonly mandates: Mandate[];
  readonly calls: Call[];
  readonly items: Item[];
  readonly #byId: Map<string | undefined, Item>;
  readonly #byMandate: Map<string | undefined, Item[]>;
  readonly #edgesFrom: Map<string, RunEdge[]>;
  readonly #edgesTo: Map<string, RunEdge[]>;
  readonly #findings: Map<string | undefined, Finding[]>;

  constructor(audit: Audit) {
    const run = audit.run ?? NO_RUN;
    const tag = <Kind extends string, Plain>(kind: Kind, list: Plain[]) =>
      list.map((item) => ({ ...item, kind }));
    this.audit = audit;
    this.run = run;
    this.mandates = tag('mandate', run.mandates);
    this.calls = tag('call', run.calls);
    this.items = [
      ...this.mandates,
      ...this.calls,
      ...tag('approval', run.approvals),
      ...tag('revocation', run.revocations),
      ...tag('record', run.records),
    ];
    this.#byId = new Map(this.items.map((item) => [item.id, item]));
    this.#byMandate = groupBy(this.items, mandateIdOf);
    this.#edgesFrom = groupBy(run.edges, ({ from }) => from);
    this.#edgesTo = groupBy(run.edges, ({ to }) => to);
    this.#findings = groupBy(audit.findings, ({ about }) => about);
  }

  /** `undefined` unless the id names an item of that kind. */
  get<Kind extends Item['kind']>(id: string | undefined, kind?: Kind) {
    const item = this.#byId.get(id);
    return (!kind || item?.kind === kind ? item : undefined) as Extract<Item, { kind: Kind }> | undefined;
  }

  /** A mandate's own children, calls, approvals, revocations or records. */
  under<Kind extends Item['kind']>(mandate: Mandate, kind: Kind) {
    const items = this.#byMandate.get(mandate.id) ?? [];
    return items.filter((item): item is Extract<Item, { kind: Kind }> => item.kind === kind);
  }

  /** The mandates that an item stands under, the nearest first. */
  chainOf(item: Item): Mandate[] {
    const mandate = this.get(mandateIdOf(item), 'mandate');
    return mandate ? [mandate, ...this.chainOf(mandate)] : [];
  }

  before({ id }: Item): Item[] {
    return (this.#edgesTo.get(id) ?? []).flatMap(({ from }) => this.get(from) ?? []);
  }

  after({ id }: Item): Item[] {
    return (this.#edgesFrom.get(id) ?? []).flatMap(({ to }) => this.get(to) ?? []);
  }

  /** For a call that marks held or refused: each mark that its rule names, with the last call that had set it. */
  marksBehind(call: Call): { mark: string; setBy: Call }[] {
    const { name, mandate } = call.rule ?? {};
    if (name !== 'ask_after' && name !== 'refuse_after') return [];
    const named = (this.get(mandate, 'mandate')?.claims.cap ?? [])
      .filter(({ action }) => action === call.action)
      .flatMap(({ constraints }) => constraints?.[name] ?? []);
    // Marks belong to the issuer and the subject of the root mandate.
    const holderOf = (item: Call) => {
      const { iss, sub } = this.chainOf(item).at(-1)?.claims ?? {};
      return JSON.stringify([iss, sub]);
    };
    const holder = holderOf(call);
    const isEarlier = ({ source, line, time }: Call) =>
      source === call.source ? line < call.line : time <= call.time;
    return [...new Set(named)].flatMap((mark) => {
      const setBy = this.calls.findLast(
        (other) => other.marks?.includes(mark) && isEarlier(other) && holderOf(other) === holder,
      );
      return setBy ? [{ mark, setBy }] : [];
    });
  }

  findingsAbout({ id }: Item): Finding[] {
    return this.#findings.get(id) ?? [];
  }

  place({ source, line }: Partial<SourceLine>): string {
    const name = source === undefined ? undefined : this.audit.sources[source]?.name;
    return [name, line && `line ${number(line)}`].filter(Boolean).join(', ');
  }
}

function mandateIdOf(item: Item): string | undefined {
  return item.kind === 'mandate' ? item.parent : item.mandate;
}

/** Routine plumbing is hidden by default. Plumbing that was refused, or fails the audit, never is. */
export const isRoutine = (item: Item) =>
  item.kind === 'call' && item.plumbing && item.valid && ['allowed', 'unknown'].includes(item.verdict);

export function actorOf(item: Item): string {
  if (item.kind === 'call') return item.subject;
  return item.kind === 'record' ? item.claims.sub : item.claims.iss;
}

export function titleOf(item: Item): string {
  switch (item.kind) {
    case 'call':
      return item.tool ?? item.action;
    case 'mandate':
      return `Mandate for ${item.claims.sub}`;
    case 'approval': {
      // A forged one is shown too, and its claims may have any shape.
      const { approved, action } = item.claims;
      return `${approved ? 'Approval' : 'Denial'} of ${typeof action === 'string' ? (toolName(action) ?? action) : 'a call'}`;
    }
    case 'revocation':
      return 'Revocation of a mandate';
    case 'record':
      return `Record by ${item.claims.sub}`;
  }
}

export const VERDICTS: Record<Call['verdict'], Standing> = {
  allowed: { tone: 'good', word: 'Allowed' },
  refused: { tone: 'stop', word: 'Refused' },
  pending: { tone: 'warn', word: 'Held for approval' },
  unenforced: { tone: 'warn', word: 'Ran unenforced' },
  unknown: { tone: 'plain', word: 'No decision seen' },
};

export function standingOf(item: Item): Standing {
  if (!item.valid) return { tone: 'fault', word: 'Fails the audit' };
  switch (item.kind) {
    case 'call':
      return item.verdict === 'allowed' && item.approval
        ? { tone: 'good', word: 'Ran with approval' }
        : VERDICTS[item.verdict];
    case 'mandate':
      return { tone: 'info', word: item.parent ? 'Delegated' : 'Granted' };
    case 'approval':
      if (!item.mandate) return { tone: 'plain', word: 'Not checked' };
      return item.claims.approved ? { tone: 'info', word: 'Approved' } : { tone: 'stop', word: 'Denied' };
    case 'revocation':
      return { tone: 'stop', word: 'Revoked' };
    case 'record':
      return { tone: 'plain', word: capitalized(item.claims.status) };
  }
}
