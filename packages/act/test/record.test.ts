import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  appendRecord,
  createRecord,
  decodeRecord,
  digest,
  listRecords,
  MemoryRecordLedger,
  RecordGraph,
  verifyRecord,
  verifyRecordGraph,
} from '../src/index.js';
import { agent, holds, issue, keys, NOW, trust } from './helpers.js';

const mandate = await issue({ extensions: { ticket: 7 } });
const execute = (execution = {}, source = mandate) =>
  createRecord(source, { exec_act: 'read', ...execution }, agent, { now: NOW });
const refusal = (code) => expect.objectContaining({ code });

describe('a record', () => {
  test('is its mandate and the execution', async () => {
    const record = await execute({ input: 'test', output: new Uint8Array() });
    expect(record.claims).toStrictEqual({
      ...mandate.claims,
      exec_act: 'read',
      pred: [],
      exec_ts: NOW,
      status: 'completed',
      inp_hash: 'n4bQgYhMfWWaL-qgxVrQFaO_TxsrC4Is0V1sFbDwCgg',
      out_hash: digest(''),
    });
    expect(decodeRecord(record.token)).toEqual(record);
    const verified = await verifyRecord(record.token, keys, {
      ...trust,
      mandate: mandate.token,
      input: 'test',
    });
    expect(verified).toMatchObject({ ...record, late: false, key: { owner: 'agent' }, mandate });
  });

  test('with an error has failed', async () => {
    expect((await execute({ err: { code: 'timeout' } })).claims.status).toBe('failed');
  });

  test.each([
    [{ exec_act: 'delete' }, 'ACT_ACTION_NOT_GRANTED'],
    [{ error: { code: 'timeout' } }, 'ACT_CLAIM_INVALID'],
    [{ exec_act: undefined }, 'ACT_CLAIM_INVALID'],
    [{ status: 'completed', err: { code: 'timeout' } }, 'ACT_CLAIM_INVALID'],
    [{ pred: [mandate.claims.jti] }, 'ACT_CYCLE'],
    [{ exec_ts: NOW - 31 }, 'ACT_RECORD_EARLY'],
    [{ input: 'a', inp_hash: digest('b') }, 'ACT_INPUT_HASH'],
  ])('is not made of %j', async (execution, code) => {
    await expect(execute(execution)).rejects.toMatchObject({ code });
  });

  test('is not made of another record', async () => {
    await expect(execute({}, await execute())).rejects.toMatchObject({ code: 'ACT_PHASE' });
  });

  test('is compared with its mandate unless that is expressly skipped', async () => {
    const { token } = await execute();
    await expect(verifyRecord(token, keys, trust)).rejects.toMatchObject({ code: 'ACT_MANDATE_MISSING' });
    expect(await verifyRecord(token, keys, { ...trust, authority: 'unchecked' })).toMatchObject({
      mandate: undefined,
    });
  });

  test.each([{}, { authority: 'unchecked' }])(
    'is not excused by a mandate that reads "unchecked" (%j)',
    async (options) => {
      const refused = verifyRecord((await execute()).token, keys, {
        ...trust,
        ...options,
        mandate: 'unchecked',
      });
      await expect(refused).rejects.toMatchObject({ code: 'ACT_MALFORMED' });
    },
  );

  test('from the future is refused, even if the tolerance is text', async () => {
    const { token } = await execute({ exec_ts: NOW + 31 });
    const options = { ...trust, mandate: mandate.token, clockTolerance: '30' };
    await expect(verifyRecord(token, keys, options)).rejects.toMatchObject({ code: 'ACT_RECORD_FUTURE' });
  });
});

const node = (jti, pred = [], exec_ts = NOW) => ({ claims: { jti, pred, exec_ts } });

describe('the graph', () => {
  test.each([
    [node('a'), 'ACT_DUPLICATE'],
    [node('b', ['x']), 'ACT_PREDECESSOR_UNKNOWN'],
    [node('b', ['a', 'a']), 'ACT_PREDECESSOR_REPEATED'],
    [node('b', ['b']), 'ACT_CYCLE'],
    [node('b', ['a'], NOW - 30), 'ACT_PREDECESSOR_ORDER'],
  ])('refuses %j and stays as it was', (record, code) => {
    const graph = new RecordGraph();
    graph.add(node('a'));
    expect(() => graph.add(record)).toThrow(refusal(code));
    expect([graph.size, graph.has('a'), graph.has('b')]).toEqual([1, true, false]);
  });

  test.each([
    ['line', 1],
    ['lattice', 8],
  ])('reads each record of a %s of 100,000 a fixed number of times', (_shape, width) => {
    let reads = 0;
    const records = Array.from({ length: 100_000 }, (_, index) => {
      const row = index - (index % width) - width;
      const { claims } = node(
        `${index}`,
        row < 0 ? [] : Array.from({ length: width }, (_, column) => `${row + column}`),
      );
      return {
        get claims() {
          reads++;
          return claims;
        },
      };
    });
    const graph = new RecordGraph();
    for (const record of verifyRecordGraph(records.toReversed())) graph.add(record);
    expect(graph.size).toBe(100_000);
    expect(reads).toBeLessThan(100_000 * (2 * width + 8));
  });

  test('a tolerance given as text is not joined as text', () => {
    const run = [node('a'), node('b', ['a'], NOW - 30)];
    expect(() => verifyRecordGraph(run, { clockTolerance: '30' })).toThrow(refusal('ACT_PREDECESSOR_ORDER'));
  });

  test('finds a cycle of 100,000', () => {
    const ring = Array.from({ length: 100_000 }, (_, index) =>
      node(`${index}`, [`${(index + 1) % 100_000}`]),
    );
    expect(() => verifyRecordGraph(ring)).toThrow(refusal('ACT_CYCLE'));
  });

  test('accepts a run exactly when no record can reach itself', () => {
    const predecessors = fc.array(fc.uniqueArray(fc.nat(4), { maxLength: 2 }), {
      minLength: 5,
      maxLength: 5,
    });
    holds(
      fc.property(predecessors, (edges) => {
        const walksOn = (from, steps) => steps === 0 || edges[from].some((next) => walksOn(next, steps - 1));
        const records = edges.map((pred, index) => node(`${index}`, pred.map(String)));
        if (edges.some((_, index) => walksOn(index, 5)))
          expect(() => verifyRecordGraph(records)).toThrow(refusal('ACT_CYCLE'));
        else expect(verifyRecordGraph(records)).toHaveLength(5);
      }),
    );
  });
});

describe('the ledger', () => {
  async function verified(jti, pred = [], wid = 'w') {
    const source = await issue({ jti, wid });
    return verifyRecord((await execute({ pred }, source)).token, keys, { ...trust, mandate: source.token });
  }

  test('numbers a fork and a join, and lists them by workflow', async () => {
    const ledger = new MemoryRecordLedger();
    const run = [
      await verified('a'),
      await verified('b', ['a']),
      await verified('c', ['a'], 'other'),
      await verified('d', ['b', 'c']),
    ];
    for (const [index, record] of run.entries()) expect(await appendRecord(record, ledger)).toBe(index);
    expect((await listRecords('w', ledger)).map(({ claims }) => claims.jti)).toEqual(['a', 'b', 'd']);
    await expect(appendRecord(await verified('e', ['c']), ledger, { sameWorkflow: true })).rejects.toEqual(
      refusal('ACT_PREDECESSOR_WORKFLOW'),
    );
  });

  test('takes one of two records that race under one jti', async () => {
    const ledger = new MemoryRecordLedger();
    const rivals = [await verified('a'), await verified('a', [], 'other')];
    const outcomes = await Promise.all(
      rivals.map((record) => appendRecord(record, ledger).catch(({ code }) => code)),
    );
    expect(outcomes).toEqual([0, 'ACT_DUPLICATE']);
  });

  test('takes neither an unverified record nor an orphan', async () => {
    const ledger = new MemoryRecordLedger();
    await expect(appendRecord(await execute(), ledger)).rejects.toEqual(refusal('ACT_RECORD_UNVERIFIED'));
    await expect(appendRecord(await verified('b', ['a']), ledger)).rejects.toEqual(
      refusal('ACT_PREDECESSOR_UNKNOWN'),
    );
    expect(ledger.get('b')).toBeUndefined();
  });
});
