// Makes `npm install git+URL` deliver the `actect` command. npm can only install the root of a
// repository, so this builds the workspace and installs the command, with all that it needs, into the
// root's dist/, which is what npm then packs. Under pnpm it does nothing.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

if (process.env.npm_config_user_agent?.startsWith('npm/')) {
  const { bin, packageManager } = JSON.parse(readFileSync('package.json', 'utf8'));
  // npm prepares a fresh clone twice.
  if (!existsSync(bin.actect)) installCommand(packageManager);
}

function installCommand(pnpm) {
  // npm hands its own flags down in the environment. These are about the user's install, not ours.
  const inherited = /^npm_config_(global|location|prefix|local_prefix|user_agent|omit|save.*)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const run = (command, cwd) => execSync(command, { cwd, env, stdio: 'inherit' });

  run(`npx --yes ${pnpm} install --frozen-lockfile --prod=false --config.confirm-modules-purge=false`);
  run(`npx --yes ${pnpm} tarballs actect`);

  const tarballs = readdirSync('tarballs').map((file) => `../tarballs/${file}`);
  mkdirSync('dist', { recursive: true });
  writeFileSync('dist/package.json', '{ "private": true }\n');
  run(`npm install --no-save --no-audit --no-fund --ignore-scripts ${tarballs.join(' ')}`, 'dist');
}
