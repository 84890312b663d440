// What the two ledger suites share.

import { CallEvents } from '@actect/jep-ledger/internal';
import { AppendOnlyEventArchive, type ArchiveOptions, type NewEvent } from '@actect/jep-ledger/node';
import { timeEach } from './harness.js';

export const CALLERS = 64;

const CALL = { actor: 'agent:researcher', tool_name: 'docs.search', authority_scope: { docs: 'read-only' } };

/** About 500 bytes on its line. */
export const EVENT: NewEvent = { ...CALL, execution_state: 'requested' };

/** Writes whole calls until the archive has at least this many events. */
export async function fillArchive(path: string, events: number, options?: ArchiveOptions): Promise<void> {
  const archive = await AppendOnlyEventArchive.open(path, options);
  const writeCall = () => {
    const call = new CallEvents(CALL);
    return archive.appendGroup([call.requested, call.running, call.succeeded()]);
  };
  await timeEach(Math.ceil(events / 3), writeCall, 512);
  await archive.close();
}

/** A Python that has jep-mcp-wrapper. Without one, the rows that compare with it are left out. */
export function findPython(): string | undefined {
  const python = process.env.ACTECT_TEST_PYTHON;
  if (!python) console.error('Set ACTECT_TEST_PYTHON to compare the ledger with jep-mcp-wrapper.');
  return python;
}
