import { hash, randomUUID } from 'node:crypto';
import { writeSync } from 'node:fs';
import { copyFile, type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { AppendOnlyEventArchive, generateKey, type NewEvent } from '@actect/jep-ledger/node';
import {
  inTemporaryFolder,
  interleave,
  measureIn,
  type Row,
  ratio,
  type Suite,
  summarize,
  timeEach,
} from '../harness.js';
import { CALLERS, EVENT, fillArchive, findPython } from '../ledger-parts.js';

/** The least that a durable chain can do: stringify, SHA-256, and one write and flush for each batch. */
function bareAppender(file: FileHandle): (event: NewEvent) => Promise<void> {
  let sequence = 0;
  let prevHash: string | null = null;
  let text = '';
  let flushed: Promise<void> | undefined;
  const flush = async () => {
    await nextTurn();
    writeSync(file.fd, text);
    text = '';
    flushed = undefined;
    await file.datasync();
  };
  return ({ actor, authority_scope, execution_state, tool_name }) => {
    const body = JSON.stringify({
      actor,
      authority_scope,
      call_id: randomUUID(),
      delegation_lineage: [tool_name],
      event_id: randomUUID(),
      execution_state,
      metadata: {},
      parent_event_id: null,
      prev_hash: prevHash,
      sequence: sequence++,
      tool_name,
    });
    prevHash = hash('sha256', body);
    text += `${body.slice(0, -1)},"event_hash":"${prevHash}"}\n`;
    flushed ??= flush();
    return flushed;
  };
}

const PYTHON_APPENDS = `
import sys, time
from jep_mcp_wrapper import JEPMCPWrapper, ToolExecutionState
tracer = JEPMCPWrapper(sys.argv[1]).tracer
start = time.perf_counter()
for _ in range(3):
    tracer.record(tool_name="docs.search", state=ToolExecutionState.REQUESTED)
print((time.perf_counter() - start) / 3 * 1e6)
`;

async function run(folder: string, quick: boolean): Promise<Row[]> {
  const count = quick ? 6400 : 32_000;
  const rounds = quick ? 5 : 15;
  const python = findPython();
  const thousand = join(folder, 'thousand.jsonl');
  const copy = join(folder, 'python.jsonl');
  await fillArchive(thousand, 999);

  const archive = await AppendOnlyEventArchive.open(join(folder, 'ours.jsonl'), {
    key: await generateKey('EdDSA'),
  });
  const file = await open(join(folder, 'bare.jsonl'), 'a');
  const appendBare = bareAppender(file);
  const times = await interleave(
    {
      ours: () => timeEach(count, () => archive.appendNew(EVENT), CALLERS),
      bare: () => timeEach(count, () => appendBare(EVENT), CALLERS),
      async python() {
        await copyFile(thousand, copy);
        return python ? measureIn<number>(python, ['-c', PYTHON_APPENDS, copy]) : Number.NaN;
      },
    },
    rounds,
  );
  await archive.close();
  await file.close();

  const work = `Durable, sealed appends by ${CALLERS} callers`;
  const against = (name: string, theirs: number[], atLeast: number): Row => ({
    work,
    measure: `rate ÷ ${name}`,
    figure: ratio(theirs, times.ours),
    unit: '×',
    target: { atLeast },
  });
  return [
    { work, measure: 'rate', figure: summarize(times.ours.map((time) => 1e6 / time)), unit: 'events/s' },
    against('bare loop', times.bare, 0.5),
    ...(python ? [against('jep-mcp-wrapper at 1,000 events', times.python, 1000)] : []),
  ];
}

export const suite: Suite = { run: ({ quick }) => inTemporaryFolder((folder) => run(folder, quick)) };
