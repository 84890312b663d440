import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { eventually, start } from './helpers.js';
import { openSegmentSite } from './segment-site.js';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

/** From writing the next file to storing the checkpoint that covers it. */
const STEPS = 10;

test.runIf(full)(
  'writers that are killed while segments close lose no answered call',
  { timeout: 600_000 },
  async () => {
    const site = await openSegmentSite({ size: '10kB' });
    await site.grant('m.act', '--max-calls', '100000');
    const command = [
      process.execPath,
      '--import',
      fixture('die-at.js').href,
      fileURLToPath(fixture('calling-guard.js')),
      'm.act',
    ];
    const run = (step) => start(command, { cwd: site.folder, env: { ...site.env, DIE_AT: String(step) } });

    let receipts = '';
    // The first dies at a chosen step of closing a segment, and the second wherever it has got to by then.
    for (let round = 0; round < 2 * STEPS; round++) {
      const step = round % STEPS;
      const writers = [run(step), run(step)];
      await Promise.race(writers.map(({ exited }) => exited));
      for (const { child } of writers) child.kill('SIGKILL');
      await Promise.all(writers.map(({ exited }) => exited));
      expect(writers.map(({ child, stderr }) => [child.signalCode, stderr])).toEqual(
        Array(2).fill(['SIGKILL', '']),
      );
      receipts += writers.map(({ stdout }) => stdout.replace(/[^\n]*$/, '')).join('');
    }

    expect(await site.calls('m.act')).toEqual(['ran']);
    site.write('receipts.txt', receipts);
    const { status, counts, unchecked } = await site.json('verify', '--receipts', 'receipts.txt');
    expect([status, counts.receipts]).toEqual(['verified', receipts.split('\n').length - 1]);
    expect(unchecked.map(({ code }) => code)).not.toContain('RECEIPTS');
    expect(site.segmentsIn('home/ledger.jsonl.segments').length).toBeGreaterThan(0);
  },
);

test.runIf(full)('log --follow goes on while segments are closed and archived', async () => {
  const site = await openSegmentSite();
  await site.grant('m.act');
  await site.archiveAll();
  const follower = site.start('log', '--follow');
  for (const name of ['first', 'second']) {
    await site.calls('m.act', 1, name);
    await eventually(() => expect(follower.stdout, follower.stderr).toContain(name));
    await site.archiveAll();
  }
});
