import type { JEPEvent, ToolExecutionState } from '../event.js';
import { assertNotPath } from '../options.js';
import type { LedgerStorage } from '../storage.js';
import { replayCompatible } from './compatible.js';
import { type ReplayOptions, type ReplayReport, replayArchive } from './replay.js';

export interface ReplayVerifierOptions extends Omit<ReplayOptions, 'onEvent'> {
  /**
   * Gives the verdicts and messages of jep-mcp-wrapper 0.1.1: unhashed content passes, and a call left
   * open fails. The archive's own checkpoints count only if `keys` is given.
   */
  compatible?: boolean | undefined;
}

/** An archive, or just the reading half of its storage. */
export type ReplaySource =
  | { readonly storage: LedgerStorage; readonly maxLineBytes: number }
  | Pick<LedgerStorage, 'readArchive' | 'readCheckpoints'>;

export interface ReplayResult extends ReplayReport {
  events: JEPEvent[];
  /** Each call's last state, even if that is not a terminal one. */
  terminalStates: Map<string, ToolExecutionState>;
  lineageByCall: Map<string, readonly string[]>;
  /** The messages of the findings that are errors. */
  errors: string[];
}

/** Verifies a stored archive together with its checkpoints. Every method reads it afresh. */
export class ReplayVerifier {
  readonly #storage: Pick<LedgerStorage, 'readArchive' | 'readCheckpoints'>;
  readonly #options: ReplayVerifierOptions;

  constructor(source: ReplaySource, options: ReplayVerifierOptions = {}) {
    assertNotPath(source);
    this.#storage = 'storage' in source ? source.storage : source;
    this.#options = 'storage' in source ? { maxLineBytes: source.maxLineBytes, ...options } : options;
  }

  /** The verdicts alone. Except in the compatible mode, it streams, whatever the archive's size. */
  async verify({ onEvent }: Pick<ReplayOptions, 'onEvent'> = {}): Promise<ReplayReport> {
    const { compatible, keys } = this.#options;
    // Read first: a checkpoint signed after the archive was read would make it look cut.
    const checkpoints =
      this.#options.checkpoints ?? (compatible && !keys ? '' : await this.#storage.readCheckpoints());
    const replay = compatible ? replayCompatible : replayArchive;
    return replay(this.#storage.readArchive(), { ...this.#options, checkpoints, onEvent });
  }

  /** The verdicts and every event, in memory. */
  async replay(): Promise<ReplayResult> {
    const events: JEPEvent[] = [];
    const terminalStates = new Map<string, ToolExecutionState>();
    const lineageByCall = new Map<string, readonly string[]>();
    const report = await this.verify({
      onEvent(event) {
        events.push(event);
        terminalStates.set(event.call_id, event.execution_state);
        if (!lineageByCall.has(event.call_id)) lineageByCall.set(event.call_id, event.delegation_lineage);
      },
    });
    const errors = report.findings
      .filter(({ severity }) => severity === 'error')
      .map(({ message }) => message);
    return { ...report, events, terminalStates, lineageByCall, errors };
  }

  async detectTampering(): Promise<boolean> {
    return !(await this.verify()).verified;
  }

  /** Whether the archive verifies and every call's lineage begins with the given names. */
  async verifyToolLineage(expectedPrefix: readonly string[] = []): Promise<boolean> {
    let matches = true;
    const { verified } = await this.verify({
      onEvent({ delegation_lineage: lineage }) {
        matches &&= expectedPrefix.every((name, index) => lineage[index] === name);
      },
    });
    return verified && matches;
  }
}
