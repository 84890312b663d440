import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';

export const NOW = 1_700_000_000;
export const LATER = NOW + 3600;

export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 25 });

export const refuses = (promise, code) => expect(promise).rejects.toMatchObject({ code });

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'actect-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function closedAfterTest(opening) {
  const resource = await opening;
  onTestFinished(() => resource.close());
  return resource;
}

export const put = (store, key, value, expiresAt = LATER) =>
  store.transact([], NOW, (state) => state.set(key, value, expiresAt));

export const get = async (store, key, now = NOW) => (await store.read([key], now)).get(key);

export const increment = (store, key = 'count') =>
  store.transact([key], NOW, (state) => {
    const count = (state.get(key) ?? 0) + 1;
    state.set(key, count, LATER);
    return { count, order: state.order, storeId: state.storeId };
  });

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
