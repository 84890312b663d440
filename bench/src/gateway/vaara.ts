// Vaara's signing proxy, which also stands between a host and a stdio server and signs a record of each call.
import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const MODULE = 'vaara.integrations.mcp_proxy';

/** How to start the proxy before this server, with all its files in `folder`, if Python has Vaara. */
export async function vaaraProxy(folder: string, [program, ...args]: readonly string[]) {
  const python = process.env.ACTECT_TEST_PYTHON;
  if (!python || spawnSync(python, ['-c', `import ${MODULE}`]).status !== 0) {
    console.error('Set ACTECT_TEST_PYTHON to a Python that has vaara[attestation] to compare with it.');
    return undefined;
  }
  const key = join(folder, 'key.pem');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await mkdir(folder);
  await writeFile(key, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  return {
    command: python,
    args: [
      ...['-m', MODULE, '--db', join(folder, 'audit.db'), '--stacked', 'ignore'],
      ...['--attest-signing-key', key, '--attest-receipts-dir', join(folder, 'receipts')],
      `--upstream=${JSON.stringify(program)}`,
      ...args.map((word) => `--upstream-arg=${word}`),
    ],
    // At its start it would otherwise look through the machine's processes, and write to the user's own folder.
    env: { HOME: folder, VAARA_BEACON: '0' },
  };
}
