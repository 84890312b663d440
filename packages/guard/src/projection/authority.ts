import type { Limits, MandateClaims } from '@actect/act';
import { decodeEct, type EctClaims } from '@actect/ect';
import type { DecisionEvidence, EntryEvidence, Evidence, StorePosition } from '../evidence/format.js';
import { MAX_CALL_AGE, MAX_CLOCK_TOLERANCE } from '../limits.js';
import { DIRECTIVE, DIRECTIVE_LIFETIME, type DirectiveClaims } from '../oversight/directive.js';
import { REVOCATION, type RevocationClaims } from '../oversight/revocation.js';
import { unverifiedClaims } from '../oversight/statement.js';
import { chargeBudget } from '../state/budgets.js';
import { type KnownChain, knownChainsIn } from '../state/known-chains.js';
import { type Link, linkOf, revocationRow, stricter } from '../state/mandate-rows.js';
import {
  isBefore,
  isCleared,
  type Mark,
  marksKeyOf,
  marksSetBy,
  type Pause,
  type StoredRestrictions,
  secondsMarksLast,
  withMark,
} from '../state/restrictions.js';
import type { MandateRow, Spending } from '../state/rows.js';
import { chainDigest, decodeHeld, identityOf, rootOf } from '../tokens/identity.js';

/** A mandate with its own limits, and those of each of its capabilities. */
type Payer = Link & { readonly limits: Limits | undefined; readonly capabilities: (Limits | undefined)[] };

/**
 * What a ledger says has been revoked, spent, used up, marked and paused. It keeps every revocation, and of the rest only what
 * could still bear on a call, so its size does not follow the ledger's.
 */
export class Authority {
  /** By identity. */
  readonly mandates = new Map<string, MandateRow>();
  /** When each used ECT is too old for any guard, by identity. */
  readonly ects = new Map<string, number>();
  /** By the key of their row. */
  readonly marks = new Map<string, Mark[]>();
  pause: Pause | undefined;
  /** By the key of their row. */
  readonly known = new Map<string, KnownChain>();
  /** By digest. Payers come root first. */
  readonly #chains = new Map<string, { payers: Payer[]; root: MandateClaims }>();
  /** What ended before this time is left out. */
  readonly since: number;

  /** The same for spending and marks. */
  readonly #keptSince: number;

  /** With `secondsKept`, spending and marks that seem to have ended are kept too, in case `now` is too late. */
  constructor(now: number, secondsKept = 0) {
    this.since = now - MAX_CLOCK_TOLERANCE;
    this.#keptSince = this.since - secondsKept;
  }

  /** `ectClaims` are those of a decision's ECT, if the caller has decoded it already. */
  add(evidence: Evidence | undefined, ectClaims?: EctClaims): void {
    if (evidence?.kind === 'mandate') this.#addChain(evidence);
    else if (evidence?.kind === 'decision') this.#addDecision(evidence, evidence.time, ectClaims);
    else if (evidence?.kind === 'revocation') this.#addRevocation(evidence.token, evidence.renews);
    else if (evidence?.kind === 'directive') this.#addDirective(evidence, evidence.time);
    else if (evidence?.kind === 'state') {
      this.restrict({ marks: evidence.marks ?? [], pause: evidence.pause });
      for (const [identity, row] of Object.entries(evidence.mandates ?? {})) this.tighten(identity, row);
      for (const [identity, until] of Object.entries(evidence.ects ?? {})) this.#useUp(identity, until);
    }
  }

  /** Takes in a row, and says whether it forbids more than was known. A rate alone soon lapses, and does not count. */
  tighten(identity: string, row: MandateRow): boolean {
    if (!row.revoked && row.until < this.#keptSince) return false;
    const known = this.mandates.get(identity);
    this.mandates.set(identity, stricter(known, row, this.since));
    if (known?.revoked || row.revoked) return !known?.revoked;
    const spent = ({ calls, totals }: Spending = {}) => JSON.stringify([calls, totals]);
    return spent(this.mandates.get(identity)) !== spent(known);
  }

  /** Takes in marks and a pause, and gives those that forbid more than was known. */
  restrict({ marks, pause }: StoredRestrictions): StoredRestrictions {
    const isNew = (mark: Mark) => {
      const known = this.marks.get(marksKeyOf(mark)) ?? [];
      this.marks.set(marksKeyOf(mark), withMark(known, mark));
      return !known.some(({ name, until }) => name === mark.name && until >= mark.until);
    };
    const added = {
      marks: marks.filter((mark) => mark.until > this.#keptSince && isNew(mark)),
      pause: this.pause ? undefined : pause,
    };
    if (pause && (!this.pause || isBefore(this.pause, pause))) this.pause = pause;
    return added;
  }

  #addChain(entry: EntryEvidence & { kind: 'mandate' }): void {
    for (const row of knownChainsIn(entry))
      if (row.until >= (this.known.get(row.key)?.until ?? this.since)) this.known.set(row.key, row);
    const tokens = entry.chain;
    const chain = tokens.map(decodeHeld);
    const root = rootOf(chain).claims;
    const payers = chain.toReversed().map((mandate) => {
      const { limits, cap } = mandate.claims;
      const capabilities = cap.map(({ constraints: { max_calls, rate } = {} }) => ({ max_calls, rate }));
      return { ...linkOf(mandate), limits, capabilities };
    });
    // A child that has ended was charged to its ancestors too, and they may live on. So may the marks that it set.
    const hasMarks = chain.some(({ claims }) => claims.cap.some(({ constraints }) => constraints?.marks));
    const outlasts = hasMarks ? secondsMarksLast(root) : 0;
    if (payers.some(({ blank }) => blank.until + outlasts >= this.#keptSince))
      this.#chains.set(chainDigest(tokens), { payers, root });
  }

  #addDecision(decision: DecisionEvidence, time: number, ectClaims: EctClaims | undefined): void {
    const { chain, ect, charged = [], marks } = decision;
    const { payers = [], root } = this.#chains.get(chain) ?? {};
    if (marks && root) this.restrict({ marks: marksSetBy(marks, root, { ...decision, time }) });
    for (const { identity, blank } of payers)
      if (!this.mandates.has(identity)) this.mandates.set(identity, blank);
    for (const { hop, capability, amount } of charged) {
      const payer = payers[hop];
      if (!payer) continue;
      const { max_calls: maxCalls, rate } =
        (capability === undefined ? payer.limits : payer.capabilities[capability]) ?? {};
      const row = this.mandates.get(payer.identity) as MandateRow;
      this.mandates.set(payer.identity, chargeBudget(row, { hop, capability, maxCalls, rate, amount }, time));
    }
    // The ECT was issued no later than the guard's tolerance after the decision.
    if (time + MAX_CALL_AGE + 2 * MAX_CLOCK_TOLERANCE < this.since) return;
    const { iss = '', jti, iat, exp } = ectClaims ?? decodeEct(ect).claims;
    this.#useUp(identityOf({ iss, jti }), Math.ceil(Math.min(exp, iat + MAX_CALL_AGE)) + MAX_CLOCK_TOLERANCE);
  }

  /** The signature was checked before the entry was written, and a false revocation could only forbid more. */
  #addRevocation(token: string, renews: readonly string[] = []): void {
    const { mandate, iat } = unverifiedClaims(token, REVOCATION) as unknown as RevocationClaims;
    for (const jti of [mandate.jti, ...renews])
      this.tighten(identityOf({ iss: mandate.iss, jti }), revocationRow(iat));
  }

  /** Its signature was checked before the entry was written, and whoever can write to the ledger can write to the store. */
  #addDirective({ token, store, order }: StorePosition & { token: string }, time: number): void {
    const claims = unverifiedClaims(token, DIRECTIVE) as unknown as DirectiveClaims;
    const step = { store, order };
    this.#useUp(identityOf(claims), claims.iat + DIRECTIVE_LIFETIME);
    if (claims.directive === 'pause')
      this.restrict({ marks: [], pause: { ...step, by: claims.iss, since: time } });
    if (claims.directive === 'resume' && this.pause && isBefore(this.pause, step)) this.pause = undefined;
    if (claims.directive !== 'clear_marks') return;
    for (const [key, marks] of this.marks)
      this.marks.set(
        key,
        marks.filter((mark) => !isCleared(mark, claims, step)),
      );
  }

  #useUp(identity: string, until: number): void {
    if (until >= this.since) this.ects.set(identity, until);
  }
}
