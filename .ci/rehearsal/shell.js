import { execFile } from 'node:child_process';
import { join } from 'node:path';

/** The path of a command that .ci/package.json installs. */
export const tool = (name) => join(import.meta.dirname, '../node_modules/.bin', name);

/**
 * A user's environment: without the settings and search paths that npm and pnpm hand to their scripts,
 * through which a test could find what it did not install.
 */
export const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_registry$)|pnpm_|NODE_PATH$|NODE_ENV$|INIT_CWD$|ACTECT_HOME$)/.test(name),
  ),
);

/** Gives a function that runs a command in `cwd` and returns its stdout, or throws with all it printed. */
export function shell(cwd, env = {}) {
  return (command, ...args) =>
    new Promise((resolve, reject) => {
      const options = { cwd, env: { ...userEnv, ...env }, maxBuffer: 64 * 2 ** 20 };
      execFile(command, args, options, (error, stdout) => {
        if (error) reject(Object.assign(new Error(`${error.message}\n${stdout}`), { status: error.code }));
        else resolve(stdout.trim());
      }).stdin.end();
    });
}
