import {
  type Audit,
  formatAudit,
  formatGraph,
  formatMermaid,
  type ImportedTrust,
  importTrust,
  verifyEvidence,
} from '@actect/audit';
import { describeTrustFile, FOR_REPORT, joinParts, packReport } from '@actect/audit/internal';
import { writersRefusal } from '@actect/home/internal/audit/continuable';
import {
  assertHasRecorded,
  assertNotEvidence,
  isOwnLedger,
  openFile,
  ownOrigin,
  type SizedSource,
  withOwnEvidence,
} from '@actect/home/internal/audit/sources';
import { usageError } from '@actect/home/internal/errors';
import { parseFile, replaceFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { openReceipts } from '@actect/home/internal/receipts';
import { readTrust, readTrustFile } from '@actect/home/internal/trust';
import { readWitnessPolicy } from '@actect/home/internal/witnesses/policy';
import { decodeCheckpoint, splitCheckpoints } from '@actect/jep-ledger';
import { renderReport } from '@actect/viewer';
import { type Allowances, shortfallsOf } from '../audit/acceptance.js';
import { progressLine } from '../audit/progress.js';
import { EXIT } from '../exit-codes.js';
import { note, printJson } from '../output.js';

interface EvidenceOptions extends Allowances {
  readonly trust?: string;
  readonly checkpoint?: readonly string[];
  readonly receipts?: readonly string[];
  readonly since?: number;
  readonly until?: number;
  readonly witnesses?: string;
  readonly witnessedSince?: number;
  readonly withArguments?: boolean;
  readonly maxChainDepth?: number;
  readonly maxTokenBytes?: number;
  readonly maxLineBytes?: number;
  readonly json?: boolean;
}

interface VerifyOptions extends EvidenceOptions {
  readonly graph?: boolean;
  readonly mermaid?: boolean;
  readonly plumbing?: boolean;
}

export async function verify(home: Home, options: VerifyOptions, paths: string[]): Promise<number> {
  const trust = await trustOf(home, options, paths);
  const result = await audit(home, options, paths, trust, { run: Boolean(options.graph || options.mermaid) });
  const { run } = result;
  if (options.json) printJson(result);
  else if (options.mermaid && run) {
    process.stdout.write(formatMermaid(run, options));
    note(result.summary);
  } else {
    const graph = run && formatGraph(run, options).replace(/^(?=.)/gm, '  ');
    process.stdout.write(formatAudit(result) + (graph ? `\nGraph\n${graph}` : ''));
  }
  return conclude(home, result, options, paths);
}

/** The page is written whatever the verdict, since a failure is what most needs showing. */
export async function report(
  home: Home,
  options: EvidenceOptions & { out: string },
  paths: string[],
): Promise<number> {
  const { out, trust, witnesses, checkpoint = [], receipts = [] } = options;
  assertNotEvidence(home, out, [...paths, trust, witnesses, ...checkpoint, ...receipts]);
  const trusted = await trustOf(home, options, paths);
  const result = await audit(home, options, paths, trusted, FOR_REPORT);
  const trustName = trust ?? (home.exists ? home.trustPath : 'no trust file');
  replaceFile(out, renderReport(packReport(result, describeTrustFile(trustName, trusted))));
  if (out === STANDARD_STREAM) note(result.summary);
  else {
    if (options.json) printJson({ ...result, run: undefined });
    else process.stdout.write(formatAudit(result));
    note(`wrote ${out}`);
  }
  if (result.counts.calls > FOR_REPORT.maxDetailedCalls) {
    note(
      `the page lists every call, but has tokens and arguments for only ${FOR_REPORT.maxDetailedCalls.toLocaleString('en')}; for the others, report on a period with --since and --until`,
    );
  }
  return conclude(home, result, options, paths);
}

async function conclude(
  home: Home,
  result: Audit,
  options: EvidenceOptions,
  paths: string[],
): Promise<number> {
  const isOwn = isOwnLedger(home, paths);
  // Under --postgres, a named file is not the ledger that the guards write.
  const isInUse = isOwn && home.exists && !(home.postgres && paths.length > 0);
  const refusal = isInUse && (await writersRefusal(home, await ownOrigin(home)));
  if (refusal) {
    note(
      `not accepted: no guard can open this home, because ${refusal.message} (${refusal.code}); run "${home.command('recover')}", which keeps this log as evidence and starts a new one`,
    );
  }
  if (result.status === 'failed' && !isOwn && options.trust === undefined && home.exists)
    note(
      `the keys came from ${home.trustPath}; for evidence of another home, give its keys with --trust FILE`,
    );
  if (refusal || result.status === 'failed') return EXIT.refused;
  const shortfalls = shortfallsOf(result, options, isOwn);
  for (const shortfall of shortfalls) note(`not accepted: ${shortfall}`);
  return shortfalls.length > 0 ? EXIT.refused : EXIT.success;
}

async function trustOf(home: Home, options: EvidenceOptions, paths: string[]) {
  if (options.trust === undefined && !home.exists && paths.length > 0) {
    // A plain JEP archive has no signature to check. Any token in the evidence fails.
    if (options.allowUnsealed) return importTrust({ keys: [] });
    throw usageError(
      'give --trust FILE with the public keys that you trust, as "actect trust export" writes them; keys in the evidence never count. For a plain JEP archive, give --allow-unsealed',
    );
  }
  const trust = await (options.trust === undefined ? readTrust(home) : readTrustFile(options.trust));
  if (trust.issuers.length === 0 && trust.logs.length === 0) {
    note(
      'the trust file gives nobody a role, so no mandate or seal can verify; list them in its "issuers" and "logs"',
    );
  }
  return trust;
}

async function audit(
  home: Home,
  options: EvidenceOptions,
  paths: string[],
  trust: ImportedTrust,
  shown: { run: boolean },
): Promise<Audit> {
  const { witnessedSince } = options;
  if (witnessedSince !== undefined && options.witnesses === undefined)
    throw usageError('--witnessed-since needs --witnesses FILE, which says whose cosignatures count');
  const heldCheckpoints = await Promise.all((options.checkpoint ?? []).map(readCheckpoints));
  const heldReceipts = options.receipts && openReceipts(options.receipts, note);
  const witnesses = options.witnesses === undefined ? undefined : await readWitnessPolicy(options.witnesses);
  const seal = options.allowUnsealed ? 'unchecked' : undefined;
  const { maxChainDepth, maxTokenBytes, maxLineBytes, since, until } = options;
  const check = (sources: SizedSource[]) => {
    const progress = progressLine(sources);
    return verifyEvidence(sources, trust, {
      heldCheckpoints,
      heldReceipts,
      witnesses,
      witnessedSince,
      seal,
      maxChainDepth,
      maxTokenBytes,
      maxLineBytes,
      since,
      until,
      ...shown,
      onProgress: progress.show,
    }).finally(progress.clear);
  };
  if (paths.length > 0) return check(await joinParts(await Promise.all(paths.map(openFile))));

  if (heldCheckpoints.length === 0 && !heldReceipts) assertHasRecorded(home);
  const result = await withOwnEvidence(home, (source) => check([source]));
  for (const call of options.withArguments ? [] : (result.run?.calls ?? [])) call.arguments = undefined;
  return result;
}

function readCheckpoints(path: string): Promise<string> {
  return parseFile(path, 'the checkpoint file', (text) => {
    for (const checkpoint of splitCheckpoints(text)) decodeCheckpoint(checkpoint);
    return text;
  });
}
