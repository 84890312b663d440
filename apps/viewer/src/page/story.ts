// An audit's run, indexed for the page.
import type { Audit, Finding, Place, Run, RunEdge } from '@actect/audit';
import { fileAndLine } from '@actect/audit/internal';
import { groupBy } from './group-by.js';
import type { Approval, Call, Item, Mandate, Revocation } from './item.js';
import { baseName, number } from './words.js';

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
  /** The calls that do more than keep up a session. */
  readonly work: Call[];
  readonly items: Item[];
  readonly #byId: Map<string | undefined, Item>;
  readonly #byMandate: Map<string | undefined, Item[]>;
  readonly #edgesFrom: Map<string, RunEdge[]>;
  readonly #edgesTo: Map<string, RunEdge[]>;
  readonly #findings: Map<string | undefined, Finding[]>;
  readonly #byApproval: Map<string | undefined, Item[]>;
  /** By the issuer and id of each mandate that they name. */
  readonly #revocations: Map<string, { revocation: Revocation }[]>;

  constructor(audit: Audit) {
    const run = audit.run ?? NO_RUN;
    const tag = <Kind extends string, Plain>(kind: Kind, list: Plain[]) =>
      list.map((item) => ({ ...item, kind }));
    this.audit = audit;
    this.run = run;
    this.mandates = tag('mandate', run.mandates);
    this.calls = tag('call', run.calls);
    this.work = this.calls.filter(({ plumbing }) => !plumbing);
    const revocations = tag('revocation', run.revocations);
    this.items = [
      ...this.mandates,
      ...this.calls,
      ...tag('approval', run.approvals),
      ...revocations,
      ...tag('record', run.records),
    ];
    this.#byId = new Map(this.items.map((item) => [item.id, item]));
    this.#byMandate = groupBy(this.items, mandateIdOf);
    this.#edgesFrom = groupBy(run.edges, ({ from }) => from);
    this.#edgesTo = groupBy(run.edges, ({ to }) => to);
    this.#findings = groupBy(audit.findings, ({ about }) => about);
    this.#byApproval = groupBy(this.items.filter(approvalKeyOf), approvalKeyOf);
    const ends = revocations.flatMap((revocation) => {
      const { iss, jti } = this.get(revocation.mandate, 'mandate')?.claims ?? {};
      const ids = revocation.valid ? [jti, ...(revocation.renews ?? [])] : [];
      return ids.map((id) => ({ key: keyOf(iss, id), revocation }));
    });
    this.#revocations = groupBy(ends, ({ key }) => key);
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

  /** What ended an item's mandate: a revocation of it, of one that it was delegated from, or of a renewal of either. */
  revocationsOf(item: Item): Revocation[] {
    const chain = item.kind === 'mandate' ? [item, ...this.chainOf(item)] : this.chainOf(item);
    const found = chain.flatMap(({ claims }) => this.#revocations.get(keyOf(claims.iss, claims.jti)) ?? []);
    return [...new Set(found.map(({ revocation }) => revocation))].sort((a, b) => a.time - b.time);
  }

  /** All under one approval id: the calls that were held, the answers, and the call that then ran or was refused. */
  approvalSteps(item: Item): { calls: Call[]; answers: Approval[] } {
    const steps = this.#byApproval.get(approvalKeyOf(item)) ?? [];
    return {
      calls: steps.filter((step) => step.kind === 'call'),
      answers: steps.filter((step) => step.kind === 'approval'),
    };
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

  place({ source, line }: Partial<Place>): string {
    const verdict = this.audit.sources[source ?? -1];
    if (source === undefined || !verdict) return '';
    if (!line) return this.nameOf(source);
    const at = fileAndLine(verdict, line);
    return `${verdict.segments ? baseName(at.name) : this.nameOf(source)}, line ${number(at.line)}`;
  }

  /** A source's name without its folders, unless they are needed to tell it from another. */
  nameOf(source: number): string {
    const { sources } = this.audit;
    const name = sources[source]?.name ?? '';
    const isShared = sources.some(
      (other, index) => index !== source && baseName(other.name) === baseName(name),
    );
    return isShared ? name : baseName(name);
  }
}

function mandateIdOf(item: Item): string | undefined {
  return item.kind === 'mandate' ? item.parent : item.mandate;
}

/** Two names as one key. A forged token's claims may have any shape. */
const keyOf = (...names: unknown[]) => JSON.stringify(names);

function approvalKeyOf(item: Item): string | undefined {
  if (item.kind === 'approval') return keyOf(item.claims.aud, item.claims.jti);
  return item.kind === 'call' && item.approvalId ? keyOf(item.audience, item.approvalId) : undefined;
}
