// Writes half a line with the lock held, says so, and hangs.
import { appendFileSync, writeSync } from 'node:fs';
import { FileStorage } from '@actect/jep-ledger/node';

const [path] = process.argv.slice(2);
new FileStorage(path).transactSync({ offset: 0, maxBytes: 0, seal: false }, () => {
  appendFileSync(path, '{"actor": "hal');
  writeSync(1, 'locked\n');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000);
});
