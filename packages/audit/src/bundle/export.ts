import { quote } from '@actect/core/internal';
import { decodeEct, type SignedEctClaims } from '@actect/ect';
import type { TokenId } from '@actect/guard';
import { readEvidence } from '@actect/guard';
import { decodeCheckpoint, JEPEvent, proveEvents, replayArchive, splitCheckpoints } from '@actect/jep-ledger';
import { AuditError, asRefusal, assertAtLeast } from '../errors.js';
import { openBytes } from '../reading/bytes.js';
import { checkpointsOf } from '../reading/encoding.js';
import { isPeriod } from '../reading/period.js';
import type { Source } from '../source.js';
import { bestWitnessed, type Seals } from './cosigned.js';
import { notSealedYet, type Proven, provePeriod } from './export-period.js';
import { BUNDLE_FORMAT, BUNDLE_VERSIONS, type BundleHeader, type BundleItem } from './format.js';
import { Selection } from './selection.js';

export interface ExportOptions {
  /** Only this mandate and its descendants. Default: every mandate in the ledger. */
  mandate?: TokenId;
  /** In place of a mandate: every event from this time on, with what those need from before. */
  since?: number;
  /** The same, up to and with this time. */
  until?: number;
  /** Adds the request bodies that the source's `readRequest` still has. */
  withArguments?: boolean;
  /** The longest line of the ledger, if its writer allowed more than the default of 1 MiB. */
  maxLineBytes?: number;
}

export interface Bundle {
  /** The file, line by line, each with its newline. */
  readonly lines: readonly string[];
  readonly events: number;
  /** How many of the events are a guard's decisions, and how many of those came with their request. */
  readonly calls: number;
  readonly requests: number;
  /** How many events were left out because the latest checkpoint does not cover them. */
  readonly unsealed: number;
}

/** Takes one mandate's or one period's evidence out of a ledger, with proofs against a checkpoint. It verifies no token. */
export async function exportBundle(source: Source, options: ExportOptions = {}): Promise<Bundle> {
  const { mandate, maxLineBytes, since, until } = options;
  assertAtLeast(1, { maxLineBytes });
  assertAtLeast(0, { since, until });
  if (mandate && isPeriod(options))
    throw new AuditError(
      'AUDIT_OPTIONS',
      "a period's bundle holds every mandate's calls, so give a mandate or a period",
    );
  const prove = isPeriod(options) ? provePeriod : proveSelection;
  const seals = {
    cosigned: (await source.readCosignatures?.()) ?? '',
    checkpoints: await checkpointsOf(source),
  };
  return bundleOf(await prove(source, seals, options), source, options);
}

export async function bundleOf(
  { head, events, range, unsealed }: Proven,
  source: Source,
  options: ExportOptions,
): Promise<Bundle> {
  const { mandate } = options;
  const header: BundleHeader = {
    format: BUNDLE_FORMAT,
    version: range ? BUNDLE_VERSIONS.period : BUNDLE_VERSIONS.selection,
    mandate: mandate && { iss: mandate.iss, jti: mandate.jti },
    range,
    events: events.length,
    checkpoint: head.note,
  };
  const lines = [`${JSON.stringify(header)}\n`];
  let [calls, requests] = [0, 0];
  for (const { event, path } of events) {
    const item: BundleItem = { event: JEPEvent.toLine(event), proof: path };
    const evidence = readEvidence(event);
    if (evidence?.kind === 'decision') {
      calls++;
      if (options.withArguments)
        item.request = await source.readRequest?.(decodeEct(evidence.ect).claims as SignedEctClaims);
      if (item.request) requests++;
    }
    lines.push(`${JSON.stringify(item)}\n`);
  }
  return { lines, events: events.length, calls, requests, unsealed };
}

async function proveSelection(source: Source, seals: Seals, options: ExportOptions): Promise<Proven> {
  const { checkpoints } = seals;
  const sequences = await select(source, checkpoints, options);
  if (sequences.length === 0) {
    const wanted = options.mandate ? `the mandate ${quote(options.mandate.jti)}` : 'any mandate';
    throw new AuditError('AUDIT_EXPORT_EMPTY', `${quote(source.name)} holds nothing under ${wanted}`);
  }
  const note = splitCheckpoints(checkpoints).at(-1);
  const head =
    note === undefined
      ? undefined
      : bestWitnessed(decodeCheckpoint(note), seals, (sequences.at(-1) as number) + 1);
  const sealed = sequences.filter((sequence) => sequence < (head?.size ?? 0));
  if (!head || sealed.length === 0) throw notSealedYet(source);
  const { bytes } = await openBytes(source);
  const events = await proveEvents(bytes, { head, sequences: sealed, maxLineBytes: options.maxLineBytes });
  return { head, events, unsealed: sequences.length - sealed.length };
}

async function select(source: Source, checkpoints: string, { mandate, maxLineBytes }: ExportOptions) {
  const selection = new Selection(mandate);
  const damaged = (line: number | undefined, problem: string) =>
    new AuditError(
      'AUDIT_EXPORT_DAMAGED',
      `${quote(source.name)} is not a sound ledger${line ? `, at line ${line}` : ''}: ${problem}`,
    );
  const { findings } = await replayArchive((await openBytes(source)).bytes, {
    checkpoints,
    earlierSegments: 'unchecked',
    maxLineBytes,
    onEvent(event, line) {
      try {
        selection.add(event);
      } catch (error) {
        throw damaged(line, asRefusal(error).message);
      }
    },
  });
  const fault = findings.find(({ severity }) => severity === 'error');
  if (fault) throw damaged(fault.line, `${fault.message} [${fault.code}]`);
  return selection.finish();
}
