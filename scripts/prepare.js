// Makes `npm install git+URL` deliver the `actect` command. npm can only install the root of a
// repository, so this builds the command and installs it, with all that it needs, into the
// root's dist/, which is what npm then packs. Under pnpm it does nothing.
import { execSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';

if (process.env.npm_config_user_agent?.startsWith('npm/')) {
  const { name, bin, packageManager } = JSON.parse(readFileSync('package.json', 'utf8'));
  // npm prepares a fresh clone twice.
  if (!existsSync(bin.actect)) installCommand(packageManager);
  if (process.env.npm_config_global && process.env._PACOTE_NO_PREPARE_) unlinkClone(name);
}

/**
 * With --global, the `npm install` that npm runs in its temporary clone is global too, and links the
 * clone into place. npm would unpack through that link, delete the clone, and report success.
 */
function unlinkClone(name) {
  const installed = join(execSync('npm root --global', { encoding: 'utf8' }).trim(), name);
  if (existsSync(installed) && realpathSync(installed) === realpathSync('.')) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

function installCommand(pnpm) {
  // npm hands its own flags down in the environment. These are about the user's install, not ours.
  const inherited = /^npm_config_(global|location|prefix|local_prefix|user_agent|omit|save.*)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
  const run = (command, cwd) => execSync(command, { cwd, env, stdio: 'inherit' });

  // The demo and the benchmarks are left out, so pnpm must not install them before it runs a script.
  env.npm_config_verify_deps_before_run = 'false';
  const needed = '--filter actect-workspace --filter actect...';
  run(
    `npx --yes ${pnpm} install ${needed} --frozen-lockfile --prod=false --config.confirm-modules-purge=false`,
  );
  run(`npx --yes ${pnpm} tarballs actect`);

  const tarballs = readdirSync('tarballs').map((file) => `../tarballs/${file}`);
  mkdirSync('dist', { recursive: true });
  writeFileSync('dist/package.json', '{ "private": true }\n');
  run(`npm install --no-save --no-audit --no-fund --ignore-scripts ${tarballs.join(' ')}`, 'dist');
}
