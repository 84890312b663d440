import {
  assertMandateCurrent,
  decodeMandate,
  type Mandate,
  type VerifiedMandate,
  verifyMandate,
} from '@actect/act';
import { quote } from '@actect/core/internal';
import { chainDigest, identityOf } from '@actect/guard/internal';
import { type Chain, type Context, type Entry, type Link, obtain, payloadOf } from '../context.js';
import { asRefusal } from '../errors.js';
import type { FindingSite } from '../notes.js';
import { withStandIns } from './stand-ins.js';

/** The mandates of all sources. A chain's signatures are checked once, and its times at every use. */
export class Mandates {
  /** By payload, parents first. */
  readonly links = new Map<string, Link>();
  readonly #chains = new Map<string, Chain>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** With `isGranted`, nothing rests on the mandate yet, so one whose key is no longer trusted fails no audit. */
  async add(tokens: readonly string[], entry: Entry, isGranted = false): Promise<Chain | undefined> {
    const digest = chainDigest(tokens);
    // Commas part the tokens in a digest, so a token that holds one could pass for a known chain.
    const known = tokens.some((token) => token.includes(',')) ? undefined : this.#chains.get(digest);
    const chain = known?.verified ? known : await this.#read(tokens, entry, isGranted);
    if (!chain) return undefined;
    this.#chains.set(digest, chain);
    this.#context.stateOf(entry).chains.add(digest);
    return chain;
  }

  find(digest: string): Chain | undefined {
    return this.#chains.get(digest);
  }

  /** The chain that a piece of evidence cites, which an earlier entry of the same source must hold. */
  cited(digest: string, site: FindingSite & Entry): Chain | undefined {
    if (this.#context.stateOf(site).chains.has(digest)) return this.#chains.get(digest);
    this.#context.notes.error(
      'AUDIT_MANDATE_MISSING',
      site,
      'no earlier entry holds the mandate that it cites',
    );
    return undefined;
  }

  /** The chain, if it is genuine. Otherwise what rests on it is at fault too. */
  genuine(chain: Chain, site: FindingSite & Entry): VerifiedMandate | undefined {
    const { notes } = this.#context;
    if (!chain.verified)
      notes.error('AUDIT_MANDATE_INVALID', site, 'it rests on a mandate that does not verify');
    for (const { key } of chain.verified?.chain ?? []) this.#context.noteKey(key);
    return chain.verified;
  }

  /** Reports a chain that was not in force for this server at the time of a decision. */
  checkUse(mandate: VerifiedMandate, audience: string, site: FindingSite & Entry): void {
    const { notes, settings } = this.#context;
    try {
      assertMandateCurrent(mandate, { now: site.time, clockTolerance: settings.clockTolerance });
    } catch (error) {
      notes.refusal('AUDIT_MANDATE_INVALID', site, 'at the time of the call', error);
    }
    if (!isAddressedTo(mandate.chain, audience)) {
      notes.report(
        'error',
        'AUDIT_MANDATE_INVALID',
        site,
        `the mandate is not for ${quote(audience)}`,
        'ACT_AUDIENCE',
      );
    }
  }

  /** A guard serves one payload of an identity and refuses the rest, or each could bring a budget of its own. */
  finish(): void {
    const { notes } = this.#context;
    const byIdentity = new Map<string, Link[]>();
    for (const link of this.links.values())
      if (link.genuine) obtain(byIdentity, link.identity, () => []).push(link);
    for (const twins of byIdentity.values()) {
      const served = twins.find((link) => link.firstRun) ?? twins[0];
      for (const link of twins) {
        if (link === served) continue;
        const conflict = `${quote(link.claims.iss)} signed two different mandates with the id ${quote(link.claims.jti)}`;
        if (link.firstRun)
          notes.error('AUDIT_MANDATE_CONFLICT', link.firstRun, `${conflict}, and calls ran under both`);
        else notes.notice('AUDIT_MANDATE_CONFLICT', link, `${conflict}; no call ran under this one`);
      }
    }
  }

  async #read(tokens: readonly string[], entry: Entry, isGranted: boolean): Promise<Chain | undefined> {
    const { notes, settings, trust } = this.#context;
    let decoded: Mandate[] = [];
    let verified: VerifiedMandate | undefined;
    let fault: unknown;
    try {
      decoded = tokens.map((token) => decodeMandate(token, settings));
      const verifyAt = (now: number, clockTolerance: number) =>
        verifyMandate(tokens, trust.keys, {
          audience: 'unchecked',
          trustedIssuers: trust.issuers,
          now,
          clockTolerance,
          maxChainDepth: settings.maxChainDepth,
          maxTokenBytes: settings.maxTokenBytes,
          // Every mandate of a chain must allow each call, so nothing rests on whether a missing rule narrows.
          rules: withStandIns(settings).rules,
        });
      const nearest = nearestTimeInForce(decoded, entry.time);
      verified = await verifyAt(nearest, settings.clockTolerance).catch((error) => {
        if (nearest <= entry.time) throw error;
        // A fast clock can date a mandate after its key's retirement. The entry shows that it existed before that.
        return verifyAt(entry.time, nearest - entry.time);
      });
    } catch (error) {
      fault = error;
    }
    const links: Link[] = [];
    for (const mandate of decoded.toReversed())
      links.push(this.#link(mandate, links.at(-1), entry, !!verified));
    const leaf = links.reverse()[0];
    if (!verified) {
      const site = { ...entry, id: leaf?.genuine ? undefined : leaf?.id };
      const { message, code } = asRefusal(fault);
      notes.report(
        isGranted ? 'notice' : 'error',
        'AUDIT_MANDATE_INVALID',
        site,
        `the mandate does not verify: ${message}`,
        code,
      );
    }
    return leaf && { links, tokens, leaf, verified };
  }

  #link({ token, claims }: Mandate, parent: Link | undefined, entry: Entry, genuine: boolean): Link {
    const link = obtain(this.links, payloadOf(token), () => {
      const id = `m${++this.#context.notes.counts.mandates}`;
      return { ...entry, id, identity: identityOf(claims), token, claims, parent, genuine };
    });
    link.genuine ||= genuine;
    return link;
  }
}

export function isAddressedTo(chain: readonly Mandate[], audience: string): boolean {
  return chain.every(({ claims: { aud } }) =>
    typeof aud === 'string' ? aud === audience : aud.includes(audience),
  );
}

/** An agent may record a mandate outside its period, as with a late record. Only a call needs it in force. */
function nearestTimeInForce(chain: readonly Mandate[], time: number): number {
  let nearest = time;
  for (const { claims } of chain) nearest = Math.min(nearest, claims.exp - 1);
  for (const { claims } of chain) nearest = Math.max(nearest, claims.iat, claims.nbf ?? 0);
  return nearest;
}
