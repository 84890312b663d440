import { existsSync } from 'node:fs';
import { printable } from '@actect/core';
import { LedgerError } from '../errors.js';
import {
  ReplayVerifier as PortableVerifier,
  type ReplaySource,
  type ReplayVerifierOptions,
} from '../replay/verifier.js';
import { isPath, type Path } from './archive.js';
import { FileStorage } from './file-storage.js';

/**
 * The verifier of the root entry point, which here also takes a path. It takes no lock and writes nothing.
 *
 * @example
 * ```js
 * import { generateKey, JEPMCPWrapper, ReplayVerifier } from '@actect/jep-ledger/node';
 *
 * const key = await generateKey('EdDSA');
 * const wrapper = new JEPMCPWrapper('run.jsonl', { defaultActor: 'agent:researcher', key });
 * await wrapper.wrapTool('greet', async () => 'Hello')();
 * await wrapper.close();
 *
 * const report = await new ReplayVerifier('run.jsonl', { keys: [key.publicKey] }).verify();
 * console.log(report.intact, report.sealed.size); // true 3
 * ```
 */
export class ReplayVerifier extends PortableVerifier {
  constructor(source: Path | ReplaySource, options?: ReplayVerifierOptions) {
    super(isPath(source) ? fileSource(source, options) : source, options);
  }
}

function fileSource(path: Path, { compatible }: ReplayVerifierOptions = {}): ReplaySource {
  const storage = new FileStorage(path);
  // Python verifies a missing file as an empty archive, and so a mistyped path as a sound one.
  if (compatible) return storage;
  return {
    readCheckpoints: () => storage.readCheckpoints(),
    async *readArchive() {
      let isEmpty = true;
      for await (const chunk of storage.readArchive()) {
        isEmpty = false;
        yield chunk;
      }
      if (isEmpty && !existsSync(storage.path))
        throw new LedgerError('LEDGER_MISSING', `there is no archive at ${printable(storage.path)}`);
    },
  };
}
