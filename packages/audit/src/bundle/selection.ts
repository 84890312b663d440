import type { TokenId } from '@actect/guard';
import { readEvidence } from '@actect/guard';
import { chainDigest, decodeHeld, identityOf } from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import { obtain } from '../context.js';
import { Needs } from './needs.js';

interface SeenChain {
  /** Its first entry. A later one only repeats it. */
  readonly sequence: number;
  /** Leaf first. */
  readonly identities: readonly string[];
  readonly leaf: TokenId | undefined;
  readonly isChosen: boolean;
}

/** Chooses the events that bear on one mandate and its descendants, and none about anyone else's calls. */
export class Selection {
  readonly #scope: string | undefined;
  readonly #chains = new Map<string, SeenChain>();
  readonly #openCalls = new Set<string>();
  readonly #chosen: number[] = [];
  readonly #needs = new Needs();
  /** These can come before the chains that they bear on. */
  readonly #oversight: { chain: string; sequence: number; ends: readonly string[] }[] = [];

  constructor(mandate: TokenId | undefined) {
    this.#scope = mandate && identityOf(mandate);
  }

  add(event: JEPEvent): void {
    const evidence = readEvidence(event);
    const { sequence, call_id: callId } = event;
    this.#needs.add(event, evidence);
    // A directive bears on every mandate, and without it a call that ran after marks were cleared would look wrong.
    if (evidence?.kind === 'directive') this.#chosen.push(sequence);
    if (!evidence || !(evidence.kind === 'outcome' || 'chain' in evidence)) return;
    if (evidence.kind === 'mandate') {
      obtain(this.#chains, chainDigest(evidence.chain), () => {
        const ids = evidence.chain
          .map((token) => decodeHeld(token).claims)
          .map(({ iss, jti }) => ({ iss, jti }));
        const identities = ids.map(identityOf);
        return {
          sequence,
          leaf: ids[0],
          identities,
          isChosen: this.#scope === undefined || identities.includes(this.#scope),
        };
      });
    } else if (evidence.kind === 'outcome') {
      if (this.#openCalls.delete(callId)) this.#chosen.push(sequence);
    } else if (evidence.kind === 'approval' || evidence.kind === 'revocation') {
      const { leaf } = this.#chains.get(evidence.chain) ?? {};
      const ids = leaf && evidence.kind === 'revocation' ? [leaf.jti, ...(evidence.renews ?? [])] : [];
      const ends = ids.map((jti) => identityOf({ iss: leaf?.iss ?? '', jti }));
      this.#oversight.push({ chain: evidence.chain, sequence, ends });
    } else if (this.#chains.get(evidence.chain)?.isChosen) {
      this.#chosen.push(sequence);
      if (evidence.kind === 'decision') this.#openCalls.add(callId);
    }
  }

  /** The sequences, in order. The revocation of an ancestor or a renewal ends the mandate too, so it belongs with them. */
  finish(): number[] {
    const chains = [...this.#chains.values()].filter(({ isChosen }) => isChosen);
    const lineage = new Set(chains.flatMap(({ identities }) => identities));
    const sequences = new Set([...this.#chosen, ...chains.map(({ sequence }) => sequence)]);
    for (const { chain: digest, sequence, ends } of this.#oversight) {
      const chain = this.#chains.get(digest);
      const bears = chain?.isChosen || ends.some((identity) => lineage.has(identity));
      if (chain && bears) sequences.add(sequence).add(chain.sequence);
    }
    // If the earlier segments are archived, an opening stands in for an approval or a round that they hold.
    return [...this.#needs.complete(sequences)].sort((a, b) => a - b);
  }
}
