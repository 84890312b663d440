// Follows docs/tutorial-command.md as a newcomer would, and plays the agent's part between its steps.
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, Site, stockServer } from './helpers.ts';
import { HostSite } from './host-site.ts';

const page = readFileSync(new URL('../../../docs/tutorial-command.md', import.meta.url), 'utf8');

test('the tutorial leads from a host with no guard to evidence that an auditor verifies', async () => {
  const site = new HostSite();
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, text]) =>
      text.replaceAll('/srv', site.path('srv')),
    );
  const lines = blocks('sh').flatMap((block) => block.trim().split('\n'));
  /** The words of the page's next command, which must be the one named. */
  const next = (name) => {
    const words = lines.shift().split(' ');
    expect(words.slice(0, 2)).toEqual(['actect', name]);
    return words.slice(1);
  };

  const [plan, secret] = ['srv/docs/plan.md', 'srv/secret.txt'].map((name) => site.write(name, 'text'));
  const { docs } = JSON.parse(blocks('json')[0]).mcpServers;
  // The installed server stands in for the one that npx would fetch.
  const [command, ...args] = [...stockServer('filesystem'), docs.args.at(-1)];
  const original = JSON.stringify({ mcpServers: { docs: { command, args } } });
  const onHostFile = ['--file', site.write('host.json', original), '--yes'];
  await site.ok(...next('adopt'), ...onHostFile);

  const host = await site.hostOn(site.entries('host.json').docs).initialize();
  const read = async (path) => (await host.call('read_text_file', { path })).code;
  await host.request('tools/list');
  expect(await read(plan)).toBeUndefined();
  expect(await site.ok(...next('log'))).toContain('read_text_file');

  await site.ok(...next('learn'));
  expect(site.servers().docs).toMatchObject({
    mode: 'enforce',
    policy: { tools: { read_text_file: { args: { path: { subpath: site.path('srv/docs') } } } } },
  });
  site.write('home/actect.yaml', blocks('yaml')[0]);
  await site.ok(...next('try'));
  await site.ok(...next('apply'), '--yes');
  expect(await site.ok(...next('status'))).toMatch(/docs +enforce +until/);
  expect(await read(secret)).toBe('ACT_ARGUMENT_REFUSED');
  expect(await site.ok(...next('log'))).toContain('ACT_ARGUMENT_REFUSED');

  const summary = site.path('srv/docs/summary.md');
  const writing = host.call('write_file', { path: summary, content: 'In short' });
  await eventually(async () => expect(await site.json('pending')).toHaveLength(1));
  const [{ id }] = await site.json('pending');
  expect(await site.ok(...next('pending'))).toContain(id);
  expect(existsSync(summary)).toBe(false);
  await site.ok(...next('approve').map((word) => word.replace('ID', id)));
  await writing;
  expect(readFileSync(summary, 'utf8')).toBe('In short');

  expect(await site.ok(...next('verify'))).toMatch(/unenforced/i);
  await site.ok(...next('export'));
  await site.ok(...next('trust'));
  await host.close();
  expect(site.read('run.bundle')).not.toContain('In short');

  const auditor = new Site();
  for (const name of ['run.bundle', 'trust.json']) auditor.write(name, site.read(name));
  for (const words of [next('verify'), next('report')]) {
    expect((await auditor.run(...words.filter((word) => word !== '--allow-unenforced'))).code).toBe(1);
    await auditor.ok(...words);
  }
  expect(auditor.read('report.html')).toContain('write_file');

  await site.ok(...next('adopt'), ...onHostFile);
  expect(JSON.parse(site.read('host.json'))).toEqual(JSON.parse(original));
  expect(lines).toEqual([]);
}, 180_000);
