// Appends until it is killed, or for a given number of calls, and prints each hash that was acknowledged.
import { writeSync } from 'node:fs';
import { entryEvents } from '@actect/jep-ledger/internal';
import { AppendOnlyEventArchive, importPrivateKey } from '@actect/jep-ledger/node';

const [path, jwk, calls = Infinity] = process.argv.slice(2);
const key = await importPrivateKey(JSON.parse(jwk));
const archive = await AppendOnlyEventArchive.open(path, { key, checkpointEvery: 12 });

for (let n = 0; n < Number(calls); n++) {
  // Some writes span many pages, so that a kill can land inside one.
  const metadata = { padding: 'é'.repeat(n % 4 === 1 ? 20_000 : 10) };
  const group = entryEvents({ actor: `writer ${process.pid}`, tool_name: 'work', metadata });
  const events = n % 3 === 2 ? archive.appendGroupSync(group) : await archive.appendGroup(group);
  writeSync(1, `${events.at(-1).event_hash}\n`);
}
await archive.close();
