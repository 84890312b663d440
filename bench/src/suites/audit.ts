import { join } from 'node:path';
import { issueMandate } from '@actect/act';
import { importTrust } from '@actect/audit';
import { generateKey, Keyring } from '@actect/core';
import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import { CallSigner, Guard, MemoryStore } from '@actect/mcp-bind';
import { fetchThrough, makeCalls } from '../guarded-calls.js';
import {
  exactly,
  inTemporaryFolder,
  interleave,
  measureIn,
  PEAK_MEGABYTES,
  type Row,
  ratio,
  type Suite,
  summarize,
} from '../harness.js';

interface Sample {
  /** Microseconds for each call. */
  time: number;
  /** The same on all threads together. */
  processorTime?: number;
  megabytes?: number;
}

// Each runs in a process of its own, so that its peak memory is its own.
const AUDIT = `
${PEAK_MEGABYTES}
const [path, trustText, calls, entry, nodeEntry] = process.argv.slice(1);
const { importTrust, verifyEvidence } = await import(entry);
const { fileSource } = await import(nodeEntry);
const [start, usage] = [performance.now(), process.cpuUsage()];
const { status, counts } = await verifyEvidence([await fileSource(path)], await importTrust(trustText));
if (status !== 'verified' || counts.allowed !== Number(calls)) throw new Error('the ledger does not verify');
const time = (performance.now() - start) * 1000 / calls;
const { user, system } = process.cpuUsage(usage);
const processorTime = (user + system) / calls;
console.log(JSON.stringify({ time, processorTime, megabytes: peakMegabytes() }));
`;

// The clock runs only over the cryptography, on input that is read and decoded beforehand: one signature
// for each call, and for each event the hash of its line, a leaf's and an inner node's.
const BARE = `
import { createPublicKey, hash, verify } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
const [path, trustText, calls] = process.argv.slice(1);
const jwk = JSON.parse(trustText).keys.find(({ owner }) => owner === 'agent');
const key = { key: createPublicKey({ key: jwk, format: 'jwk' }), dsaEncoding: 'ieee-p1363' };
const node = Buffer.alloc(65);
let [elapsed, verified, batch] = [0, 0, []];
function work() {
  const start = performance.now();
  for (const { bytes, message, signature } of batch) {
    hash('sha256', hash('sha256', bytes, 'buffer'), 'buffer');
    hash('sha256', node, 'buffer');
    if (message && verify('sha256', message, key, signature)) verified++;
  }
  elapsed += performance.now() - start;
  batch = [];
}
for await (const line of createInterface({ input: createReadStream(path) })) {
  const [, message, signature] = /"ect": "([^"]+)[.]([^".]+)"/.exec(line) ?? [];
  const signed = message && { message: Buffer.from(message), signature: Buffer.from(signature, 'base64url') };
  if (batch.push({ bytes: Buffer.from(line), ...signed }) === 1000) work();
}
work();
if (verified !== Number(calls)) throw new Error('a signature does not verify');
console.log(JSON.stringify({ time: elapsed * 1000 / calls }));
`;

async function createParties() {
  const [user, agent, server, log] = await Promise.all([
    generateKey(),
    generateKey(),
    generateKey(),
    generateKey('EdDSA'),
  ]);
  const owned = Object.entries({ user, agent, server, log }).map(([owner, key]) => ({
    owner,
    key: key.publicKey,
  }));
  const trustText = JSON.stringify({ ...new Keyring(owned).toJSON(), issuers: ['user'], logs: ['log'] });
  return { user, agent, server, log, trustText };
}

/** Real signed calls through a real guard, under a mandate with a constraint, a budget and a rate. */
async function writeLedger(
  path: string,
  calls: number,
  parties: Awaited<ReturnType<typeof createParties>>,
  sharesSigner: boolean,
) {
  const trust = await importTrust(parties.trustText);
  const ledger = await AppendOnlyEventArchive.open(path, { key: parties.log, origin: 'log' });
  const guard = new Guard({
    audience: 'server',
    signer: parties.server,
    trust,
    store: new MemoryStore(),
    ledger,
  });
  const cap = [{ action: 'mcp.read', constraints: { args: { path: { subpath: '/docs' } } } }];
  const limits = { max_calls: calls, rate: { calls, seconds: 60 } };
  const input = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'benchmark' }, cap, limits };
  const { token } = await issueMandate({ ...input, lifetime: 86_400 }, parties.user);
  const newSigner = () =>
    new CallSigner({ mandate: token, signer: parties.agent, keys: 'unchecked', fetch: fetchThrough(guard) });
  const shared = newSigner();
  await makeCalls(sharesSigner ? () => shared : newSigner, calls);
  await guard.close();
  await ledger.close();
}

async function measure(folder: string, calls: number, rounds: number): Promise<Row[]> {
  const parties = await createParties();
  const ledgerOf = async (count: number, sharesSigner = false) => {
    const path = join(folder, `${count}-${sharesSigner}.jsonl`);
    await writeLedger(path, count, parties, sharesSigner);
    const args = [
      path,
      parties.trustText,
      String(count),
      import.meta.resolve('@actect/audit'),
      import.meta.resolve('@actect/audit/node'),
    ];
    return (program: string) => () =>
      measureIn<Sample>(process.execPath, ['--input-type=module', '-e', program, ...args]);
  };
  const [whole, quarter] = [await ledgerOf(calls), await ledgerOf(calls / 4)];
  const samples = await interleave(
    { audit: whole(AUDIT), bare: whole(BARE), quarter: quarter(AUDIT) },
    rounds,
  );
  const sideBySide = await (await ledgerOf(calls, true))(AUDIT)();
  const times = (name: keyof typeof samples) => samples[name].map(({ time }) => time);

  const work = `Audit ${calls.toLocaleString('en')} guarded calls`;
  const memory = summarize(samples.audit.map(({ megabytes }) => megabytes ?? Number.NaN));
  // A short run is mostly the compiler warming up, so it is held to no target for time.
  const atMost = (limit: number) => (rounds > 1 ? { atMost: limit } : undefined);
  return [
    { work, measure: 'time for each call', figure: summarize(times('audit')), unit: 'µs' },
    // Signatures are checked on other threads, so this is what one core would need.
    {
      work,
      measure: 'processor time ÷ bare signatures and hashes',
      figure: ratio(
        samples.audit.map(({ processorTime }) => processorTime ?? Number.NaN),
        times('bare'),
      ),
      unit: '×',
    },
    { work, measure: 'peak memory', figure: memory, unit: 'MB', target: { atMost: 400 } },
    {
      work,
      measure: 'peak memory if the callers share one signer',
      figure: exactly(sideBySide.megabytes ?? Number.NaN),
      unit: 'MB',
    },
    {
      work,
      measure: 'time ÷ bare signatures and hashes',
      figure: ratio(times('audit'), times('bare')),
      unit: '×',
      target: atMost(2),
    },
    {
      work,
      measure: 'time for each call ÷ in a quarter as many',
      figure: ratio(times('audit'), times('quarter')),
      unit: '×',
      target: atMost(1.2),
    },
  ];
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => measure(folder, quick ? 2000 : 100_000, quick ? 1 : 3)),
};
