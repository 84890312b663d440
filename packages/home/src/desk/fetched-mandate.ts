// The mandate of an agent whose gateway runs `serve --all`, which has the one that `apply` or `renew` signed last.
import { asObject, quote } from '@actect/core/internal';
import type { HeaderLine } from '@actect/gateway/internal';
import { CliError, describeError } from '../errors.js';
import type { Home } from '../home.js';
import { requireKey } from '../keys.js';
import { decodeChain, type HeldChain } from '../mandate-file.js';
import { askGateway } from './remote.js';
import type { AppliedMandate } from './wire.js';

/** While the host is idle, this is how soon it hears that its tools have changed. */
const MS_BETWEEN_IDLE_LOOKS = 30_000;

type Fetched = Omit<AppliedMandate, 'mandate'> & { readonly chain: HeldChain };

export class FetchedMandate {
  readonly #home: Home;
  readonly #fetch: () => Promise<Fetched>;
  #fetched: Fetched;
  #lastLook: Promise<void> = Promise.resolve();
  /** The look that has not begun yet, which all who ask meanwhile share. */
  #nextLook: Promise<void> | undefined;
  #failure: string | undefined;

  private constructor(home: Home, fetch: () => Promise<Fetched>, fetched: Fetched) {
    this.#home = home;
    this.#fetch = fetch;
    this.#fetched = fetched;
    setInterval(() => this.refresh(), MS_BETWEEN_IDLE_LOOKS).unref();
  }

  /** `url` is the server's MCP endpoint. */
  static async open(home: Home, url: URL, fields?: readonly HeaderLine[]): Promise<FetchedMandate> {
    const fetch = () => fetchMandate(home, url, fields);
    return new FetchedMandate(home, fetch, await fetch());
  }

  /** The same object until the mandate is replaced. */
  get value(): HeldChain {
    return this.#fetched.chain;
  }

  readonly latest = async () => this.value;
  readonly isObserving = () => this.#fetched.mode === 'observe';
  readonly hold = () => this.#fetched.hold;

  /** Asks the gateway again. A look that is under way does not count, since its answer may be from before an `apply`. */
  refresh(): Promise<void> {
    this.#nextLook ??= this.#lastLook.then(() => this.#look());
    this.#lastLook = this.#nextLook;
    return this.#nextLook;
  }

  /** If it fails the last mandate stays, and the gateway's guard says whether that still holds. */
  async #look(): Promise<void> {
    this.#nextLook = undefined;
    try {
      const fetched = await this.#fetch();
      const isSame = fetched.chain[0].token === this.value[0].token;
      this.#fetched = isSame ? { ...fetched, chain: this.value } : fetched;
      this.#failure = undefined;
    } catch (error) {
      const failure = describeError(error);
      if (failure !== this.#failure) this.#home.notes.note(`the mandate stays as it was: ${failure}`);
      this.#failure = failure;
    }
  }
}

async function fetchMandate(home: Home, url: URL, fields?: readonly HeaderLine[]): Promise<Fetched> {
  const key = await requireKey(home, ['agent'], 'fetch its mandate');
  const { mandate, mode, hold } = asObject(await askGateway(home, url, { ask: 'mandate' }, key, fields));
  const chain = typeof mandate === 'string' ? decodeChain([mandate]) : undefined;
  // The answer must not choose which of this home's keys signs the calls.
  if (chain?.[0].claims.sub !== key.owner || typeof hold !== 'number')
    throw new CliError(
      'CLI_SERVER_FAILED',
      `the gateway at ${url.origin} gave no mandate for ${quote(key.owner)}`,
    );
  return { chain, mode: mode === 'observe' ? mode : 'enforce', hold };
}
