import {
  ReplayVerifier as PortableVerifier,
  type ReplaySource,
  type ReplayVerifierOptions,
} from '../replay/verifier.js';
import { isPath, type Path } from './archive.js';
import { FileStorage } from './file-storage.js';

/** The verifier of the root entry point, which here also takes a path. It takes no lock and writes nothing. */
export class ReplayVerifier extends PortableVerifier {
  constructor(source: Path | ReplaySource, options?: ReplayVerifierOptions) {
    super(isPath(source) ? new FileStorage(source) : source, options);
  }
}
