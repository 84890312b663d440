import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect } from 'vitest';
import { shell, tool, userEnv } from './shell.js';

/** A user's first session with the command that is installed at `path` in the project. */
export async function useCommand(project, path) {
  const folder = await realpath(project.folder);
  const command = join(folder, path);
  const env = { ACTECT_HOME: join(folder, 'home') };
  const actect = (...args) => shell(folder, env)(command, ...args);
  const [granted, other] = [join(folder, 'files/granted'), join(folder, 'files/other.txt')];
  await mkdir(granted, { recursive: true });
  await writeFile(join(granted, 'note.txt'), 'allowed');
  await writeFile(other, 'secret');

  await actect('init');
  await actect('grant', '--to', 'agent', '--preset', 'fs-read', '--root', granted, '--out', 'mandate');

  const client = new Client({ name: 'rehearsal', version: '1.0.0' });
  const server = [tool('mcp-server-filesystem'), join(folder, 'files')];
  const args = ['guard', '--mandate', 'mandate', '--', ...server];
  const options = { command, args, cwd: folder, env: { ...userEnv, ...env }, stderr: 'ignore' };
  try {
    await client.connect(new StdioClientTransport(options));
    const read = (file) => client.callTool({ name: 'read_text_file', arguments: { path: file } });
    expect((await read(join(granted, 'note.txt'))).content).toEqual([{ type: 'text', text: 'allowed' }]);
    const refused = await read(other);
    expect(refused.isError).toBe(true);
    expect(JSON.stringify(refused.content)).not.toContain('secret');
  } finally {
    await client.close();
  }

  expect(JSON.parse(await actect('verify', '--json'))).toMatchObject({ status: 'verified' });
  await actect('report', '--out', 'report.html');
  expect(await readFile(join(folder, 'report.html'), 'utf8')).toContain('read_text_file');

  const running = spawn(command, ['console', '--no-open'], { env: options.env });
  try {
    const [link] = await once(running.stdout, 'data');
    expect(await (await fetch(String(link).trim())).text()).toContain('Waiting for you');
  } finally {
    running.kill();
  }

  const ledger = join(env.ACTECT_HOME, 'ledger.jsonl');
  await writeFile(ledger, (await readFile(ledger, 'utf8')).replace('read_text_file', 'read_text_fila'));
  await expect(actect('verify')).rejects.toMatchObject({ status: 1 });
}
