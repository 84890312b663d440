// Against the real jep-mcp-wrapper 0.1.1.
import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { JEPEvent, JEPMCPWrapper, MemoryStorage, ReplayVerifier } from '../src/node/index.js';
import { mutationsOf, pythonValue } from './arbitraries.js';
import { call, key, keys, open, readText, rechain, storedEvents, tempPath, toText } from './helpers.js';
import { program, run, start } from './processes.js';

const python = process.env.ACTECT_TEST_PYTHON;
const numRuns = Number(process.env.ACTECT_FUZZ_RUNS ?? 600);
const peer = (...args) => [program('peer.py'), ...args];

describe.skipIf(!python)('jep-mcp-wrapper', () => {
  test('replays our sealed archive and appends to it, and we verify and continue the result', async () => {
    const path = tempPath();
    const wrapper = new JEPMCPWrapper(await open(path, { key }));
    await wrapper.callToolAsync('outer', () => wrapper.callTool('inner', () => ({ isError: true })));
    await wrapper.archive.appendGroup(call({ values: fc.sample(pythonValue, 500) }));
    await wrapper.close();

    await run(python, peer('rewrite', path, `${path}.copy`));
    expect(readText(`${path}.copy`)).toBe(readText(path));
    await run(python, peer('append', path, '2'));
    expect(await new ReplayVerifier(path, { keys }).verify()).toMatchObject({
      findings: [],
      size: 15,
      sealed: { size: 9 },
    });
    expect(toText(storedEvents(path))).toBe(readText(path));
    expect((await (await open(path, { key })).checkpoint()).size).toBe(15);
  });

  test('and we exclude each other at the lock', async () => {
    const path = tempPath();
    const archive = await open(path, { lockTimeoutMs: 20 });
    const theirs = start(python, peer('hold', path));
    await theirs.spoke;
    await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_LOCK_TIMEOUT' });
    theirs.child.kill('SIGKILL');
    await theirs.ended;

    await start(process.execPath, [program('lock-holder.js'), path]).spoke;
    await expect(run(python, peer('hold', path))).rejects.toThrow('Timeout');
  });

  test('writes one chain with us at the same time', async () => {
    const path = tempPath();
    const archive = await open(path, { key, checkpointEvery: 10 });
    const theirs = start(python, peer('append', path, '10'));
    await theirs.spoke;
    for (let n = 0; n < 40; n++) await archive.appendGroup(call());
    expect(await theirs.ended).toMatchObject({ code: 0 });
    await archive.close();
    expect(await new ReplayVerifier(path, { keys }).verify()).toMatchObject({
      findings: [],
      sealed: { size: 150 },
    });
  });

  test('gives the verdicts of our compatible mode on damaged and disorderly archives', {
    timeout: 60_000 + 20 * numRuns,
  }, async () => {
    const id = fc.constantFrom('a', 'b', 'c', 'd');
    const disorderly = fc
      .array(
        fc.record({
          call_id: fc.constantFrom('x', 'y'),
          event_id: id,
          parent_event_id: fc.option(id, { freq: 2 }),
          execution_state: fc.constantFrom('requested', 'running', 'succeeded', 'failed', 'delegated'),
          delegation_lineage: fc.array(fc.constantFrom('t', 't', 1, true, '1'), { maxLength: 2 }),
        }),
        { maxLength: 5 },
      )
      .map((steps) => {
        const events = [];
        for (const [sequence, step] of steps.entries()) {
          const place = { sequence, prev_hash: events.at(-1)?.event_hash ?? null };
          events.push(
            JEPEvent.withHash({
              actor: 'a',
              tool_name: 't',
              authority_scope: {},
              metadata: {},
              ...step,
              ...place,
            }),
          );
        }
        return toText(events);
      });
    const base = toText(rechain(call({ k: 'v' }, 't')));
    const members = [...base.matchAll(/(?<=": )(?:\{[^{}]*\}|\[[^\]]*\]|"\w*"|\w+)/g)];
    const replacements = [
      '[]',
      '""',
      '{}',
      'null',
      '"t"',
      '{"t": 1}',
      '["kv"]',
      '[["k", "v"]]',
      '0',
      '-0',
      '1.0',
      'true',
      '1e3',
      '9'.repeat(20),
    ];
    const retyped = fc
      .tuple(fc.constantFrom(...members), fc.constantFrom(...replacements))
      .map(
        ([match, value]) => base.slice(0, match.index) + value + base.slice(match.index + match[0].length),
      );
    const archives = fc
      .sample(fc.oneof(disorderly, retyped, mutationsOf(base)), numRuns)
      .map((text) => text.toWellFormed());

    const path = tempPath();
    writeFileSync(path, JSON.stringify(archives));
    const verdicts = JSON.parse(await run(python, peer('judge', path)));
    expect(verdicts.filter((errors) => errors?.length === 0).length).toBeGreaterThan(10);
    for (const [index, text] of archives.entries()) {
      const { errors } = await new ReplayVerifier(new MemoryStorage(Buffer.from(text)), {
        compatible: true,
      }).replay();
      // Where Python crashes, any refusal is right.
      if (verdicts[index] === null) expect(errors, text).not.toEqual([]);
      else expect(errors, text).toEqual(verdicts[index]);
    }
  });
});
