import { expect, test } from 'vitest';
import { AppendOnlyEventArchive, generateKey, MemoryStorage } from '../src/index.js';
import { entryEvents } from '../src/internal.js';

test('an open writer accepts a checkpoint by a key that it was told of later', async () => {
  const [first, second] = [await generateKey('EdDSA'), await generateKey('EdDSA')];
  const storage = new MemoryStorage();
  const options = { key: first, previousKeys: [] };
  const writer = await AppendOnlyEventArchive.open(storage, options);
  await AppendOnlyEventArchive.open(storage, { key: second, previousKeys: [first.publicKey] });

  options.previousKeys = [second.publicKey];
  await writer.appendGroup(entryEvents({ actor: 'agent', tool_name: 'note' }));
  expect(Number((await writer.checkpoint()).size)).toBe(3);
  await writer.close();
});
