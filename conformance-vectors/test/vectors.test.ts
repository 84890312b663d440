import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { listJson, readCases, readJson, suiteFolder } from '../src/files.js';
import { GENERATORS } from '../src/generate/registry.js';
import { SUITES } from '../src/registry.js';
import { builtIn } from '../src/runner/implementation.js';
import { runCase } from '../src/runner/judge.js';

const schemas = fileURLToPath(new URL('../schemas', import.meta.url));
const ajv = new Ajv2020({ strictTypes: false, strictTuples: false, validateFormats: false });
for (const name of await listJson(schemas)) ajv.addSchema(await readJson(schemas, name), name);

test('every folder of vectors has a suite and a generator', () => {
  const folders = readdirSync(suiteFolder('')).sort();
  expect(Object.keys(SUITES).sort()).toEqual(folders);
  expect(Object.keys(GENERATORS).sort()).toEqual(folders);
});

describe.each(Object.keys(SUITES))('%s', async (suite) => {
  const cases = await readCases(suite);

  test.each(await listJson(suiteFolder(suite)))('%s follows its schema', async (name) => {
    const file = await readJson(suiteFolder(suite), name);
    for (const schema of ['vector.schema.json', `${suite}.schema.json`]) {
      expect(ajv.validate(schema, file), ajv.errorsText()).toBe(true);
    }
  });

  test('the stored cases are those of the recipes, each once', async () => {
    const ids = cases.map(({ id }) => id).sort();
    const { recipes } = await GENERATORS[suite]();
    expect(ids).toEqual([...new Set(ids)]);
    expect(recipes.map(({ id }) => id).sort()).toEqual(ids);
  });

  for (const vector of cases) {
    test(vector.id, async () => {
      expect(await runCase(suite, vector, builtIn)).toEqual({ suite, id: vector.id, status: 'passed' });
    });
  }
});
