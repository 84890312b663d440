import { join } from 'node:path';
import {
  AppendOnlyEventArchive,
  FileStorage,
  generateKey,
  type PrivateKey,
  type StorageDecision,
  type StorageQuery,
} from '@actect/jep-ledger/node';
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

interface Archives {
  folder: string;
  path: string;
  key: PrivateKey;
  events: number;
}

// A process of its own, so that its peak memory is that of the replay alone.
const NODE_REPLAY = `
const [entry, path, jwk] = process.argv.slice(1);
const { ReplayVerifier, importPublicKey } = await import(entry);
const keys = [await importPublicKey(JSON.parse(jwk))];
const start = performance.now();
const { verified, size, sealed } = await new ReplayVerifier(path, { keys }).verify();
if (!verified || sealed.size !== size) throw new Error('the archive does not verify');
const rate = size / (performance.now() - start) * 1000;
console.log(JSON.stringify({ rate, megabytes: process.resourceUsage().maxRSS * 1024 / 1e6 }));
`;

const PYTHON_REPLAY = `
import json, sys, time
from jep_mcp_wrapper import ReplayVerifier
start = time.perf_counter()
result = ReplayVerifier(sys.argv[1]).replay()
assert result.verified
print(json.dumps({"rate": len(result.events) / (time.perf_counter() - start)}))
`;

async function replayRows({ folder, path, key, events }: Archives, rounds: number): Promise<Row[]> {
  const python = findPython();
  // Python keeps every event in memory, so it gets an archive a tenth as long.
  const short = join(folder, 'short.jsonl');
  await fillArchive(short, events / 10);
  const args = [import.meta.resolve('@actect/jep-ledger/node'), path, JSON.stringify(key.publicKey.jwk)];
  type Sample = { rate: number; megabytes?: number };
  const samples = await interleave<'ours' | 'python', Sample>(
    {
      ours: () => measureIn<Sample>(process.execPath, ['--input-type=module', '-e', NODE_REPLAY, ...args]),
      python: async () =>
        python ? measureIn<Sample>(python, ['-c', PYTHON_REPLAY, short]) : { rate: Number.NaN },
    },
    rounds,
  );
  const work = `Replay ${events.toLocaleString('en')} sealed events`;
  const rates = samples.ours.map(({ rate }) => rate);
  const memory = summarize(samples.ours.map(({ megabytes }) => megabytes ?? Number.NaN));
  const figure = ratio(
    rates,
    samples.python.map(({ rate }) => rate),
  );
  return [
    { work, measure: 'rate', figure: summarize(rates), unit: 'events/s' },
    { work, measure: 'peak memory', figure: memory, unit: 'MB', target: { atMost: 300 } },
    ...(python
      ? [{ work, measure: 'rate ÷ jep-mcp-wrapper', figure, unit: '×', target: { atLeast: 3 } }]
      : []),
  ];
}

class CountingStorage extends FileStorage {
  bytesRead = 0;

  override transact(query: StorageQuery, decide: StorageDecision): Promise<void> {
    return super.transact(query, (view) => {
      this.bytesRead += view.bytes.length;
      return decide(view);
    });
  }
}

async function writerRows({ folder, path, key, events }: Archives, rounds: number): Promise<Row[]> {
  const storage = new CountingStorage(path);
  const openedIn = await timeEach(1, async () =>
    (await AppendOnlyEventArchive.open(storage, { key })).close(),
  );

  let emptyArchives = 0;
  const timeAppends = async (file: string) => {
    const archive = await AppendOnlyEventArchive.open(file, { key });
    const time = await timeEach(6400, () => archive.appendNew(EVENT), CALLERS);
    await archive.close();
    return time;
  };
  const times = await interleave(
    {
      full: () => timeAppends(path),
      empty: () => timeAppends(join(folder, `empty-${emptyArchives++}.jsonl`)),
    },
    rounds,
  );
  const size = events.toLocaleString('en');
  const work = `Open and close ${size} sealed events`;
  return [
    { work, measure: 'time', figure: summarize([openedIn / 1000]), unit: 'ms' },
    {
      work,
      measure: 'archive read',
      figure: summarize([storage.bytesRead]),
      unit: 'bytes',
      target: { atMost: 10_000 },
    },
    {
      work: `Append at ${size} events`,
      measure: 'time ÷ on an empty archive',
      figure: ratio(times.full, times.empty),
      unit: '×',
      target: { atMost: 1.2 },
    },
  ];
}

export const suite: Suite = {
  run: ({ quick }) =>
    inTemporaryFolder(async (folder) => {
      const key = await generateKey('EdDSA');
      const archives = { folder, path: join(folder, 'large.jsonl'), key, events: quick ? 60_000 : 1_000_000 };
      await fillArchive(archives.path, archives.events, { key });
      return [
        ...(await replayRows(archives, quick ? 1 : 3)),
        ...(await writerRows(archives, quick ? 5 : 21)),
      ];
    }),
};
