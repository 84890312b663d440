import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readJson, VECTOR_FORMAT_VERSION, type VectorFile } from '../files.js';
import type { Case, Recipe } from '../types.js';

/**
 * Appends each recipe whose id is not yet in `folder`, and gives those ids. A stored case is never
 * made again, since ES256 signatures would differ and other implementations rely on it as it is.
 */
export async function addMissing(suite: string, recipes: readonly Recipe[], folder: string) {
  await mkdir(folder, { recursive: true });
  const added: string[] = [];
  for (const topic of new Set(recipes.map(topicOf))) {
    const path = join(folder, `${topic}.json`);
    const file = existsSync(path) ? await readJson<VectorFile>(path) : emptyFile(suite);
    const stored = new Set(file.cases.map(({ id }) => id));
    const missing = recipes.filter((recipe) => topicOf(recipe) === topic && !stored.has(recipe.id));
    if (missing.length === 0) continue;
    for (const recipe of missing) file.cases.push(await make(recipe));
    await writeFile(path, `${JSON.stringify(file, null, 2)}\n`);
    added.push(...missing.map(({ id }) => id));
  }
  return added;
}

const topicOf = ({ id }: Recipe) => id.split('/', 1)[0];

function emptyFile(suite: string): VectorFile {
  return { $schema: `../../schemas/${suite}.schema.json`, version: VECTOR_FORMAT_VERSION, suite, cases: [] };
}

async function make(recipe: Recipe): Promise<Case> {
  const { id, operation, spec, why } = recipe;
  const input = JSON.parse(JSON.stringify(await recipe.input()));
  const expect = typeof recipe.expect === 'function' ? await recipe.expect(input as never) : recipe.expect;
  return { id, operation, spec, why, input, expect };
}
