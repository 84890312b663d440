import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { checkEctGraph, createUnsignedEct, MemoryEctGraph, verifyEct, verifyEcts } from '../src/index.js';
import { coded, keys, mint, NOW, verifier } from './helpers.js';

const task = (jti, pred = [], claims = {}) => ({ claims: { jti, pred, iat: NOW, ...claims }, level: 2 });
const codesOf = ({ faults }) => faults.map(({ task, error }) => [task.claims.jti, error.code]);
const idsOf = ({ order }) => order.map(({ claims }) => claims.jti);
const unsigned = (claims) => createUnsignedEct({ exec_act: 'step', ...claims }, { now: NOW }).token;

describe('checkEctGraph', () => {
  test('reports each faulty task once, and does not blame the successors of a broken link', () => {
    const report = checkEctGraph([
      task('child', ['orphan']),
      task('orphan', ['gone', 'also gone']),
      task('child'),
      task('after', ['loop']),
      task('loop', ['loop']),
    ]);
    expect(codesOf(report)).toEqual([
      ['orphan', 'ECT_PREDECESSOR_UNKNOWN'],
      ['child', 'ECT_DUPLICATE'],
      ['after', 'ECT_CYCLE'],
      ['loop', 'ECT_CYCLE'],
    ]);
    expect(idsOf(report)).toEqual(['orphan', 'child']);
  });

  test('takes external roots as a set, and lets no task have the id of one', () => {
    const externalRoots = new Set(['mandate']);
    const report = checkEctGraph([task('a', ['mandate']), task('mandate', ['a'])], { externalRoots });
    expect(codesOf(report)).toEqual([['mandate', 'ECT_DUPLICATE']]);
  });

  test('passes a run exactly when its tokens can be verified one by one', async () => {
    const id = fc.constantFrom('a', 'b', 'c', 'd');
    const claims = fc.record({
      jti: id,
      pred: fc.array(id, { maxLength: 1 }),
      wid: fc.constantFrom('x', 'x', 'x', 'y', undefined),
      iat: fc.constantFrom(NOW, NOW, NOW - 31),
    });
    const property = fc.asyncProperty(fc.array(claims, { maxLength: 4 }), async (run) => {
      const options = verifier({ minLevel: 1, replay: 'unchecked' });
      const isRefused = (token) =>
        verifyEct(token, keys, options).then(
          () => false,
          () => true,
        );
      let waiting = run.map(unsigned);
      for (const _ of run) {
        const refused = [];
        for (const token of waiting) if (await isRefused(token)) refused.push(token);
        waiting = refused;
      }
      const { faults } = checkEctGraph(run.map((claims) => ({ claims, level: 2 })));
      expect(faults.length === 0).toBe(waiting.length === 0);
    });
    await fc.assert(property, { numRuns: full ? 1000 : 300 });
  });
});

describe('as tokens arrive', () => {
  test('the id of an external root stays taken after it is no longer declared', async () => {
    const options = verifier({ minLevel: 1 });
    await verifyEct(unsigned({ jti: 'a', pred: ['root'] }), keys, { ...options, externalRoots: ['root'] });
    await expect(verifyEct(unsigned({ jti: 'root', pred: ['a'] }), keys, options)).rejects.toMatchObject(
      coded('ECT_DUPLICATE'),
    );
    await expect(verifyEct(unsigned({ pred: ['root'] }), keys, options)).rejects.toMatchObject(
      coded('ECT_PREDECESSOR_UNKNOWN'),
    );
  });

  test('tokens verified together may follow earlier ones, in a store that answers later', async () => {
    const memory = new MemoryEctGraph();
    const graph = { find: async (jti, wid) => memory.find(jti, wid), add: async (node) => memory.add(node) };
    const options = verifier({ minLevel: 1, graph });
    await verifyEct(unsigned({ jti: 'a' }), keys, options);
    await verifyEcts(
      [unsigned({ jti: 'c', pred: ['a', 'b'] }), unsigned({ jti: 'b', pred: ['a'] })],
      keys,
      options,
    );
    expect(memory.find('c', undefined)).toEqual({ jti: 'c', iat: NOW, level: 1 });
  });

  test("the application's policy can refuse a link", async () => {
    const options = verifier({ acceptPredecessor: ({ jti }) => jti !== 'rejected' });
    for (const jti of ['approved', 'rejected']) await verifyEct((await mint({ jti })).token, keys, options);
    const follow = async (jti) => verifyEct((await mint({ pred: [jti] })).token, keys, options);
    await follow('approved');
    await expect(follow('rejected')).rejects.toMatchObject(coded('ECT_PREDECESSOR_POLICY'));
  });

  test('a full graph refuses rather than forgets', async () => {
    const options = verifier({ graph: new MemoryEctGraph({ maxEntries: 1 }) });
    await verifyEct((await mint({ jti: 'first' })).token, keys, options);
    await expect(verifyEct((await mint()).token, keys, options)).rejects.toMatchObject(
      coded('ECT_GRAPH_FULL'),
    );
    expect(options.graph.find('first', undefined)).toBeDefined();
  });
});

// Work is counted and not timed: a walk over ancestors would look at each link many times.
const SIZE = full ? 100_000 : 20_000;
describe.each([
  ['one line', 1],
  ['a lattice', 8],
])(`${SIZE} tasks in %s`, (_, width) => {
  const links = (SIZE - width) * width;
  const predecessorsOf = (index) => {
    const layer = index - (index % width) - width;
    return layer < 0 ? [] : Array.from({ length: width }, (_, offset) => `${layer + offset}`);
  };

  test('are ordered, last first, with one look at each link', () => {
    const tasks = Array.from({ length: SIZE }, (_, index) =>
      task(`${index}`, predecessorsOf(index)),
    ).reverse();
    let looks = 0;
    const report = checkEctGraph(tasks, { acceptPredecessor: () => ++looks > 0 });
    expect(report.faults).toEqual([]);
    expect(looks).toBe(links);
    const position = new Map(idsOf(report).map((jti, index) => [jti, index]));
    const isInPlace = ({ claims }) =>
      claims.pred.every((jti) => position.get(jti) < position.get(claims.jti));
    expect(position.size).toBe(SIZE);
    expect(tasks.every(isInPlace)).toBe(true);
  });

  test('are verified one by one with one lookup for each link', async () => {
    const memory = new MemoryEctGraph();
    let lookups = 0;
    const graph = { find: (jti, wid) => ++lookups && memory.find(jti, wid), add: (node) => memory.add(node) };
    const options = verifier({ minLevel: 1, graph });
    for (let index = 0; index < SIZE; index++) {
      await verifyEct(unsigned({ jti: `${index}`, pred: predecessorsOf(index) }), keys, options);
    }
    expect(lookups).toBe(links);
  });
});

test('a cycle through 100,000 tasks is found', () => {
  const ring = Array.from({ length: 100_000 }, (_, index) => task(`${index}`, [`${(index + 1) % 100_000}`]));
  const { order, faults } = checkEctGraph(ring);
  expect(order).toEqual([]);
  expect(faults.filter(({ error }) => error.code === 'ECT_CYCLE')).toHaveLength(100_000);
});
