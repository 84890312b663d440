import { fork } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** Runs a script of this folder until the test ends, and waits for its first message. */
export async function startProcess(script, settings) {
  const child = fork(new URL(script, import.meta.url), [JSON.stringify(settings)], { execArgv: [] });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const reply = () =>
    Promise.race([
      once(child, 'message').then(([message]) => message),
      exited.then(([code]) => Promise.reject(new Error(`${script} exited with ${code}`))),
    ]);
  const ask = (message) => {
    child.send(message);
    return reply();
  };
  return { greeting: await reply(), ask, kill };
}
