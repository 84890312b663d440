// Runs the shell examples of the README and of docs/audit.md from the pages' own text.
import { copyFileSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.ts';
import { PROBE, Site, stockServer } from './helpers.ts';

/** The words after `actect` on each line of a page's shell blocks. */
function commandsOf(page) {
  const text = readFileSync(new URL(`../../../${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(/^actect (.*?)(?: +#.*)?$/gm)].map(([, line]) => line.split(' '));
}

test("the README's mandate bounds a real server, and leaves evidence that an auditor verifies", async () => {
  const [site, auditor] = [new Site(), new Site()];
  const [plan, secret] = ['abs/docs/plan.md', 'abs/secret.txt'].map((name) => site.write(name, 'text'));
  const all = commandsOf('README.md').map((words) =>
    words.map((word) => word.replace('/abs', site.path('abs'))),
  );
  // The tutorial's test takes the way through adopt, which comes before these.
  const [init, grant, guard, ...proofs] = all.slice(all.findIndex(([name]) => name === 'init'));
  await site.ok(...init);
  await site.ok(...grant);

  // The installed server stands in for the one that npx would fetch.
  const server = [...stockServer('filesystem'), guard.at(-1)];
  const host = await (await site.host(guard[0], guard[2], server)).initialize();
  const read = async (path) => (await host.call('read_text_file', { path })).code;
  expect([await read(plan), await read(secret)]).toEqual([undefined, 'ACT_ARGUMENT_REFUSED']);
  await host.close();

  for (const words of proofs) await site.ok(...words);
  for (const name of ['run.bundle', 'trust.json']) auditor.write(name, site.read(name));
  expect(await auditor.ok('verify', 'run.bundle', '--trust', 'trust.json')).toMatch(/^VERIFIED/);
}, 120_000);

test.runIf(full)(
  'every command of the guide to auditing succeeds',
  async () => {
    const site = await Site.create();
    await site.grant('m.act', '--allow', 'count');
    const host = await (await site.host('connect and serve', 'm.act', PROBE)).initialize();
    await host.call('count');
    await host.close();
    host.gateway.child.kill();
    await host.gateway.exited;
    for (const name of ['ledger.jsonl', 'ledger.jsonl.checkpoints', 'receipts.txt'])
      copyFileSync(site.path(`home/${name}`), site.path(name));

    const period = { '2030-01-01': '1d', '2030-02-01': '0s' };
    const commands = commandsOf('docs/audit.md');
    expect(commands.length).toBeGreaterThan(10);
    for (const words of commands) await site.ok(...words.map((word) => period[word] ?? word));
  },
  180_000,
);
