import { basename } from 'node:path';
import { type Audit, type Source, verifyEvidence } from '@actect/audit';
import { fileSource } from '@actect/audit/node';
import type { Folder } from '../folder.js';

/** Reads the two ledgers and the public keys, and nothing else unless `readRequest` supplies the arguments. */
export async function auditFolder(folder: Folder, readRequest?: Source['readRequest']): Promise<Audit> {
  const open = async (path: string) => ({ ...(await fileSource(path)), name: basename(path) });
  const trust = await folder.trust();
  const sources = [{ ...(await open(folder.file('server'))), readRequest }, await open(folder.file('agent'))];
  return verifyEvidence(sources, trust, { run: true });
}
