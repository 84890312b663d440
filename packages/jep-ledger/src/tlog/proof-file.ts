// Proof files: https://c2sp.org/tlog-proof
import { base64 } from '@scure/base';
import { LedgerError } from '../errors.js';
import { decodeBase64, hashFromBase64, hashToBase64 } from './base64.js';
import { decodeCheckpoint, parseSize } from './checkpoint.js';
import type { InclusionProof } from './proofs.js';

export interface TlogProof extends InclusionProof {
  /** The signed note of the tree that the path climbs. */
  checkpoint: string;
  /** Data for the application. Nothing authenticates it. */
  extra?: Uint8Array;
}

const HEADER = 'c2sp.org/tlog-proof@v1';

export function encodeTlogProof({ index, path, checkpoint, extra }: TlogProof): string {
  const extraLines = extra ? [`extra ${base64.encode(extra)}`] : [];
  return [HEADER, ...extraLines, `index ${index}`, ...path.map(hashToBase64), '', checkpoint].join('\n');
}

/** Checks the syntax only. Follow it with `verifyCheckpoint`, then `verifyInclusion` or `verifyEventProof`. */
export function decodeTlogProof(text: string): TlogProof {
  // The checkpoint has an empty line of its own, so the first one is the separator.
  const split = text.indexOf('\n\n');
  const [header, ...lines] = text.slice(0, split).split('\n');
  if (split === -1 || header !== HEADER) {
    malformed(`must begin with ${HEADER}, with no byte order mark, and end its lines with LF alone`);
  }
  const take = (name: string) => (lines[0]?.startsWith(name) ? lines.shift()?.slice(name.length) : undefined);
  const extra = take('extra ');
  const index = parseSize(take('index ') ?? '') ?? malformed('needs a decimal index with no leading zero');
  const path = lines.map(
    (line) => hashFromBase64(line) ?? malformed('has a hash that is not 32 bytes of base64'),
  );
  const proof = { index, path, checkpoint: decodeCheckpoint(text.slice(split + 2)).note };
  if (extra === undefined) return proof;
  return { ...proof, extra: decodeBase64(extra) ?? malformed('has extra data that is not base64') };
}

function malformed(reason: string): never {
  throw new LedgerError('LEDGER_PROOF_MALFORMED', `the proof ${reason}`);
}
