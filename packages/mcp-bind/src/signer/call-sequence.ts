import { ActError, type Mandate, type MandateChain } from '@actect/act';
import { type Clock, digest, type MaybePromise, type Signer } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { createEct } from '@actect/ect';
import type { Profile, SignedEct } from '@actect/guard';
import {
  CALL_LIFETIME,
  CHAIN_EXTENSION,
  chainDigest,
  decodeHeld,
  GATEWAY_EXTENSION,
  HELD_EXTENSION,
  leafOf,
  type MessageLimits,
  tokensOf,
} from '@actect/guard/internal';
import { isPlumbing, toolName } from '../wire/actions.js';
import { callOf } from '../wire/call.js';
import { parseMessage, type RequestId } from '../wire/message.js';
import { addNonce } from '../wire/nonce.js';

export interface Credentials {
  /** A function is asked for each call, so that a renewed mandate takes effect at once. */
  mandate: MandateChain | (() => MaybePromise<MandateChain>);
  /** A key of the mandate's subject. */
  signer: Signer | ((mandate: Mandate) => MaybePromise<Signer>);
}

export interface CallSequenceOptions extends Credentials, MessageLimits {
  profile?: Profile;
  /** Calls that came before this run: the one that a tool is serving, say. The first call follows them. */
  follows?: readonly SignedEct[];
  gateway?: boolean;
  clock?: Clock;
}

export interface HeldMandate {
  readonly mandate: Mandate;
  readonly tokens: string[];
  readonly chainDigest: string;
}

export interface SignedCall extends HeldMandate {
  readonly signer: Signer;
  readonly ect: SignedEct;
  /** The message as it must be sent. */
  readonly body: string | undefined;
  readonly id: RequestId | undefined;
  /** The guard has recorded the call, so later ones may follow it. */
  finished(): void;
  /** The guard may never have seen the call, so the next one takes over its predecessors. */
  lost(): void;
}

export interface SignOptions {
  /** An earlier call's mandate, in place of the present one. */
  readonly under?: HeldMandate;
  /** The id of the answer that this call was held for. */
  readonly heldFor?: string;
  /** For a request to the guard itself, which is no MCP call and takes no part in the graph. */
  readonly callOf?: typeof callOf;
}

const MAX_PREDECESSORS = { standard: 32, poc: 99 };
const utf8 = new TextDecoder();

/** One agent's calls under one mandate: it makes each call's ECT, and keeps the graph that they form. */
export class CallSequence {
  readonly #options: CallSequenceOptions;
  readonly #profile: Profile;
  /** Under `standard`, the finished calls that nothing follows yet. Under `poc`, the latest tool calls. */
  #latest: readonly SignedEct[];
  #held: (HeldMandate & { source: string }) | undefined;

  constructor(options: CallSequenceOptions) {
    this.#options = options;
    this.#profile = options.profile ?? 'standard';
    this.#latest = options.follows ?? [];
  }

  get latest(): readonly SignedEct[] {
    return this.#latest;
  }

  async credentials(): Promise<HeldMandate & { signer: Signer }> {
    const { mandate, signer } = this.#options;
    const given = typeof mandate === 'function' ? await mandate() : mandate;
    const source = typeof given === 'string' ? given : tokensOf(given).join();
    if (source !== this.#held?.source) {
      const tokens = tokensOf(given);
      const held = {
        source,
        tokens,
        mandate: decodeHeld(leafOf(tokens)),
        chainDigest: chainDigest(tokens),
      };
      // A link between two workflows would break the graph's rules.
      if (this.#held && this.#workflowOf(this.#held) !== this.#workflowOf(held)) this.#latest = [];
      this.#held = held;
    }
    const held = this.#held;
    return { signer: typeof signer === 'function' ? await signer(held.mandate) : signer, ...held };
  }

  /** `given` is absent for HTTP's GET and DELETE. */
  async sign(
    given: Uint8Array | string | undefined,
    audience: string,
    options: SignOptions = {},
  ): Promise<SignedCall> {
    const message = given === undefined ? undefined : parseMessage(given, this.#options);
    const { action } = (options.callOf ?? callOf)(message);
    const present = await this.credentials();
    const held = await this.#credentialsFor(options.under, present);
    const { sub, jti: mandateId, exp } = held.mandate.claims;
    const now = (this.#options.clock ?? systemClock)();
    if (now >= exp) {
      throw new ActError('ACT_EXPIRED', `the mandate expired at ${new Date(exp * 1000).toISOString()}`);
    }

    const text = typeof given === 'object' ? utf8.decode(given) : given;
    const body = message && this.#profile === 'standard' ? addNonce(text as string, message) : text;
    // Under `standard`, only work takes part in the graph, and each finished call is followed once.
    const isWork = message?.kind === 'request' && !isPlumbing(action) && !options.callOf;
    const isLinked =
      this.#profile === 'standard' && isWork && this.#workflowOf(held) === this.#workflowOf(present);
    const predecessors = isLinked || this.#profile === 'poc' ? this.#latest : [];
    if (isLinked) this.#latest = [];
    let isOpen = isLinked;
    const end = (latest: readonly SignedEct[]) => {
      if (isOpen) this.#addLatest(latest);
      isOpen = false;
    };

    const claims = {
      iss: sub,
      aud: audience,
      wid: this.#workflowOf(held),
      lifetime: CALL_LIFETIME,
      exec_act: action,
      pred: [mandateId, ...predecessors.map((earlier) => earlier.claims.jti)],
      inp_hash: digest(body ?? ''),
      ect_ext: {
        [CHAIN_EXTENSION]: held.chainDigest,
        ...(this.#options.gateway && { [GATEWAY_EXTENSION]: true }),
        ...(options.heldFor !== undefined && { [HELD_EXTENSION]: options.heldFor }),
      },
    };
    const ect = await createEct(claims, held.signer, { now }).catch((error) => {
      end(predecessors);
      throw error;
    });
    if (this.#profile === 'poc' && toolName(action) !== undefined) this.#addLatest([ect]);
    const id = message?.kind === 'request' ? message.id : undefined;
    return { ect, body, id, finished: () => end([ect]), lost: () => end(predecessors), ...held };
  }

  async #credentialsFor(under: HeldMandate | undefined, present: HeldMandate & { signer: Signer }) {
    if (!under || under.chainDigest === present.chainDigest) return present;
    const { signer } = this.#options;
    const { mandate, tokens, chainDigest } = under;
    return {
      mandate,
      tokens,
      chainDigest,
      signer: typeof signer === 'function' ? await signer(mandate) : signer,
    };
  }

  #workflowOf({ mandate }: HeldMandate): string | undefined {
    const [first] = this.#options.follows ?? [];
    return first ? first.claims.wid : mandate.claims.wid;
  }

  #addLatest(calls: readonly SignedEct[]): void {
    this.#latest = [...this.#latest, ...calls].slice(-MAX_PREDECESSORS[this.#profile]);
  }
}
