import { readdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newId } from '../src/id.js';
import { MemoryStorage, ReplayVerifier, replayArchive } from '../src/node/index.js';
import { IdTable } from '../src/replay/id-table.js';
import { call, collect, key, keys, located, open, rechain, tempPath, toText } from './helpers.js';
import { run } from './processes.js';

const storage = new MemoryStorage();
const events = rechain([...call({ text: 'é😀\u2028' }), ...call({}, 'web.fetch')]);
const lines = events.map((event) => toText([event]));
const replay = (text, options?) => replayArchive([Buffer.from(text)], options);

async function sealed() {
  const archive = await open(new MemoryStorage(Buffer.from(toText(events))), { key });
  return (await archive.checkpoint()).note;
}

test.each([
  ['an edit', lines.with(3, lines[3].replace('agent', 'admin')), [['LEDGER_HASH_MISMATCH', 4]]],
  ['a dropped line', lines.toSpliced(1, 1), [['LEDGER_SEQUENCE_MISMATCH', 2]]],
  ['a repeated line', lines.toSpliced(1, 0, lines[0]), [['LEDGER_SEQUENCE_MISMATCH', 2]]],
  ['junk after blank lines', ['\r\n\n', lines[0], '\r', 'junk\n'], [['LEDGER_INVALID_RECORD', 5]]],
  [
    'a nested decoy',
    lines.with(2, lines[2].replace('{"text"', '{"text": 1, "text"')),
    [['LEDGER_UNHASHED_CONTENT', 3]],
  ],
  ['a long line', [lines[0], 'x'.repeat(2 ** 20 + 1)], [['LEDGER_LINE_TOO_LONG', 2]]],
  [
    'a call ended twice',
    [toText(rechain([...events, { ...events[2], event_id: 'x' }]))],
    [['LEDGER_INVALID_TRANSITION', 7]],
  ],
])('locates %s', async (_, changed, findings) => {
  const report = await replay(changed.join(''));
  expect(report).toMatchObject({ verified: false, intact: false });
  expect(located(report)).toEqual(findings);
});

test('locates bytes that are not UTF-8', async () => {
  const report = await replayArchive([Buffer.from(lines[0]), Uint8Array.of(0xff, 10)]);
  expect(report.findings).toMatchObject([{ line: 2, message: expect.stringContaining('UTF-8') }]);
});

test('a crash is not tampering', async () => {
  const report = await replay(lines.slice(0, 5).join('') + lines[5].slice(0, 50));
  expect(report).toMatchObject({ verified: true, intact: true, size: 5, openCalls: 1 });
  expect(located(report)).toEqual([
    ['LEDGER_OUTCOME_UNKNOWN', 5],
    ['LEDGER_TORN_TAIL', 6],
  ]);
});

test('keeps intact, sealed and complete apart', async () => {
  const note = await sealed();
  const whole = lines.join('');
  const cut = lines.slice(0, 3).join('');
  const unknown = { status: 'unknown' };
  expect(await replay(cut, { keys })).toMatchObject({ verified: true, sealed: undefined, complete: unknown });
  expect(await replay(whole, { keys, checkpoints: note })).toMatchObject({
    sealed: { size: 6 },
    complete: unknown,
  });
  expect((await replay(whole, { keys, heldCheckpoints: [note] })).complete).toEqual({
    status: 'complete',
    size: 6,
  });
  const report = await replay(cut, { keys, heldCheckpoints: [note] });
  expect(report).toMatchObject({ verified: false, intact: true, complete: { status: 'contradicted' } });
  expect(located(report)).toEqual([['LEDGER_TRUNCATED', 4]]);
});

test('a held checkpoint may be saved carelessly, but not left unchecked', async () => {
  const note = await sealed();
  const judge = (text, options = { keys }) => replay(lines.join(''), { ...options, heldCheckpoints: [text] });
  for (const text of [
    `\ufeff${note}`,
    note.replaceAll('\n', '\r\n'),
    `\n  ${note}\n\n${note}`,
    note.trim(),
  ]) {
    expect(await judge(text)).toMatchObject({ findings: [], complete: { size: 6 } });
  }
  expect(located(await judge(' \n'))).toEqual([['LEDGER_NOTE_MALFORMED', undefined]]);
  expect(await judge(note, {})).toMatchObject({ verified: false, complete: { status: 'unknown' } });
  expect(located(await judge(note, { keys, origin: 'other' }))).toEqual([
    ['LEDGER_ORIGIN_MISMATCH', undefined],
  ]);
});

test('gives the same events and lines wherever the chunks are cut, even from a reused buffer', async () => {
  const bytes = Buffer.from(lines.join('').replaceAll('\n', '\r\n\n'));
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 700 }), async (size) => {
      function* chunks() {
        const buffer = Buffer.alloc(size);
        for (let start = 0; start < bytes.length; start += size)
          yield buffer.subarray(0, bytes.copy(buffer, 0, start));
      }
      const seen = [];
      await replayArchive(chunks(), { onEvent: (event, line) => void seen.push([event, line]) });
      expect(seen).toEqual(events.map((event, index) => [event, 2 * index + 1]));
    }),
    { examples: [[1]], numRuns: 30 },
  );
});

test("waits for onEvent, and does not take its error for the archive's", async () => {
  const order = [];
  const onEvent = async ({ sequence }) => {
    order.push(sequence);
    await new Promise(setImmediate);
    order.push(sequence);
    if (sequence === 1) await (await open(storage)).checkpoint();
  };
  await expect(replay(lines.join(''), { onEvent })).rejects.toMatchObject({ code: 'LEDGER_NO_KEY' });
  expect(order).toEqual([0, 0, 1, 1]);
});

test('lists a bounded number of findings, and notices never crowd out an error', async () => {
  const requests = Array.from({ length: 5 }, () => call()[0]);
  const report = await replay(toText(rechain(requests)), { maxFindings: 2, heldEvents: [events[5]] });
  expect(report).toMatchObject({ verified: false, openCalls: 5 });
  expect(report.findings.map(({ severity }) => severity)).toEqual(['notice', 'notice', 'error']);
});

test('reads an archive that is being written and sealed', async () => {
  const archive = await open(tempPath(), { key, checkpointEvery: 3 });
  let writing = true;
  const writer = (async () => {
    while (writing) await archive.appendGroup(call());
  })();
  for (let round = 0; round < 20; round++) {
    expect((await new ReplayVerifier(archive.path, { keys }).replay()).errors).toEqual([]);
  }
  writing = false;
  await writer;
});

test('a missing file is an empty archive only as Python has it, and verifying it creates nothing', async () => {
  const path = tempPath();
  await expect(new ReplayVerifier(path).verify()).rejects.toMatchObject({ code: 'LEDGER_MISSING' });
  expect(await new ReplayVerifier(path, { compatible: true }).replay()).toMatchObject({
    verified: true,
    events: [],
  });
  expect(readdirSync(dirname(path))).toEqual([]);
  writeFileSync(path, '');
  expect((await new ReplayVerifier(path).verify()).verified).toBe(true);
});

test.skipIf(process.platform === 'win32')('a pipe is read, not taken for an empty file', async () => {
  const path = tempPath();
  await run('mkfifo', [path]);
  const writing = run('sh', ['-c', 'echo forged > "$0"', path]);
  expect(located(await new ReplayVerifier(path).verify())).toEqual([['LEDGER_INVALID_RECORD', 1]]);
  await writing;
});

test("answers Python's questions", async () => {
  const verifier = (text) => new ReplayVerifier(new MemoryStorage(Buffer.from(text)));
  const result = await verifier(lines.join('')).replay();
  expect([...result.terminalStates.values()]).toEqual(['succeeded', 'succeeded']);
  expect([...result.lineageByCall.values()]).toEqual([['docs.search'], ['web.fetch']]);
  expect(await verifier(lines.join('')).verifyToolLineage(['docs.search'])).toBe(false);
  expect(await verifier(lines.slice(0, 3).join('')).verifyToolLineage(['docs.search'])).toBe(true);
  expect(await verifier(lines[1]).verifyToolLineage()).toBe(false);
  expect(await verifier(lines[1]).detectTampering()).toBe(true);
});

test('readEvents stops at a break in the chain', async () => {
  const archive = await open(new MemoryStorage());
  archive.storage.readArchive = () => [Buffer.from(lines[0] + lines[2])];
  await expect(collect(archive.readEvents())).rejects.toThrow(/^line 2: event sequence 2/);
});

test('the id table behaves as a map while it grows', () => {
  const counted = Array.from({ length: 3000 }, (_, n) => n.toString(16).padStart(32, '0'));
  const ids = [
    ...counted,
    ...Array.from({ length: 3000 }, newId),
    'other',
    '',
    'A'.repeat(32),
    'a'.repeat(32),
  ];
  const table = new IdTable();
  expect(ids.filter((id, value) => table.set(id, value) !== undefined)).toEqual([]);
  expect(ids.map((id) => table.get(id))).toEqual([...ids.keys()]);
  expect([table.set(ids[0], 7), table.get(ids[0]), table.get(newId())]).toEqual([0, 7, undefined]);
});
