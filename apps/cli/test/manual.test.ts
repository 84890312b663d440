import { chmodSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { BIN, PROBE, Site, start } from './helpers.js';

const page = readFileSync(new URL('../../../docs/policy.md', import.meta.url), 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))].map(([, text]) => text);

test.each(blocks('sh').map((script, index) => [index + 1, script]))(
  'shell example %i of the page on policies runs as written',
  async (_, script) => {
    const site = await Site.create();
    chmodSync(site.write('bin/actect', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`), 0o755);
    site.write('server.js', `import(${JSON.stringify(pathToFileURL(PROBE[1]))});`);
    if (script.includes('--policy')) site.write('policy.yaml', blocks('yaml')[0]);

    const env = { ...site.env, PATH: site.path('bin') + delimiter + site.env.PATH };
    const run = start(['sh', '-ec', script], { cwd: site.folder, env });
    expect(await run.exited, run.stderr).toBe(0);
    expect(await site.ok('inspect', 'm.act')).toContain('agent@test');
  },
);
