import { verifyEvidence } from '@actect/audit';
import { fileSource } from '@actect/audit/node';
import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import { greetThroughGuard, meet } from './parties.js';

export default async function probe({ name }) {
  const path = `${name}.jsonl`;
  const parties = await meet({ open: (_storage, options) => AppendOnlyEventArchive.open(path, options) });
  const seen = await greetThroughGuard(parties);
  return [...seen, (await verifyEvidence([await fileSource(path)], parties.server.trust)).status];
}
