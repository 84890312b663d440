// Runs data that other people's implementations produced, from a folder outside this package.
import { readdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { EXTERNAL_RUNNERS } from '../registry.js';
import { failure, type Result } from './judge.js';

export async function runExternal(root: string, names: readonly string[]): Promise<Result[]> {
  const present = await readdir(root);
  const results: Result[] = [];
  for (const [suite, load] of Object.entries(EXTERNAL_RUNNERS)) {
    if (!names.includes(suite) || !present.includes(suite)) continue;
    try {
      for await (const check of (await load()).checks(resolve(root, suite))) {
        try {
          await check.run();
          results.push({ suite, id: check.id, status: 'passed' });
        } catch (error) {
          results.push(failure(suite, check.id, error));
        }
      }
    } catch (error) {
      results.push(failure(suite, '(reading the folder)', error));
    }
  }
  return results;
}
