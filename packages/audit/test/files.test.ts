import { copyFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { importTrust, verifyEvidence } from '../src/index.js';
import { fileSource } from '../src/node/index.js';

const example = (name) => new URL(`../example/${name}`, import.meta.url);
const trust = await importTrust(readFileSync(example('trust.json'), 'utf8'));

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'actect-audit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test('a stored ledger with evidence of version 1 verifies', async () => {
  const result = await verifyEvidence([await fileSource(example('ledger.jsonl'))], trust);
  expect(result).toMatchObject({ status: 'verified', counts: { allowed: 1, refused: 1 } });
});

test('checkpoints are found behind a link, and one that a crash tore is left out', async () => {
  const folder = temporaryFolder();
  copyFileSync(example('ledger.jsonl'), join(folder, 'real'));
  writeFileSync(
    join(folder, 'real.checkpoints'),
    `${readFileSync(example('ledger.jsonl.checkpoints'))}files-log\n1`,
  );
  symlinkSync(join(folder, 'real'), join(folder, 'link'));
  expect((await verifyEvidence([await fileSource(join(folder, 'link'))], trust)).status).toBe('verified');
});

test('a missing file or a folder is refused, and not read as empty', async () => {
  const folder = temporaryFolder();
  for (const path of [folder, join(folder, 'missing')]) {
    await expect(fileSource(path)).rejects.toMatchObject({ code: 'AUDIT_SOURCE_UNREADABLE' });
  }
});
