// A log that is cut into segments gets the verdicts that it would get whole, and each segment verifies by itself.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { signDirective } from '@actect/guard';
import { eventsOfEntry, SegmentState } from '@actect/guard/internal';
import { eventLeafHash, Prover, rootOf, segmentStartIn, tailOf } from '@actect/jep-ledger/internal';
import { AppendOnlyEventArchive, JEPEvent, signCheckpoint } from '@actect/jep-ledger/node';
import { MemoryStore } from '@actect/mcp-bind';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Segmenter } from '../../guard/dist/projection/segmenter.js';
import { exportBundle, formatAudit, storageSource } from '../src/index.js';
import { audit, codesOf, createWorld, errorsOf, keys, sourceOf, trustWith } from './world.js';

const trusted = await trustWith({}, [], { operators: ['user'] });
const LONG = { lifetime: 86_400 };

async function openLog() {
  const folder = mkdtempSync(join(tmpdir(), 'actect-segments-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const world = createWorld();
  const ledger = await AppendOnlyEventArchive.open(join(folder, 'ledger.jsonl'), {
    key: keys.log,
    origin: 'log',
  });
  onTestFinished(() => ledger.close());
  const segmenter = new Segmenter(ledger, world.clock, {});
  const source = storageSource('ledger', ledger.storage);
  /** The log as if all before its segment `first` had been archived. */
  async function from(first) {
    const segments = await ledger.storage.readSegments();
    const text = segments.slice(first).map(({ name }) => readFileSync(name, 'utf8'));
    return sourceOf(text.join(''), await ledger.storage.readCheckpoints());
  }
  return {
    ...world,
    ledger,
    source,
    from,
    /** By default with a store of its own, which has forgotten all that the ledger holds. */
    guard: (options = {}) => world.server({ log: { ledger }, trust: trusted, ...options }),
    cut: () => segmenter.close(),
    /** Late enough that an audit settles the calls so far. */
    async cutLater() {
      world.time.now += 1000;
      await segmenter.close();
    },
    async check(evidence = source, options = {}) {
      await ledger.checkpoint();
      return audit(typeof evidence === 'number' ? await from(evidence) : evidence, options, trusted);
    },
  };
}

function deferred() {
  let resolve = () => {};
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

/** Approvals, rounds, marks and a running call all straddle some cut. */
async function cutEverywhere(log, cut) {
  const server = await log.guard();
  const mandate = await log.grant(
    ['mcp.send', 'mcp.ask', 'mcp.echo', { action: 'mcp.once', constraints: { max_calls: 1 } }],
    { ...LONG, oversight: { requires_approval_for: ['mcp.send'] } },
  );
  const agent = log.agent(mandate);
  const held = deferred();
  const started = deferred();
  const slow = {
    ...server,
    handle: server.guard.wrap(async (_request, { parsedBody }) => {
      started.resolve();
      await held.promise;
      return Response.json({ jsonrpc: '2.0', id: parsedBody.id, result: { content: [] } });
    }),
  };
  let running = Promise.resolve('');
  const steps = [
    () => agent.call(server, 'once'),
    () => agent.call(server, 'send', { to: 'bob' }),
    () => server.answer(),
    () => agent.call(server, 'send', { to: 'bob' }),
    () => agent.call(server, 'ask', { n: 1 }),
    () => agent.call(server, 'ask', { n: 1 }, { requestState: 'state' }),
    () => {
      running = log.agent(mandate).call(slow, 'echo');
      return started.promise;
    },
    () => agent.call(server, 'once'),
    () => {
      held.resolve();
      return running;
    },
    () => server.revoke(mandate),
    () => agent.call(server, 'echo'),
  ];
  for (const step of steps) {
    await step();
    await cut();
  }
  return { mandate, segments: steps.length + 1 };
}

test('an honest log verifies whole, and from each of its segments', async () => {
  const log = await openLog();
  const { segments } = await cutEverywhere(log, log.cut);
  expect(await log.ledger.storage.readSegments()).toHaveLength(segments);
  const whole = await log.check();
  expect(whole).toMatchObject({
    status: 'verified',
    findings: [],
    counts: { allowed: 5, refused: 2, pending: 1 },
  });
  expect(codesOf(whole.restsOn)).not.toContain('EARLIER_SEGMENTS');

  for (let first = 1; first < segments; first++) {
    const part = await log.check(first, { heldReceipts: log.receipts });
    expect(part, `from segment ${first}`).toMatchObject({ status: 'verified', findings: [] });
    expect(part.sources[0].range.end).toBe(whole.sources[0].events);
    expect(codesOf(part.restsOn)).toContain('EARLIER_SEGMENTS');
  }
});

test('forgetting the settled calls changes nothing in the verdict of an honest log', async () => {
  const log = await openLog();
  let cuts = 0;
  // A call that runs must be answered before its ECT is too old for a receipt.
  await cutEverywhere(log, () => ([6, 7].includes(cuts++) ? log.cut() : log.cutLater()));
  const { run, ...remembered } = await log.check(log.source, { run: true });
  expect(run.calls).toHaveLength(8);
  expect(await log.check()).toEqual(remembered);
  expect(remembered.status).toBe('verified');
});

test('a settled call is remembered while the one that follows it still runs', async () => {
  const log = await openLog();
  const server = await log.guard();
  const agent = log.agent(await log.grant(['mcp.echo'], LONG));
  const started = deferred();
  await agent.call(server, 'echo');
  void agent.call({ ...server, handle: server.guard.wrap(() => new Promise(started.resolve)) }, 'echo');
  await started.promise;
  await log.cutLater();
  await agent.call(server, 'echo');
  expect(codesOf((await log.check()).unchecked)).not.toContain('PREDECESSORS');
});

describe('a guard that forgets at a cut is found out, with the earlier segments and without', () => {
  const limited = (constraints) => [{ action: 'mcp.echo', constraints }];
  const callOnce = (log, server, mandate) => log.agent(mandate).call(server, 'echo', { amount: 3 });
  const pause = async (log, { overseer }) =>
    overseer.submitDirective(
      await signDirective({ directive: 'pause' }, keys.user, {
        iss: 'user',
        audience: 'server',
        now: log.clock(),
      }),
    );
  test.each([
    ['a budget', limited({ max_calls: 1 }), callOnce, 'AUDIT_OVER_BUDGET'],
    ['a total', limited({ total: { argument: 'amount', max: 5 } }), callOnce, 'AUDIT_OVER_BUDGET'],
    ['a mark', limited({ marks: ['seen'], refuse_after: ['seen'] }), callOnce, 'AUDIT_RAN_MARKED'],
    ['a pause', ['mcp.echo'], pause, 'AUDIT_RAN_PAUSED'],
    ['a revocation', ['mcp.echo'], (_log, server, mandate) => server.revoke(mandate), 'AUDIT_RAN_REVOKED'],
  ])('%s', async (_name, cap, forbid, code) => {
    const log = await openLog();
    const mandate = await log.grant(cap, LONG);
    await forbid(log, await log.guard(), mandate);
    await log.cutLater();
    await callOnce(log, await log.guard(), await log.grant(['mcp.echo'], { sub: 'helper' }));
    await log.cutLater();
    await callOnce(log, await log.guard(), mandate);
    for (const evidence of [log.source, 2])
      expect(codesOf(errorsOf(await log.check(evidence)))).toContain(code);
  });

  test('a used ECT', async () => {
    const log = await openLog();
    const [first, second] = [await log.guard(), await log.guard({ store: new MemoryStore() })];
    const twice = async (request) => {
      await first.handle(request.clone());
      await log.cut();
      return second.handle(request);
    };
    await callOnce(log, { ...first, handle: twice }, await log.grant(['mcp.echo']));
    for (const evidence of [log.source, 1])
      expect(codesOf(errorsOf(await log.check(evidence)))).toEqual(['AUDIT_ECT_REPLAYED']);
  });

  test('a rate, which takes the earlier segments', async () => {
    const log = await openLog();
    const mandate = await log.grant(limited({ rate: { calls: 1, seconds: 3600 } }), LONG);
    await callOnce(log, await log.guard(), mandate);
    await log.cutLater();
    await callOnce(log, await log.guard(), mandate);
    expect(errorsOf(await log.check())).toMatchObject([{ code: 'AUDIT_OVER_BUDGET' }]);
  });
});

test('a call that was admitted before a revocation, and written after the next opening, is no error', async () => {
  const log = await openLog();
  const mandate = await log.grant(['mcp.echo']);
  const overseeing = await log.guard();
  const slow = {
    origin: 'log',
    async appendGroup(events) {
      if (events[0].metadata?.actect.kind === 'decision') await overseeing.revoke(mandate).then(log.cut);
      return log.ledger.appendGroup(events);
    },
  };
  await log.agent(mandate).call(await log.guard({ log: { ledger: slow }, store: overseeing.store }), 'echo');
  for (const evidence of [log.source, 1])
    expect(await log.check(evidence)).toMatchObject({
      status: 'verified',
      findings: [{ code: 'AUDIT_IN_FLIGHT' }],
    });
});

test('an opening that leaves out a revocation passes alone, and fails with the segment before it', async () => {
  const log = await openLog();
  const mandate = await log.grant(['mcp.echo']);
  await (await log.guard()).revoke(mandate);
  const honest = SegmentState.prototype.opening;
  vi.spyOn(SegmentState.prototype, 'opening').mockImplementationOnce(function (now) {
    return honest.call(this, now).map((entry) => (entry.mandates ? { kind: 'state' } : entry));
  });
  await log.cut();
  expect(formatAudit(await log.check())).toMatch(/ledger\.jsonl, line 9: .*AUDIT_OPENING_MISMATCH/);
  expect((await log.check(1)).status).toBe('verified');
});

test('a segment that no checkpoint reaches into is not sealed by those before it', async () => {
  const log = await openLog();
  await (await log.guard()).revoke(await log.grant(['mcp.echo']));
  const { note } = await log.ledger.checkpoint();
  await tailOf(log.ledger).openSegment(() =>
    eventsOfEntry('actect', { kind: 'segment', entries: 0, first: '' }, 0),
  );
  const alone = { ...(await log.from(1)), readCheckpoints: () => note };
  expect(codesOf(errorsOf(await log.check(alone)))).toEqual(['AUDIT_UNSEALED']);
});

test('a checkpoint from before the part that is read is listed as not checked', async () => {
  const log = await openLog();
  const empty = await log.ledger.checkpoint();
  await (await log.guard()).revoke(await log.grant(['mcp.echo']));
  await log.cut();
  const result = await log.check(1, { heldCheckpoints: [empty.note] });
  expect(result).toMatchObject({ status: 'verified', sources: [{ complete: { status: 'unknown' } }] });
  expect(codesOf(result.unchecked)).toContain('HELD_CHECKPOINTS');
});

test("a mandate's bundle verifies whichever segments it is taken from", async () => {
  const log = await openLog();
  const { mandate, segments } = await cutEverywhere(log, log.cut);
  for (let first = 0; first < segments; first++) {
    const { lines } = await exportBundle(await log.from(first), { mandate: mandate.claims });
    expect(errorsOf(await log.check(sourceOf(lines.join('')))), `from segment ${first}`).toEqual([]);
  }
});

describe('a period', () => {
  async function openDays({ isCut = true } = {}) {
    const log = await openLog();
    const times = [log.clock()];
    await cutEverywhere(log, async () => {
      if (isCut && times.length % 3 === 0) await log.cut();
      times.push(++log.time.now);
    });
    await log.ledger.checkpoint();
    const bundleOf = async (period) => (await exportBundle(log.source, period)).lines;
    return { ...log, times: times.slice(0, -1), bundleOf };
  }

  test.each([true, false])(
    'verifies wherever it begins, in the ledger and as a bundle (segments: %s)',
    async (isCut) => {
      const log = await openDays({ isCut });
      for (const since of log.times) {
        const period = { since, until: since + 1 };
        const held = { heldReceipts: log.receipts };
        const inLedger = await log.check(log.source, { ...period, ...held });
        const inBundle = await log.check(sourceOf((await log.bundleOf(period)).join('')), held);
        for (const result of [inLedger, inBundle]) {
          expect([result.status, errorsOf(result)], `since ${since}`).toEqual(['verified', []]);
          expect(result.sources[0].period).toEqual({ since, until: Math.min(since + 1, log.times.at(-1)) });
          expect(result.counts.calls).toBeLessThan(4);
          expect(codesOf(result.unchecked)).toContain('PERIOD');
        }
        expect([inBundle.sources[0].range, inBundle.counts]).toEqual([
          inLedger.sources[0].range,
          inLedger.counts,
        ]);
      }
    },
  );

  test("'s bundle fails if any event of its range is left out or replaced, even with the count put right", async () => {
    const log = await openDays();
    const [first, ...lines] = await log.bundleOf({ since: log.times[3], until: log.times[4] });
    const header = JSON.parse(first);
    const check = async (changed) =>
      codesOf(
        errorsOf(
          await log.check(
            sourceOf(`${JSON.stringify({ ...header, events: changed.length })}\n${changed.join('')}`),
          ),
        ),
      );
    let tried = 0;
    for (const [index, line] of lines.entries()) {
      const item = JSON.parse(line);
      const event = JEPEvent.fromLine(item.event);
      if (event.sequence < header.range.start || event.sequence >= header.range.end) continue;
      tried++;
      expect(await check(lines.toSpliced(index, 1))).toContain('AUDIT_BUNDLE_GAP');
      const forged = JEPEvent.toLine(JEPEvent.withHash({ ...event, authority_scope: { forged: true } }));
      for (const proof of [item.proof, undefined])
        expect(
          String(await check(lines.with(index, `${JSON.stringify({ event: forged, proof })}\n`))),
        ).toMatch(/LEDGER_PREV_HASH_MISMATCH|LEDGER_ROOT_MISMATCH|AUDIT_BUNDLE_MALFORMED/);
    }
    expect(tried).toBe(header.range.end - header.range.start);
  });

  test("'s bundle fails if the sealed tree holds another event than the chain does", async () => {
    const log = await openDays({ isCut: false });
    const [header, ...items] = (await log.bundleOf({ since: 0 })).map((line) => JSON.parse(line));
    const events = items.map(({ event }) => JEPEvent.fromLine(event));
    const all = readFileSync(log.ledger.storage.path, 'utf8').trim().split('\n').map(JEPEvent.fromLine);
    async function sealedWithout(replaced) {
      const prover = new Prover(all.length);
      const paths = events.map(({ sequence }) => prover.inclusion(sequence));
      for (const { sequence, event_hash } of all)
        prover.add(eventLeafHash(sequence === replaced ? '0'.repeat(64) : event_hash));
      const { note } = await signCheckpoint({ origin: 'log', ...prover.finish() }, keys.log);
      const lines = [
        { ...header, checkpoint: note },
        ...items.map(({ event, proof }, at) => ({ event, proof: proof && paths[at]() })),
      ];
      return codesOf(
        errorsOf(await log.check(sourceOf(lines.map((line) => JSON.stringify(line)).join('\n')))),
      );
    }
    const { start, end } = header.range;
    expect(await sealedWithout(undefined)).toEqual([]);
    for (const replaced of [start + 1, start + 9, end - 2])
      expect(await sealedWithout(replaced)).toEqual(['LEDGER_ROOT_MISMATCH']);
  });

  test('fails if the ledger was cut within it, by its own checkpoints or by a receipt', async () => {
    const log = await openLog();
    const server = await log.guard();
    const agent = log.agent(await log.grant(['mcp.echo']));
    const since = log.clock();
    await agent.call(server, 'echo');
    const { note } = await log.ledger.checkpoint();
    const text = readFileSync(log.ledger.storage.path, 'utf8');
    log.time.now += 10;
    await agent.call(server, 'echo');
    await log.ledger.checkpoint();
    const check = async (checkpoints, options) =>
      codesOf(errorsOf(await log.check(sourceOf(text, checkpoints), { since, ...options })));
    expect(await check(await log.ledger.storage.readCheckpoints())).toEqual(['LEDGER_TRUNCATED']);
    expect(await check(note, { heldReceipts: log.receipts })).toEqual(['AUDIT_CALL_MISSING']);
    expect(await check(note, { heldReceipts: log.receipts, until: since + 9 })).toEqual([]);
  });

  test('names a segment that is missing from its end, even if the next was renamed to hide that', async () => {
    const log = await openDays();
    const [first, lost, next, ...rest] = await log.ledger.storage.readSegments();
    for (const [start, code] of [
      [next.start, 'AUDIT_SEGMENT_MISSING'],
      [lost.start, 'AUDIT_SEGMENT_MISPLACED'],
    ]) {
      const source = { ...log.source, readSegments: () => [first, { ...next, start }, ...rest] };
      const readCheckpoints = async () => {
        const { tip } = segmentStartIn(readFileSync(lost.name));
        return (await signCheckpoint({ origin: 'log', size: tip.size, rootHash: rootOf(tip.tree) }, keys.log))
          .note;
      };
      const result = await log.check({ ...source, readCheckpoints }, { until: log.times[4] });
      expect(codesOf(errorsOf(result))).toContain(code);
    }
  });

  test('is refused if it begins in a segment that was not given', async () => {
    const log = await openDays();
    const later = await log.from(1);
    const refusal = { code: 'AUDIT_PERIOD_PARTIAL' };
    await expect(log.check(later, { since: log.times[2] })).rejects.toMatchObject(refusal);
    await expect(exportBundle(later, { since: log.times[2] })).rejects.toMatchObject(refusal);
    expect((await log.check(later, { since: log.times[3] })).status).toBe('verified');
  });

  test('holds the calls after an opening that overstates its length', async () => {
    const log = await openLog();
    const [server, mandate] = [await log.guard(), await log.grant(['mcp.echo'])];
    await log.agent(mandate).call(server, 'echo');
    await log.ledger.appendGroup(
      eventsOfEntry('actect', { kind: 'segment', entries: 99, first: '' }, log.clock()),
    );
    await log.agent(mandate).call(server, 'echo');
    expect((await log.check(log.source, { since: log.clock() })).counts.allowed).toBe(2);
  });

  test('reads only the segments that reach into it', async () => {
    const log = await openDays();
    const [first] = await log.ledger.storage.readSegments();
    writeFileSync(first.name, 'lost\n');
    expect((await log.check(log.source, { since: log.times[6] })).status).toBe('verified');
    expect((await log.check(log.source, { since: log.times[0] })).status).toBe('failed');
    await expect(log.bundleOf({ since: log.times[0] })).rejects.toMatchObject({
      code: 'AUDIT_EXPORT_DAMAGED',
    });
  });

  test.each([true, false])('is held to a revocation from before it (segments: %s)', async (isCut) => {
    const log = await openLog();
    const mandate = await log.grant(['mcp.echo'], LONG);
    await (await log.guard()).revoke(mandate);
    if (isCut) await log.cut();
    log.time.now += 1000;
    await log.agent(mandate).call(await log.guard(), 'echo');
    const period = { since: log.clock() };
    expect(codesOf(errorsOf(await log.check(log.source, period)))).toEqual(['AUDIT_RAN_REVOKED']);
    const { lines } = await exportBundle(log.source, period);
    expect(codesOf(errorsOf(await log.check(sourceOf(lines.join('')))))).toEqual(['AUDIT_RAN_REVOKED']);
  });

  test('is refused if it is empty, backwards, of a bundle, or given with a mandate', async () => {
    const log = await openDays();
    const bundle = sourceOf((await log.bundleOf({})).join(''));
    await expect(log.check(log.source, { until: 5 })).rejects.toMatchObject({ code: 'AUDIT_PERIOD_EMPTY' });
    await expect(log.bundleOf({ since: 6, until: 5 })).rejects.toMatchObject({ code: 'AUDIT_OPTIONS' });
    await expect(log.check(bundle, { since: 5 })).rejects.toMatchObject({ code: 'AUDIT_OPTIONS' });
    await expect(log.bundleOf({ since: 5, mandate: { iss: 'user', jti: '1' } })).rejects.toMatchObject({
      code: 'AUDIT_OPTIONS',
    });
  });
});
