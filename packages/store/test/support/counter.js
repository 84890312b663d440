// On its parent's word, opens a store and counts in it.
import { once } from 'node:events';
import { openPostgresStore } from '@actect/store/postgres';
import { openSqliteStore } from '@actect/store/sqlite';

const { path, url, schema } = JSON.parse(process.argv[2]);
process.send('ready');
const [{ steps }] = await once(process, 'message');

const options = { timeoutMs: 30_000 };
const store = await (url ? openPostgresStore(url, { schema, ...options }) : openSqliteStore(path, options));
const results = [];
while (results.length < steps) {
  const result = await store.transact(['count'], 0, (state) => {
    state.set('count', (state.get('count') ?? 0) + 1, Number.POSITIVE_INFINITY);
    return { count: state.get('count'), order: state.order, storeId: state.storeId };
  });
  results.push(result);
}
process.on('disconnect', () => store.close()).send(results);
