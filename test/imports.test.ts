// Imports run one way, as docs/architecture.md draws them.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { getPackagesSync } from '@manypkg/get-packages';
import { expect, test } from 'vitest';
import { root } from '../scripts/workspace.js';

/** A package may import only from the rows above its own. */
const LAYERS = [
  ['core'],
  ['act', 'ect', 'http-sig', 'jep-ledger'],
  ['guard'],
  ['mcp-bind', 'store'],
  ['audit', 'gateway'],
  ['home', 'viewer'],
  ['console'],
  ['actect'],
  ['poc', 'bench', 'conformance-vectors'],
];

const shortName = (specifier) => specifier.replace('@actect/', '').split('/')[0];
const layerOf = (name) => LAYERS.findIndex((layer) => layer.includes(name));

const modules = getPackagesSync(root).packages.flatMap(({ dir, packageJson }) =>
  readdirSync(join(dir, 'src'), { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => {
      const path = join(dir, 'src', file);
      const found = readFileSync(path, 'utf8').matchAll(
        /^(?:import|export)( type)?\b[^;'=]*'([^']+)';|\bimport\('([^']+)'\)/gm,
      );
      const imports = [...found].map(([, type, specifier, lazy]) => ({
        specifier: specifier ?? lazy,
        isType: Boolean(type),
      }));
      return { owner: shortName(packageJson.name), path, imports };
    }),
);

function importsWhere(isWrong) {
  return modules.flatMap(({ owner, path, imports }) =>
    imports
      .filter(({ specifier }) => isWrong(owner, specifier))
      .map(({ specifier }) => `${relative(root, path)}: ${specifier}`),
  );
}

/** Gives the first circle in a map from each file to those that it imports. */
function findCircle(graph) {
  const cleared = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) return [...trail.slice(trail.indexOf(file)), file];
    if (cleared.has(file)) return undefined;
    for (const next of graph.get(file) ?? []) {
      const circle = visit(next, [...trail, file]);
      if (circle) return circle;
    }
    cleared.add(file);
  }
  return [...graph.keys()].map((file) => visit(file, [])).find(Boolean);
}

test('a package imports only from the layers below it', () => {
  expect(modules.filter(({ owner }) => layerOf(owner) === -1)).toEqual([]);
  const isOurs = (specifier) => /^(@actect\/|actect(\/|$))/.test(specifier);
  expect(importsWhere((_, specifier) => isOurs(specifier)).length).toBeGreaterThan(100);
  expect(
    importsWhere((owner, specifier) => isOurs(specifier) && layerOf(shortName(specifier)) >= layerOf(owner)),
  ).toEqual([]);
});

test('the guard and the stores import nothing of MCP', () => {
  const isMcp = (specifier) => /mcp|modelcontextprotocol/.test(specifier);
  expect(importsWhere((owner, specifier) => ['guard', 'store'].includes(owner) && isMcp(specifier))).toEqual(
    [],
  );
});

test('the command imports no internals of the MCP binding', () => {
  expect(
    importsWhere(
      (owner, specifier) => owner === 'actect' && specifier.startsWith('@actect/mcp-bind/internal'),
    ),
  ).toEqual([]);
});

test('no files import each other in a circle when they run', () => {
  const graph = new Map(
    modules.map(({ path, imports }) => [
      relative(root, path).replace(/\.tsx?$/, '.js'),
      imports
        .filter(({ specifier, isType }) => specifier.startsWith('.') && !isType)
        .map(({ specifier }) => relative(root, join(dirname(path), specifier))),
    ]),
  );
  expect(findCircle(graph)).toBeUndefined();

  const [first, second] = ['errors', 'trust'].map((name) => join('packages/guard/src', `${name}.js`));
  expect(findCircle(graph.set(first, [second]))).toEqual(expect.arrayContaining([first, second]));
});
