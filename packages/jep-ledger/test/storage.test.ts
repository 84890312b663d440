import { FileStorage, MemoryStorage } from '../src/node/index.js';
import { tempPath } from './helpers.js';
import { storageContract } from './storage-contract.js';

storageContract('MemoryStorage', async () => {
  const storage = new MemoryStorage();
  return () => Object.fromEntries(METHODS.map((name) => [name, storage[name].bind(storage)]));
});

storageContract('FileStorage', async () => {
  const path = tempPath();
  return () => new FileStorage(path);
});

// Without `transactSync`, as a database would be.
const METHODS = ['transact', 'readArchive', 'readCheckpoints', 'close'];
