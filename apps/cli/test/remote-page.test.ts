// Follows docs/remote.md as a newcomer would.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.ts';
import { Host, Site } from './helpers.ts';
import { Authorization, MACHINE } from './remote/authorization.ts';
import { onSdk2, withKey } from './remote/servers.ts';

const page = readFileSync(new URL('../../../docs/remote.md', import.meta.url), 'utf8');
const blocks = (language, url) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, text]) =>
    text.replaceAll('https://mcp.example.org/mcp', url),
  );
const wordsOf = (line) => [...line.matchAll(/'(.*?)'|\S+/g)].map(([word, quoted]) => quoted ?? word).slice(1);

test.runIf(full && process.platform !== 'win32')(
  'each example leads to a call',
  async () => {
    const authorization = await Authorization.start();
    const [server, keyed, site] = await Promise.all([
      onSdk2(authorization),
      withKey('0123456789abcdef'),
      Site.create(),
    ]);
    const counts = [];
    async function follow(block) {
      for (const [command, ...args] of block.trim().split('\n').map(wordsOf)) {
        if (command === 'guard') {
          const host = await new Host(site.start(command, ...args)).initialize();
          counts.push((await host.call('count')).text);
          await host.close();
        } else if (command === 'login' && args.length === 1) await authorization.logIn(site, ...args);
        else await site.ok(command, ...args, ...(command === 'apply' ? ['--yes'] : []));
      }
    }

    const [listed, unlisted, unattended] = blocks('sh', server.url);
    const [, , , byFile, byCommand, ...others] = blocks('sh', keyed.url);
    site.write('home/actect.yaml', blocks('yaml', server.url)[0]);
    await follow(listed);
    await site.ok('login', 'tracker', '--forget');
    await follow(unlisted);
    site.write('secret.txt', `${MACHINE.secret}\n`);
    await follow(unattended.replace('gateway', MACHINE.id));
    expect(authorization.requests).toEqual([
      'authorization_code',
      'authorization_code',
      'client_credentials',
    ]);

    site.write('headers.txt', blocks('text')[0]);
    await follow(byFile);
    site.write('key.txt', `\ufeff${keyed.key}\r\n`);
    await follow(byCommand);
    expect([counts, others]).toEqual([['1', '2', '1', '2'], []]);
  },
  180_000,
);
