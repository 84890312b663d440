// Follows the set-up for a team in docs/deployment.md as a newcomer would.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { request } from 'node:http';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { eventually, Host, PROBE, Site, start } from './helpers.ts';
import { listen } from './relays/servers.ts';
import { SET_UP_MS } from './team.ts';

const page = readFileSync(new URL('../../../docs/deployment.md', import.meta.url), 'utf8');
const [section] = /## One gateway for a team.*?\n## /s.exec(page);
const blocks = (language) =>
  [...section.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, text]) => text);
const [unit] = blocks('ini');

test.runIf(full)(
  'the steps lead to a call from a machine that holds no credential of the server',
  async () => {
    let gateway = null;
    // It stands in for the one that provides TLS, takes a prefix off the path, and wants a field from agents.
    const proxy = await listen((incoming, outgoing) => {
      const { method, headers, url } = incoming;
      if (!url.endsWith('/oversight') && headers['x-door'] !== 'open') return outgoing.writeHead(401).end();
      const passed = request(gateway.url + url.replace('/tools/', ''), { method, headers }, (response) =>
        response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
      );
      incoming.pipe(passed.on('error', () => outgoing.destroy()));
    });
    const publicUrl = new URL('/tools', proxy).href;
    const wordsOf = (line) =>
      line
        .replace(/:\d{4}\b/g, ':0')
        .replace('https://tools.example.org', publicUrl)
        .replace(/^.*?actect /, '')
        .split(' ');
    const site = new Site();
    async function follow(block, home) {
      let printed = '';
      for (const words of block.trim().split('\n').map(wordsOf))
        printed = await site.ok(...words, '--home', home, ...(words[0] === 'apply' ? ['--yes'] : []));
      return printed;
    }

    const [first, second, fourth, sixth] = blocks('sh');
    await follow(first, 'laptop');
    await follow(second, 'home');
    const config = blocks('yaml')[0].replace(/\[node.*\]/, () => JSON.stringify(PROBE));
    site.write(
      'home/actect.yaml',
      config.replace('search_issues', 'surroundings').replace('close_issue', 'count'),
    );
    await follow(fourth, 'home');
    site.write('admin.jwk', site.read('home/keys/user.jwk'));
    for (const [, path] of unit.matchAll(/^InaccessiblePaths=(.*)/gm))
      rmSync(site.path('home/keys', basename(path)));
    const env = { ...site.env, TRACKER_TOKEN: 'hunter2' };
    gateway = start(site.command(...wordsOf(/^ExecStart=(.*)/m.exec(unit)[1])), { env });
    await eventually(() => expect(gateway.stdout, gateway.stderr).toMatch(/\n/));
    gateway.url = gateway.stdout.trim();

    const { command, args } = JSON.parse(await follow(sixth, 'laptop')).mcpServers.tracker;
    const host = await new Host(
      start([command, ...args, '--header', 'X-Door: open'], { env: {} }),
    ).initialize();
    expect((await host.call('surroundings')).text).toContain('"TRACKER_TOKEN":"hunter2"');

    const held = host.call('count');
    site.write('home/keys/user.jwk', site.read('admin.jwk'));
    const waiting = () => site.json('pending', '--gateway', `${publicUrl}/`);
    await eventually(async () => expect(await waiting()).toHaveLength(1));
    await site.ok('approve', (await waiting())[0].id, '--gateway', `${publicUrl}/tracker/mcp`);
    expect(await held).toEqual({ text: '1' });
    expect((await site.run('pending', '--gateway', gateway.url)).stderr).toContain('MCP_SIGNATURE_AUDIENCE');
    await host.close();

    const filesIn = (folder) =>
      readdirSync(site.path(folder), { recursive: true })
        .map((name) => `${folder}/${name}`)
        .filter((file) => statSync(site.path(file)).isFile())
        .map((file) => site.read(file));
    const secrets = ['hunter2', ...filesIn('home/keys').map((jwk) => JSON.parse(jwk).d)];
    const onLaptop = [...filesIn('laptop'), site.read('office.json')].join();
    expect([secrets.length > 3, secrets.filter((secret) => onLaptop.includes(secret))]).toEqual([true, []]);
  },
  SET_UP_MS,
);

test.skipIf(spawnSync('systemd-analyze', ['--version']).error)('systemd accepts the unit', () => {
  const site = new Site();
  // It only warns of a setting that it does not know, and may also warn of the system's own units.
  function verify(text) {
    const { status, stderr } = spawnSync('systemd-analyze', ['verify', site.write('actect.service', text)], {
      encoding: 'utf8',
    });
    return { status, complaints: stderr.split('\n').filter((line) => line.includes('actect.service')) };
  }
  expect(verify(unit)).toEqual({ status: 0, complaints: [] });
  expect(verify(unit.replace('KillMode', 'KillMood')).complaints).toEqual([
    expect.stringContaining('KillMood'),
  ]);
});
