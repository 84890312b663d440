// Every export is a promise, so a change to the list must show in review. `pnpm exports` rewrites it.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { API, ModuleKind } from 'typescript/async';
import { afterAll, expect, test } from 'vitest';
import { entryPoints, published, root } from '../scripts/workspace.js';

const compiler = new API({ cwd: root });
afterAll(() => compiler.close());

test('exports.txt lists what the packages export', async () => {
  const lines = [];
  for (const manifest of published) {
    const { name, folder, bin = {}, exports = {} } = manifest;
    for (const command of Object.keys(bin)) lines.push(`${name} command ${command}`);
    for (const subpath of Object.keys(exports).filter((key) => key.endsWith('.json'))) {
      lines.push(`${name}${subpath.slice(1)} data`);
    }
    for (const { specifier, file } of entryPoints(manifest)) {
      const values = Object.keys(await import(pathToFileURL(join(folder, file)).href));
      const declared = await declaredNames(join(folder, file.replace(/\.js$/, '.d.ts')));
      expect(declared, `the declarations of ${specifier}`).toEqual(expect.arrayContaining(values));
      lines.push(...declared.map((id) => `${specifier} ${values.includes(id) ? 'value' : 'type'} ${id}`));
    }
  }
  await expect(`${lines.sort().join('\n')}\n`).toMatchFileSnapshot('exports.txt');
});

test('every library exports the one base class of its errors', async () => {
  const bases = new Set();
  for (const { folder, exports } of published.filter(({ exports }) => exports?.['.'])) {
    bases.add((await import(pathToFileURL(join(folder, exports['.'])).href)).ActectError);
  }
  expect([...bases].map((base) => base?.name)).toEqual(['ActectError']);
});

async function declaredNames(file) {
  const options = { module: ModuleKind.NodeNext, types: [], noLib: true };
  const program = await compiler.createProgram([file], options);
  const { checker } = program.getProject();
  const module = await checker.getSymbolAtLocation(await program.getSourceFile(file));
  return (await checker.getExportsOfModule(module)).map(({ name }) => name);
}
