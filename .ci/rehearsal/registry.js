import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { runServer } from 'verdaccio';
import { shell } from './shell.js';

/** Starts Verdaccio on loopback. `env` points npm and pnpm at it, and at nothing else. */
export async function startRegistry(folder) {
  // Without `proxy`, so that a stranger's package of the same name can never stand in for ours.
  const ours = { access: '$all', publish: '$all' };
  const server = await runServer({
    configPath: join(folder, 'verdaccio.yaml'),
    self_path: folder,
    storage: join(folder, 'registry'),
    auth: { htpasswd: { file: join(folder, 'htpasswd'), max_users: -1 } },
    uplinks: { upstream: { url: await shell(folder)('npm', 'config', 'get', 'registry'), maxage: '1h' } },
    packages: { '@actect/*': ours, actect: ours, '**': { access: '$all', proxy: 'upstream' } },
    web: { enable: false },
    log: { type: 'stdout', level: 'error' },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const address = `//127.0.0.1:${server.address().port}/`;
  // Replaces the user's own file, and so their credentials. npm wants some token before it publishes.
  const userconfig = join(folder, 'npmrc');
  await writeFile(userconfig, `@actect:registry=http:${address}\n${address}:_authToken=anonymous\n`);
  return {
    env: {
      npm_config_registry: `http:${address}`,
      npm_config_userconfig: userconfig,
      npm_config_cache: join(folder, 'npm-cache'),
      npm_config_audit: 'false',
      npm_config_fund: 'false',
      npm_config_update_notifier: 'false',
      npm_config_prefer_offline: 'true',
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
