import type { Limits } from '@actect/act';
import { decodeEct } from '@actect/ect';
import type { DecisionEvidence, EntryEvidence, Evidence } from '../evidence/format.js';
import { MAX_CALL_AGE, MAX_CLOCK_TOLERANCE } from '../limits.js';
import { REVOCATION, type RevocationClaims } from '../oversight/revocation.js';
import { unverifiedClaims } from '../oversight/statement.js';
import { chargeBudget } from '../state/budgets.js';
import { type Link, linkOf, revocationRow, stricter } from '../state/mandate-rows.js';
import type { MandateRow } from '../state/rows.js';
import { chainDigest, decodeHeld, identityOf } from '../tokens/identity.js';

/** A mandate with its own limits, and those of each of its capabilities. */
type Payer = Link & { readonly limits: Limits | undefined; readonly capabilities: (Limits | undefined)[] };

/** Keeps a line of the ledger far below its limit. */
const ROWS_IN_AN_ENTRY = 200;

/**
 * What a ledger says has been revoked, spent and used up. It keeps every revocation, and of the rest only what
 * could still bear on a call, so its size does not follow the ledger's.
 */
export class Authority {
  /** By identity. */
  readonly mandates = new Map<string, MandateRow>();
  /** When each used ECT is too old for any guard, by identity. */
  readonly ects = new Map<string, number>();
  /** By digest, root first. */
  readonly #chains = new Map<string, Payer[]>();
  /** What ended before this time is left out. */
  readonly since: number;

  constructor(now: number) {
    this.since = now - MAX_CLOCK_TOLERANCE;
  }

  add(evidence: Evidence | undefined): void {
    if (evidence?.kind === 'mandate') this.#addChain(evidence.chain);
    else if (evidence?.kind === 'decision') this.#addDecision(evidence, evidence.time);
    else if (evidence?.kind === 'revocation') this.#addRevocation(evidence.token, evidence.renews);
    else if (evidence?.kind === 'state') {
      for (const [identity, row] of Object.entries(evidence.mandates ?? {})) this.tighten(identity, row);
      for (const [identity, until] of Object.entries(evidence.ects ?? {})) this.#useUp(identity, until);
    }
  }

  /** Takes in a row, and says whether it forbids more than was known. A rate alone soon lapses, and does not count. */
  tighten(identity: string, row: MandateRow): boolean {
    if (!row.revoked && row.until < this.since) return false;
    const known = this.mandates.get(identity);
    this.mandates.set(identity, stricter(known, row, this.since));
    if (known?.revoked || row.revoked) return !known?.revoked;
    return Object.entries(row.calls ?? {}).some(([counter, calls]) => calls > (known?.calls?.[counter] ?? 0));
  }

  #addChain(tokens: readonly string[]): void {
    const payers = tokens.toReversed().map((token) => {
      const mandate = decodeHeld(token);
      const { limits, cap } = mandate.claims;
      const capabilities = cap.map(({ constraints: { max_calls, rate } = {} }) => ({ max_calls, rate }));
      return { ...linkOf(mandate), limits, capabilities };
    });
    // A child that has ended was charged to its ancestors too, and they may live on.
    if (payers.some(({ blank }) => blank.until >= this.since)) this.#chains.set(chainDigest(tokens), payers);
  }

  #addDecision({ chain, ect, charged = [] }: DecisionEvidence, time: number): void {
    const payers = this.#chains.get(chain) ?? [];
    for (const { identity, blank } of payers)
      if (!this.mandates.has(identity)) this.mandates.set(identity, blank);
    for (const { hop, capability } of charged) {
      const payer = payers[hop];
      if (!payer) continue;
      const { max_calls: maxCalls, rate } =
        (capability === undefined ? payer.limits : payer.capabilities[capability]) ?? {};
      const row = this.mandates.get(payer.identity) as MandateRow;
      this.mandates.set(payer.identity, chargeBudget(row, { hop, capability, maxCalls, rate }, time));
    }
    // The ECT was issued no later than the guard's tolerance after the decision.
    if (time + MAX_CALL_AGE + 2 * MAX_CLOCK_TOLERANCE < this.since) return;
    const { claims } = decodeEct(ect);
    const { iss = '', jti, iat, exp } = claims;
    this.#useUp(identityOf({ iss, jti }), Math.ceil(Math.min(exp, iat + MAX_CALL_AGE)) + MAX_CLOCK_TOLERANCE);
  }

  /** The signature was checked before the entry was written, and a false revocation could only forbid more. */
  #addRevocation(token: string, renews: readonly string[] = []): void {
    const { mandate, iat } = unverifiedClaims(token, REVOCATION) as unknown as RevocationClaims;
    for (const jti of [mandate.jti, ...renews])
      this.tighten(identityOf({ iss: mandate.iss, jti }), revocationRow(iat));
  }

  #useUp(identity: string, until: number): void {
    if (until >= this.since) this.ects.set(identity, until);
  }
}

export function* inPortions<Item>(items: Iterable<Item>, size: number): Generator<Item[]> {
  let portion: Item[] = [];
  for (const item of items) {
    if (portion.push(item) < size) continue;
    yield portion;
    portion = [];
  }
  if (portion.length > 0) yield portion;
}

/** The entries that put these rows in a ledger. */
export function* stateEntries(
  mandates: Iterable<[string, MandateRow]>,
  ects: Iterable<[string, number]> = [],
): Generator<EntryEvidence> {
  for (const rows of inPortions(mandates, ROWS_IN_AN_ENTRY))
    yield { kind: 'state', mandates: Object.fromEntries(rows) };
  for (const rows of inPortions(ects, 20 * ROWS_IN_AN_ENTRY))
    yield { kind: 'state', ects: Object.fromEntries(rows) };
}
