import { McpBindError, malformed } from '../errors.js';
import { quotaExceeded } from '../gate/admission.js';
import type { Chain } from '../gate/chains.js';
import { inBackground } from '../gate/timers.js';
import { SMALL_MESSAGE_BYTES } from '../limits.js';
import { rootOf } from '../tokens/identity.js';

/** An unfinished body must grow by this much in each period. */
const PERIOD_SECONDS = 10;
const MIN_BYTES_A_PERIOD = 10 * 1024;

export interface IncomingBody {
  /** `onChunk` is told the length of each piece as it arrives. */
  read(maxBytes: number, onChunk: (bytes: number) => void): Promise<Uint8Array>;
  cancel(): void;
}

/** A sender who hangs up makes the stream fail, and that is no failure of the guard. */
const asBodyFault = (error: unknown) =>
  error instanceof McpBindError ? error : malformed('the body did not arrive whole');

/** Bounds the time and the memory that bodies take while they arrive, when nobody has answered for them yet. */
export class Intake {
  readonly #maxMessageBytes: number;
  readonly #maxArrivingBytes: number;
  /** By root mandate. */
  readonly #arriving = new Map<string, number>();

  constructor(maxMessageBytes: number, maxArrivingBytes: number) {
    this.#maxMessageBytes = maxMessageBytes;
    this.#maxArrivingBytes = maxArrivingBytes;
  }

  async read(body: IncomingBody, chain: Chain): Promise<Uint8Array> {
    const root = rootOf(chain.links).identity;
    let received = 0;
    let charged = 0;
    let isOver = false;
    let stopPacing = () => {};
    try {
      return await new Promise((resolve, reject) => {
        const refuse = (error: McpBindError) => {
          reject(error);
          body.cancel();
        };
        const pace = (due: number) => {
          stopPacing = inBackground(PERIOD_SECONDS, () => {
            if (received >= due) pace(received + MIN_BYTES_A_PERIOD);
            else refuse(new McpBindError('MCP_MESSAGE_TOO_SLOW', 'the body arrives too slowly'));
          });
        };
        const count = (bytes: number) => {
          received += bytes;
          // Small calls go on even while someone with a copy of their mandate fills its quota.
          if (isOver || received <= SMALL_MESSAGE_BYTES) return;
          const total = this.#charge(root, received - charged);
          charged = received;
          if (total > this.#maxArrivingBytes)
            refuse(quotaExceeded(`${this.#maxArrivingBytes} arriving bytes`));
        };
        pace(MIN_BYTES_A_PERIOD);
        body.read(this.#maxMessageBytes, count).then(resolve, (error) => reject(asBodyFault(error)));
      });
    } finally {
      isOver = true;
      stopPacing();
      if (charged > 0) this.#charge(root, -charged);
    }
  }

  #charge(root: string, bytes: number): number {
    const total = (this.#arriving.get(root) ?? 0) + bytes;
    if (total > 0) this.#arriving.set(root, total);
    else this.#arriving.delete(root);
    return total;
  }
}
