// The agent's side of `guard` and `connect`: its mandate and its key, both of which may be replaced at any time.

import type { Mandate } from '@actect/act';
import { ActectError, type Signer } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type { CallSignerOptions, ImportedTrust } from '@actect/mcp-bind';
import { formatDuration } from './durations.js';
import { usageError } from './errors.js';
import { expiresSoon } from './expiry.js';
import { absolutePath, STANDARD_STREAM } from './files.js';
import type { Home } from './home.js';
import { followKey, type LocalKey, requireKey } from './keys.js';
import { LiveFile } from './live-file.js';
import { type HeldChain, readMandateFile } from './mandate-file.js';
import { appendReceipt } from './receipts.js';
import { isRevoked } from './state.js';
import { formatTime } from './text.js';

const RENEWABLE = ['ACT_EXPIRED', 'ACT_KEY_RETIRED'];

/** Gives the key of a mandate's subject, and follows it when it is rotated. */
export function subjectKeys(home: Home): (mandate: Mandate) => Promise<Signer> {
  let file: LiveFile<LocalKey> | undefined;
  return async ({ claims: { sub } }) => {
    const held = await file?.latest();
    if (held?.owner === sub) return held.key;
    const { name, key } = await requireKey(home, [sub], 'act under the mandate');
    file = await followKey(home, name);
    return key;
  };
}

/** What a `CallSigner` takes from a home: the trusted keys that check each receipt, and the file that keeps it. */
export function receiptOptions(
  home: Home,
  trust: LiveFile<ImportedTrust>,
): Pick<CallSignerOptions, 'keys' | 'onReceipt' | 'onError'> {
  return {
    keys: { resolve: async (query) => (await trust.latest()).keys.resolve(query) },
    onReceipt: ({ token }) => appendReceipt(home.receiptsPath, token),
    onError: (error) => home.notes.noteError(error),
  };
}

/** Where an agent's mandate comes from, and how its owner replaces it. */
export interface MandateSource<File> {
  readonly file: File;
  /** A clause that says how to renew the mandate. */
  readonly renewal: string;
  /** The command that allows a revoked mandate again. */
  readonly regrant: string;
}

type Followed = Pick<LiveFile<HeldChain>, 'value' | 'latest'>;

export class Agent<File extends Followed = LiveFile<HeldChain>> {
  readonly file: File;
  readonly signer: (mandate: Mandate) => Promise<Signer>;
  readonly #home: Home;
  readonly #source: MandateSource<File>;
  #isRevoked = false;
  #warnedOf: HeldChain | undefined;

  private constructor(home: Home, source: MandateSource<File>) {
    this.#home = home;
    this.#source = source;
    this.file = source.file;
    this.signer = subjectKeys(home);
  }

  static async open(home: Home, mandatePath: string): Promise<Agent> {
    if (mandatePath === STANDARD_STREAM)
      throw usageError('standard input carries MCP, so --mandate needs a file');
    const path = absolutePath(mandatePath);
    return Agent.following(home, {
      file: await LiveFile.open(path, () => readMandateFile(path)),
      renewal: `its issuer can renew it with "${home.command('renew', path)}", or replace that file with "actect grant"`,
      regrant: 'actect grant',
    });
  }

  static async following<File extends Followed>(
    home: Home,
    source: MandateSource<File>,
  ): Promise<Agent<File>> {
    const agent = new Agent(home, source);
    await agent.signer((await agent.mandate())[0]);
    return agent;
  }

  readonly mandate = async (): Promise<HeldChain> => {
    const chain = await this.file.latest();
    // A guard turns an expired mandate away before it looks for a revocation.
    const isExpired = chain[0].claims.exp <= systemClock();
    this.#isRevoked = isExpired && (await isRevoked(this.#home, chain).catch(() => false));
    if (chain !== this.#warnedOf && expiresSoon(chain[0].claims, systemClock())) this.#warnOfExpiry(chain);
    return chain;
  };

  #warnOfExpiry(chain: HeldChain): void {
    this.#warnedOf = chain;
    const { exp } = chain[0].claims;
    const left = formatDuration(Math.ceil(exp - systemClock()));
    this.#home.notes.note(`the mandate expires in ${left}, at ${formatTime(exp)}; ${this.#source.renewal}`);
  }

  /** An error's message, with the way to renew the mandate if that would help. */
  readonly explain = (error: unknown): string => {
    if (!(error instanceof ActectError)) return 'actect failed';
    if (!RENEWABLE.includes(error.code)) return error.message;
    if (this.#isRevoked)
      return `${error.message}, and it was revoked; only "${this.#source.regrant}" can allow it again`;
    return `${error.message}; ${this.#source.renewal}; no restart is needed`;
  };
}
