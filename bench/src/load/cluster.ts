import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chown } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';

// PostgreSQL refuses to run as root.
const NOBODY = 65_534;
const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** Runs `work` against a new PostgreSQL with default settings, which listens on a socket in the folder alone. */
export async function withCluster<Result>(
  binaries: string,
  folder: string,
  work: (url: string, observer: pg.Client) => Promise<Result>,
): Promise<Result> {
  if (account) await chown(folder, NOBODY, NOBODY);
  const inFolder = { cwd: folder, ...account };
  await promisify(execFile)(
    join(binaries, 'initdb'),
    ['-D', 'data', '-U', 'bench', '-A', 'trust', '--no-sync'],
    inFolder,
  );
  const server = spawn(join(binaries, 'postgres'), ['-D', 'data', '-h', '', '-k', folder], {
    stdio: 'ignore',
    ...inFolder,
  });
  const exited = once(server, 'exit');
  try {
    const url = `postgres://bench@localhost/postgres?host=${encodeURIComponent(folder)}`;
    const observer = await connectOnceUp(url);
    return await work(url, observer).finally(() => observer.end());
  } finally {
    server.kill('SIGQUIT');
    await exited;
  }
}

async function connectOnceUp(url: string): Promise<pg.Client> {
  for (let attempt = 1; ; attempt++) {
    const client = new pg.Client(url);
    try {
      await client.connect();
      return client;
    } catch (error) {
      if (attempt === 100) throw error;
      await sleep(100);
    }
  }
}
