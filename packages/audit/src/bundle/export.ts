import { quote } from '@actect/core/internal';
import { decodeEct, type SignedEctClaims } from '@actect/ect';
import type { TokenId } from '@actect/guard';
import { readEvidence } from '@actect/guard';
import { decodeCheckpoint, JEPEvent, proveEvents, replayArchive, splitCheckpoints } from '@actect/jep-ledger';
import { AuditError, asRefusal, assertAtLeast } from '../errors.js';
import { openBytes } from '../reading/bytes.js';
import { checkpointsOf } from '../reading/encoding.js';
import type { Source } from '../source.js';
import { BUNDLE_FORMAT, BUNDLE_VERSION, type BundleHeader, type BundleItem } from './format.js';
import { Selection } from './selection.js';

export interface ExportOptions {
  /** Only this mandate and its descendants. Default: every mandate in the ledger. */
  mandate?: TokenId;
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

/** Takes one mandate's evidence out of a ledger, with proofs against its latest checkpoint. It verifies no token. */
export async function exportBundle(source: Source, options: ExportOptions = {}): Promise<Bundle> {
  const { maxLineBytes } = options;
  assertAtLeast(1, { maxLineBytes });
  const checkpoints = await checkpointsOf(source);
  const sequences = await select(source, checkpoints, options);
  if (sequences.length === 0) {
    const wanted = options.mandate ? `the mandate ${quote(options.mandate.jti)}` : 'any mandate';
    throw new AuditError('AUDIT_EXPORT_EMPTY', `${quote(source.name)} holds nothing under ${wanted}`);
  }
  const note = splitCheckpoints(checkpoints).at(-1);
  const head = note === undefined ? undefined : decodeCheckpoint(note);
  const sealed = sequences.filter((sequence) => sequence < (head?.size ?? 0));
  if (!head || sealed.length === 0) {
    throw new AuditError(
      'AUDIT_EXPORT_UNSEALED',
      `no checkpoint of ${quote(source.name)} covers those events yet`,
    );
  }

  const header: BundleHeader = {
    format: BUNDLE_FORMAT,
    version: BUNDLE_VERSION,
    mandate: options.mandate && { iss: options.mandate.iss, jti: options.mandate.jti },
    events: sealed.length,
    checkpoint: head.note,
  };
  const lines = [`${JSON.stringify(header)}\n`];
  let [calls, requests] = [0, 0];
  for (const { event, path } of await proveEvents((await openBytes(source)).bytes, {
    head,
    sequences: sealed,
    maxLineBytes,
  })) {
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
  return { lines, events: sealed.length, calls, requests, unsealed: sequences.length - sealed.length };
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
