import { type RuleOptions, splitMandate as splitTokens } from '@actect/act';
import type { Keyring } from '@actect/core';
import { DEFAULT_CLOCK_TOLERANCE, quote, systemClock } from '@actect/core/internal';
import type { Trust } from '@actect/guard';
import { isQuorum } from '@actect/jep-ledger/internal';
import type { WitnessPolicy } from '@actect/jep-ledger/tlog';
import { Checks } from './checks/checks.js';
import { Lookahead } from './checks/lookahead.js';
import { Context } from './context.js';
import { AuditError, assertAtLeast } from './errors.js';
import { readSource } from './reading/read-source.js';
import { readHeldCheckpoints } from './reading/seals.js';
import { needsWitnesses } from './reading/witnessing.js';
import { AUDIT_VERSION, type Audit } from './result.js';
import { finishRun } from './run-builder.js';
import type { Source } from './source.js';
import { summarize } from './summary.js';
import { listedTrust, withPastUse } from './trust.js';

export interface Progress {
  /** An index into the sources. */
  source: number;
  bytes: number;
  events: number;
}

export interface VerifyOptions extends RuleOptions {
  /** Checkpoints kept out of the writers' reach. Each text holds one or more. */
  heldCheckpoints?: readonly string[];
  /**
   * Receipts that a caller kept. Each text holds one or more, parted by white space or commas. For more than fit in
   * memory, give an iterator: each text is checked and let go before the next is taken.
   */
  heldReceipts?: readonly string[] | IterableIterator<string>;
  /** The witnesses that must have cosigned every event of each log, as `importWitnessPolicy` gives them. */
  witnesses?: WitnessPolicy;
  /** They must have done so at this time or later. In return, events from this time on may be unwitnessed. */
  witnessedSince?: number;
  /** Whether to return the run as well as the verdict. Its size grows with the ledgers'. */
  run?: boolean;
  /** The most calls of the run that keep their tokens and arguments. Default: all. */
  maxDetailedCalls?: number;
  /** Lets a guard's ledger that no trusted key sealed pass, with the status `unsealed`. */
  seal?: 'unchecked';
  /** Decides only which keys count as retired, and which cosignatures lie in the future. Evidence is verified as of its own time. */
  now?: number;
  /** Seconds, as the guards had it. Default 30. */
  clockTolerance?: number;
  /** The most delegations in a chain, if a guard allowed more than the default of 10. */
  maxChainDepth?: number;
  /** The longest mandate or record, if a guard or an agent allowed more than the default of 65,536. */
  maxTokenBytes?: number;
  /** The longest line of a ledger, if its writer allowed more than the default of 1 MiB. */
  maxLineBytes?: number;
  /** The most findings listed for one code. Default 100. */
  maxFindingsPerCode?: number;
  /** Audits only each ledger's events from this time on, with what they need from before. It reads a ledger twice. */
  since?: number;
  /** The same, up to and with this time. */
  until?: number;
  onProgress?(progress: Progress): void;
}

/**
 * Verifies ledgers and bundles together, trusting nothing but `trusted`. Bad evidence is a finding: it rejects
 * only if a source cannot be read.
 */
export async function verifyEvidence(
  sources: readonly Source[],
  trusted: Trust & { readonly keyring?: Keyring },
  options: VerifyOptions = {},
): Promise<Audit> {
  const {
    now = systemClock(),
    clockTolerance = DEFAULT_CLOCK_TOLERANCE,
    maxFindingsPerCode = 100,
    run = false,
    maxDetailedCalls = Number.POSITIVE_INFINITY,
    rules,
    maxChainDepth,
    maxTokenBytes,
    maxLineBytes,
    heldReceipts = [],
  } = options;
  if (!Array.isArray(sources) || sources.length === 0)
    throw new AuditError('AUDIT_OPTIONS', 'an audit needs a list of at least one source');
  const listed = listedTrust(trusted);
  assertAtLeast(0, { clockTolerance, maxChainDepth, since: options.since, until: options.until });
  assertAtLeast(1, { maxFindingsPerCode, maxDetailedCalls, maxTokenBytes, maxLineBytes });
  const { witnesses: policy, witnessedSince } = options;
  assertAtLeast(0, { witnessedSince });
  if (witnessedSince !== undefined && (!policy || isQuorum(policy.quorum, [])))
    throw new AuditError(
      'AUDIT_OPTIONS',
      'a recent cosignature can be demanded only with a witness policy that has a quorum',
    );
  const trust = withPastUse(listed, clockTolerance);
  const context = new Context(trust, {
    now,
    clockTolerance,
    maxFindingsPerCode,
    run,
    maxDetailedCalls,
    rules,
    maxChainDepth,
    maxTokenBytes,
    maxLineBytes,
  });
  const checks = new Checks(context, await Lookahead.create(trust, clockTolerance));
  const { notes } = context;

  const held = readHeldCheckpoints(options.heldCheckpoints ?? []);
  for (const [index, source] of sources.entries()) {
    await readSource(checks, source, {
      held,
      period: options,
      witnesses: policy && { policy, since: witnessedSince },
      isOnlySource: sources.length === 1,
      // What is held elsewhere may speak of any call, and so may a run.
      maySettle: sources.length === 1 && !run && Array.isArray(heldReceipts) && heldReceipts.length === 0,
      requireSeal: options.seal !== 'unchecked',
      onBytes: (bytes, events) => options.onProgress?.({ source: index, bytes, events }),
    });
  }
  if (policy && !context.sourceStates.some(needsWitnesses))
    notes.error('AUDIT_UNWITNESSED', {}, 'no source is a sealed log, so none can have been witnessed');
  for (const { origin } of held.filter(({ isMatched }) => !isMatched)) {
    const problem =
      origin === undefined ? 'cannot be read' : `is of the log ${quote(origin)}, and no source is`;
    notes.error('AUDIT_CHECKPOINT_UNMATCHED', {}, `a held checkpoint ${problem}`);
  }
  await checks.finish();
  for (const text of heldReceipts)
    for (const token of splitTokens(text)) await checks.receipts.checkHeld(token, checks.tasks);

  const verdicts = context.sourceStates.map(({ verdict }) => verdict);
  const unknown = verdicts.filter(({ kind, complete }) => kind === 'ledger' && complete.status === 'unknown');
  notes.caveat('COMPLETENESS', unknown.length);
  notes.caveat('RETIRED_KEYS', context.retiredKeyUses);
  const { status, summary } = summarize(verdicts, notes.counts);
  return {
    version: AUDIT_VERSION,
    status,
    summary,
    sources: verdicts,
    ...notes.finish(),
    run: finishRun(context, checks.mandates, checks.tasks),
  };
}
