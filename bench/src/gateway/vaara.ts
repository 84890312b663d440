// Vaara's signing proxy, which also stands between a host and a stdio server and signs a record of each call.
import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const MODULE = 'vaara.integrations.mcp_proxy';

/** How to start the proxy before this server, with all its files in `folder`, if Python has Vaara. */
export async function vaaraProxy(folder: string, [program, ...args]: readonly string[]) {
  const python = process.env.ACTECT_TEST_PYTHON;
  if (!python || spawnSync(python, ['-c', `import ${MODULE}`]).status !== 0) {
    console.error('Set ACTECT_TEST_PYTHON to a Python that has vaara[attestation] to compare with it.');
    return undefined;
  }
  const [key, receipts] = [join(folder, 'key.pem'), join(folder, 'receipts')];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await mkdir(folder);
  await writeFile(key, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const proxy = {
    command: python,
    args: [
      ...['-m', MODULE, '--db', join(folder, 'audit.db'), '--stacked', 'ignore'],
      ...['--attest-signing-key', key, '--attest-receipts-dir', receipts],
      `--upstream=${JSON.stringify(program)}`,
      ...args.map((word) => `--upstream-arg=${word}`),
    ],
    // At its start it would otherwise look through the machine's processes, and write to the user's own folder.
    env: { HOME: folder, VAARA_BEACON: '0' },
    stderr: 'ignore' as const,
  };
  /** The proxy lets a call through even if it could not sign for it. */
  async function assertSigned(calls: number): Promise<void> {
    const signed = (await readdir(receipts)).filter((name) => name.endsWith('-receipt.json')).length;
    if (signed < calls) throw new Error(`Vaara signed receipts for only ${signed} of ${calls} calls`);
  }
  return { proxy, assertSigned };
}
