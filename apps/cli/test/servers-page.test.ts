// Follows docs/servers.md as a newcomer would.
import { readFileSync } from 'node:fs';
import { configJsonSchema } from '@actect/home/internal/config/schema';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ConfiguredSite } from './configured.ts';
import { stockServer } from './helpers.ts';
import { HostSite } from './host-site.ts';

const page = readFileSync(new URL('../../../docs/servers.md', import.meta.url), 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, text]) => text);
const commandsIn = (block) =>
  block
    .trim()
    .split('\n')
    .map((line) => line.replace(/ +#.*/, '').split(' ').slice(1));

test('the steps lead from a host with no guard to a policy that is enforced', async () => {
  const [[adopt], [learn], [apply], [status], week] = blocks('sh').map(commandsIn);
  const site = new HostSite();
  const [plan, secret] = ['srv/docs/plan.md', 'srv/secret.txt'].map((name) => site.write(name, 'text'));
  const [command, ...args] = [...stockServer('filesystem'), site.path('srv')];
  const file = site.write('host.json', JSON.stringify({ mcpServers: { docs: { command, args } } }));
  await site.ok(...adopt, '--file', file, '--yes');
  const host = await site.hostOn(site.entries('host.json').docs).initialize();
  const read = async (path) => (await host.call('read_text_file', { path })).code;
  await host.request('tools/list');
  expect(await read(plan)).toBeUndefined();

  const own = '    policy:\n      tools: { old: true } # my rule\n';
  site.write('home/actect.yaml', `# my note\n${site.read('home/actect.yaml')}${own}`);
  await site.ok(...learn);
  const learned = site.read('home/actect.yaml');
  expect(learned).toMatch(/# my note.*mode: enforce.*# 1 call\n +read_text_file:.*#.*old: true.*# my rule/s);
  await site.ok(...learn);
  expect(site.read('home/actect.yaml')).toBe(learned);
  expect(await read(secret)).toBeUndefined();
  await site.ok(...apply, '--yes');
  expect([await read(plan), await read(secret)]).toEqual([undefined, 'ACT_ARGUMENT_REFUSED']);
  expect(await site.ok(...status)).toMatch(/docs +enforce +until.*Nothing needs attention/s);

  const [log, ...others] = week;
  expect(await site.ok(...log)).toContain('ACT_ARGUMENT_REFUSED');
  const codes = [];
  for (const words of others) {
    await site.ok(...words);
    codes.push(await read(plan));
  }
  expect(codes).toEqual(['MCP_PAUSED', undefined, undefined, 'MCP_MANDATE_REVOKED']);
  await host.close();

  await site.ok(...learn, '--out', 'policy.yaml');
  expect(parse(site.read('policy.yaml')).tools).toHaveProperty('read_text_file');
  site.write('home/actect.yaml', 'servers: { docs: { policy: ../policy.yaml } }');
  await site.ok(...apply, '--yes');
});

test('the sample file applies, and the page names every member', async () => {
  const site = await ConfiguredSite.with(blocks('yaml')[0]);
  const servers = [
    { name: 'docs', mode: 'enforce' },
    { name: 'tracker', mode: 'observe' },
  ];
  expect(await site.json('status')).toMatchObject({ servers });
  const [server] = configJsonSchema().properties.servers.anyOf[0].additionalProperties.anyOf;
  expect(Object.keys(server.properties).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
