import { existsSync } from 'node:fs';
import { type Bundle, exportBundle } from '@actect/audit';
import { joinParts } from '@actect/audit/internal';
import { ActectError } from '@actect/core';
import {
  assertNotEvidence,
  openFile,
  type SizedSource,
  withHomeLedger,
  withRequests,
} from '@actect/home/internal/audit/sources';
import { usageError } from '@actect/home/internal/errors';
import { replaceFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { exportByIndex } from '@actect/home/internal/log/index/bundle';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { openLedgerToAppend } from '@actect/home/internal/storage';
import { askWitnesses } from '@actect/home/internal/witnesses/rounds';
import type { LedgerStorage } from '@actect/jep-ledger';
import { note, print, printJson } from '../output.js';

interface ExportOptions {
  readonly mandate?: string;
  readonly since?: number;
  readonly until?: number;
  readonly withArguments?: boolean;
  readonly maxLineBytes?: number;
  readonly out: string;
  readonly json?: boolean;
}

export async function exportEvidence(home: Home, options: ExportOptions, paths: string[]): Promise<void> {
  const { out, withArguments, maxLineBytes, since, until } = options;
  assertNotEvidence(home, out, [...paths, options.mandate]);
  const mandate =
    options.mandate === undefined ? undefined : (await readMandateFile(options.mandate))[0].claims;
  const choice = { mandate, since, until, withArguments, maxLineBytes };
  async function takeFrom(ledger: SizedSource, storage?: LedgerStorage) {
    const { start = 0 } = (await ledger.readSegments?.())?.find(({ read }) => read) ?? {};
    if (start > 0 && since === undefined)
      note(
        `the events before number ${start} are in earlier segments, and are left out; to have them too, give their folder and then the ledger`,
      );
    const take = async (source: SizedSource) =>
      (storage && mandate && (await exportByIndex(home, storage, source, { ...choice, mandate }))) ??
      exportBundle(source, choice);
    return withArguments ? withRequests(home, ledger, take) : take(ledger);
  }

  if (paths.length === 0) await sealTail(home);
  const bundle = await (paths.length === 0 ? withHomeLedger(home, takeFrom) : openLog(paths).then(takeFrom));
  // A large bundle would not fit in one string.
  replaceFile(out, Buffer.concat(bundle.lines.map((line) => Buffer.from(line))));
  describe(bundle, options);
}

async function openLog(paths: readonly string[]): Promise<SizedSource> {
  const [log, other] = await joinParts(await Promise.all(paths.map(openFile)));
  if (log && !other) return log;
  throw usageError('a bundle is of one log; give one ledger, and any folders of its own archived segments');
}

/**
 * A proof needs a checkpoint, and a running guard signs one only now and then. Opening the ledger seals it. Where
 * that fails, as in a read-only home, what is sealed already can still be exported, if the ledger is sound.
 */
async function sealTail(home: Home): Promise<void> {
  if (!home.postgres && !existsSync(home.ledgerPath)) return;
  try {
    await (await openLedgerToAppend(home)).close();
    await askWitnesses(home);
  } catch (error) {
    if (!(error instanceof ActectError)) throw error;
    note(`the ledger could not be sealed first: ${error.message} (${error.code})`);
  }
}

function describe(
  { events, calls, requests, unsealed }: Bundle,
  { out, withArguments, json }: ExportOptions,
): void {
  if (unsealed > 0) note(`left out ${unsealed} of the latest events, which no checkpoint covers yet`);
  if (withArguments && requests < calls) {
    note(
      `${calls - requests} of ${calls} calls have no arguments: a guard keeps those of a call with a body, only under --keep-requests, until they expire or are erased`,
    );
  }
  if (out === STANDARD_STREAM) return;
  if (json) printJson({ out, events, calls, requests, unsealed });
  else
    print(
      `Wrote ${out}: ${calls} ${calls === 1 ? 'call' : 'calls'}, ${requests === 0 ? 'without' : `${requests} with`} arguments.`,
    );
}
