// Holds the calls of one connection. The guard signs for that client, so it waits on itself and needs no request to do so.
import type { ActectError } from '@actect/core';
import { type Attempt, Holds, requireAmounts, type WaitOutcome } from '@actect/guard/internal';
import type { HeldMandate, SignOptions } from '../signer/call-sequence.js';
import { type Call, callOf } from '../wire/call.js';
import { cancelledIdIn, heldProgress } from '../wire/hold.js';
import { type ClientMessage, parseMessage, type RequestId } from '../wire/message.js';
import type { Services } from './services.js';

type Text = Uint8Array | string;

interface Waiting {
  readonly approvalId: string;
  readonly under: HeldMandate;
}

/** What became of a message. It has no reply here if it went to the server. */
export interface Acted {
  readonly reply?: string;
  readonly waiting?: Waiting;
}

interface Ends {
  send(message: Text, options: SignOptions, cancelled: AbortSignal): Promise<Acted>;
  tell(message: string | undefined): Promise<void>;
}

/** No cancellation is longer, and so no large call is parsed twice more while another is held. */
const MAX_CANCELLATION_BYTES = 64 * 1024;

export class ConnectionHolding {
  readonly #services: Services;
  readonly #seconds: () => number;
  readonly #ends: Ends;
  readonly #holds = new Holds();
  /** Each held call, until the client has its reply. */
  readonly #ending = new Set<Promise<unknown>>();
  #isReleased = false;

  constructor(services: Services, hold: number | (() => number) | undefined, ends: Ends) {
    if (typeof hold !== 'function') requireAmounts({ hold });
    this.#services = services;
    this.#seconds = typeof hold === 'function' ? hold : () => hold ?? 0;
    this.#ends = ends;
  }

  /** Takes over a request that waits for approval, and says whether it has. `reply` says that it is pending. */
  hold(text: Text, reply: string | undefined, waiting: Waiting): boolean {
    const seconds = this.#seconds();
    if (!(seconds > 0) || this.#isReleased) return false;
    const message = parseMessage(text, this.#services.settings) as ClientMessage & { kind: 'request' };
    const report = (cause: unknown) => void this.#services.report(cause);
    const ending = this.#holds
      .run(Promise.resolve(this.#attempt(text, callOf(message), { reply, waiting })), {
        key: JSON.stringify(message.id),
        seconds,
        bytes: text.length,
        onProgress: (count, id) => void this.#ends.tell(heldProgress(message.meta, count, id)).catch(report),
      })
      .then(this.#ends.tell)
      .catch(report)
      .finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
    return true;
  }

  /** Withdraws the held call that this message cancels, if it cancels one, and gives that call's id. It never rejects. */
  async cancelBy(text: Text): Promise<RequestId | undefined> {
    if (this.#holds.isEmpty || text.length > MAX_CANCELLATION_BYTES) return undefined;
    try {
      const id = cancelledIdIn(parseMessage(text, this.#services.settings));
      return id !== undefined && (await this.#holds.cancel(JSON.stringify(id))) ? id : undefined;
    } catch {
      // The guard tells the client what is wrong with the message.
      return undefined;
    }
  }

  release(): Promise<unknown> {
    this.#isReleased = true;
    this.#holds.release();
    return Promise.all(this.#ending);
  }

  #attempt(text: Text, call: Call, { reply, waiting }: Acted): Attempt<string> {
    if (!waiting) return { reply };
    const { approvalId, under } = waiting;
    const { waits, chains, settings } = this.#services;
    const own = async () => ({
      ...call,
      approvalId,
      chain: await chains.verifyTokens(under.tokens, settings.clock()),
    });
    return {
      reply,
      waiting: {
        approvalId,
        secondsToExpiry: () => under.mandate.claims.exp - settings.clock(),
        wait: (seconds, signal) =>
          own().then(
            (held) => waits.wait(held, seconds, signal).catch(outcomeOf),
            () => 'changed',
          ),
        withdraw: () =>
          own()
            .then((held) => waits.withdraw(held))
            .catch((cause) => void this.#services.report(cause)),
        sendAgain: async (isAnswered, cancelled) => {
          const options = isAnswered ? { under, heldFor: approvalId } : {};
          return this.#attempt(text, call, await this.#ends.send(text, options, cancelled));
        },
      },
    };
  }
}

function outcomeOf({ code }: ActectError): WaitOutcome {
  return code === 'MCP_STORE_UNAVAILABLE' ? 'unreachable' : 'declined';
}
