import { verifyEvidence } from '@actect/audit';
import { MemoryStorage } from '@actect/jep-ledger';
import { greetThroughGuard, meet } from './parties.js';

export default async function probe() {
  const storage = new MemoryStorage();
  const parties = await meet({ storage });
  const seen = await greetThroughGuard(parties);
  const source = {
    name: 'server',
    readArchive: () => storage.readArchive(),
    readCheckpoints: () => storage.readCheckpoints(),
  };
  return [...seen, (await verifyEvidence([source], parties.server.trust)).status];
}
