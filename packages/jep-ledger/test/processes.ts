import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const program = (name) => fileURLToPath(new URL(`programs/${name}`, import.meta.url));

/** A child that is killed after the test at the latest. `spoke` settles at its first output or its end. */
export function start(command, args, options?) {
  const child = spawn(command, args, options);
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code, signal]) => ({ ...output, code, signal }));
  return { child, ended, spoke: Promise.race([once(child.stdout, 'data'), ended]) };
}

export async function run(command, args, options?) {
  const { code, stdout, stderr } = await start(command, args, options).ended;
  if (code !== 0) throw new Error(`${command} exited with ${code}: ${stderr}`);
  return stdout;
}
