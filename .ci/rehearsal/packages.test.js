import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { entryPoints, published, root } from '../../scripts/workspace.js';
import { runInChromium } from './browser.js';
import { emptyProject, linksIn, registryEnv } from './project.js';
import { tool } from './shell.js';

const PORTABLE = ['@actect/act', '@actect/ect', '@actect/http-sig'];
const ONCE = { tags: ['once'] };
const ours = new Set(published.map(({ name }) => name));

describe.each(published)('$name, installed alone from the registry', (source) => {
  const { name } = source;
  const entries = entryPoints(source).map(({ specifier }) => specifier);
  let project;
  let manifest;
  let tarball;

  beforeAll(async () => {
    project = await emptyProject(registryEnv);
    await project.run('npm', 'install', name);
    manifest = JSON.parse(await project.read(name, 'package.json'));
    tarball = await project.run('npm', 'pack', '--silent', name);
  });

  test('carries the licence, its README and a changelog of this version', async () => {
    expect(await project.read(name, 'LICENSE')).toBe(await readFile(join(root, 'LICENSE'), 'utf8'));
    expect(await project.read(name, 'README.md')).toContain(`# ${name}\n`);
    expect(await project.read(name, 'CHANGELOG.md')).toContain(`\n## ${manifest.version}\n`);
  });

  test('names its repository, as provenance requires', () => {
    const url = 'git+https://git.example/owner/actect.git';
    expect(manifest.repository).toEqual({ type: 'git', url, directory: relative(root, source.folder) });
  });

  test('has a README whose links lead to files of the repository', async () => {
    for (const link of linksIn(await project.read(name, 'README.md'))) {
      expect(link).toMatch(/^https?:/);
      const [, path] = /^https:\/\/git\.example\/owner\/actect\/blob\/[\da-f]{40}\/(.*)/.exec(link) ?? [];
      if (path) expect(existsSync(join(root, path)), link).toBe(true);
    }
  });

  // The `/internal` subpaths may change in any release.
  test('needs exactly its own version of our other packages', () => {
    const needed = Object.entries(manifest.dependencies).filter(([other]) => ours.has(other));
    expect(needed).toEqual(needed.map(([other]) => [other, manifest.version]));
  });

  test('passes publint', ONCE, () => project.run(tool('publint'), 'run', '--strict', tarball));

  if (entries.length > 0) {
    test('passes attw', ONCE, () => project.run(tool('attw'), '--profile', 'esm-only', tarball));

    test('loads every entry point', () =>
      project.run('node', '--input-type=module', '--eval', importsOf(entries)));

    // Without skipLibCheck, a declaration that names a development dependency fails here.
    test('has declarations that compile for a user', ONCE, async () => {
      await writeFile(join(project.folder, 'types.ts'), importsOf(entries));
      const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
      const tsc = join(root, 'node_modules/.bin/tsc');
      await project.run(tsc, '--noEmit', '--strict', '--module', 'nodenext', ...types, 'types.ts');
    });

    const hasPublicApi = entries.some((specifier) => !specifier.endsWith('/internal'));
    test.runIf(hasPublicApi)("runs its README's first example", async () => {
      await project.copyExample(name);
      await project.run('node', 'example.js');
    });
  }

  if (name === '@actect/act') {
    test('brings at most a dozen other packages', async () => {
      const { packages } = JSON.parse(await project.read('.', '.package-lock.json'));
      expect(Object.keys(packages).length - 1, Object.keys(packages).join(' ')).toBeLessThanOrEqual(12);
    });

    test('loads every entry point where no peer dependency is installed', async () => {
      const legacy = await emptyProject(registryEnv);
      await legacy.run('npm', 'install', '--legacy-peer-deps', name);
      await legacy.run('node', '--input-type=module', '--eval', importsOf(entries));
    });
  }

  if (name === '@actect/conformance-vectors') {
    test('runs its vectors', async () => {
      const report = await project.run('node_modules/.bin/actect-conformance');
      expect(report).toMatch(/^[1-9]\d* passed, 0 failed$/m);
    });
  }

  if (PORTABLE.includes(name)) {
    test('brings no MCP SDK, no native code and no install script', async () => {
      const { packages } = JSON.parse(await project.read('.', '.package-lock.json'));
      const installed = Object.entries(packages);
      expect(installed.map(([path]) => path)).toContain('node_modules/@actect/core');
      expect(installed.filter(([path]) => path.includes('@modelcontextprotocol'))).toEqual([]);
      expect(installed.filter(([, found]) => found.hasInstallScript || found.os || found.cpu)).toEqual([]);
      const files = await readdir(join(project.folder, 'node_modules'), { recursive: true });
      expect(files.filter((file) => /\.(node|gyp|wasm)$/.test(file))).toEqual([]);
    });

    test('loads in Chromium, and its example logs there what it does on Node', ONCE, async () => {
      await project.copyExample(name);
      const program = join(project.folder, 'browser.js');
      const portable = entries.filter((specifier) => !specifier.endsWith('/node'));
      await writeFile(program, `${importsOf(portable)}\nawait import('./example.js');`);
      const asJson = 'console.log = (...values) => process.stdout.write(JSON.stringify(values) + "\\n");';
      const onNode = await project.run(
        'node',
        '--input-type=module',
        '-e',
        `${asJson} import('./browser.js')`,
      );
      const inChromium = (await runInChromium(program)).map((values) => JSON.stringify(values)).join('\n');
      expect(inChromium).not.toBe('');
      expect(withoutFreshValues(inChromium)).toBe(withoutFreshValues(onNode));
    });
  }
});

function importsOf(specifiers) {
  return specifiers.map((specifier, index) => `export * as entry${index} from '${specifier}';`).join('\n');
}

/** Each run has its own key ids, UUIDs and times. */
function withoutFreshValues(json) {
  return json.replace(/"[\w-]{43}"|"[\da-f-]{36}"|\b\d{10}\b/g, '"fresh"');
}
