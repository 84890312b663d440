// A user's project, inside the folder where .ci/full has installed this package.json and our tarballs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll } from 'vitest';
import { root } from '../../scripts/workspace.js';
import { shell, userEnv } from '../rehearsal/shell.js';

export const installed = process.env.ACTECT_TEST_STACKS;
if (!installed) throw new Error('Set ACTECT_TEST_STACKS to a folder that is installed as .ci/full does it');

/** No tool may report home, trace, or look for an update. */
const SILENT = {
  DO_NOT_TRACK: '1',
  BUN_ENABLE_CRASH_REPORTING: '0',
  DENO_NO_UPDATE_CHECK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  OTEL_SDK_DISABLED: 'true',
};

export const readPage = (name) => readFile(join(root, 'docs', name), 'utf8');

/** Call it at the top of a test file. The project is removed after that file's tests. */
export async function newProject() {
  const folder = await mkdtemp(join(installed, 'project-'));
  afterAll(() => rm(folder, { recursive: true, force: true }));
  const env = {
    ...SILENT,
    ACTECT_HOME: join(folder, '.actect'),
    DENO_DIR: join(folder, '.deno'),
    BUN_RUNTIME_TRANSPILER_CACHE_PATH: '0',
    PATH: [join(installed, 'node_modules/.bin'), process.env.PATH].join(delimiter),
  };

  async function write(name, text) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }

  /** Starts a server, runs `work` once it listens on that port of loopback, and ends it. */
  async function serving([command, ...args], port, work) {
    const server = spawn(command, args, { cwd: folder, env: { ...userEnv, ...env } });
    const closed = once(server, 'close');
    let printed = '';
    for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (printed += text));
    try {
      while (!(await isListening(port))) {
        if (server.exitCode !== null || server.signalCode) throw new Error('The server has exited');
        await sleep(100);
      }
      return await work();
    } catch (cause) {
      throw new Error(`${cause.message}\n${command} printed: ${printed}`, { cause });
    } finally {
      server.kill();
      // workerd would wait for ever for a call that was not cut off.
      const impatience = setTimeout(() => server.kill('SIGKILL'), 30_000);
      await closed;
      clearTimeout(impatience);
    }
  }
  return { folder, run: shell(folder, env), write, serving };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function isListening(port) {
  const socket = connect(port, '127.0.0.1');
  const isConnected = await once(socket, 'connect').catch(() => false);
  socket.destroy();
  return Boolean(isConnected);
}
