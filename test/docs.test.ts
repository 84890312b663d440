// Runs every ```js block of every README and docs/ page as a reader would: as a program of its own, in
// an empty folder, against the built packages. A ```js continued block goes on with the program before it.
import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, test, vi } from 'vitest';

vi.setConfig({ maxConcurrency: 3 });

const root = fileURLToPath(new URL('..', import.meta.url));
const UNAUTHORED = /^(\..*|node_modules|dist|fixtures)$/;
const files = [...filesUnder(root)];

const workspace = files
  .filter((file) => basename(file) === 'package.json' && dirname(relative(root, file)) !== '.')
  .map((file) => ({ ...JSON.parse(readFileSync(file, 'utf8')), folder: dirname(file) }));

/** Name to folder: our packages, and those they are built or tested with, such as the MCP SDKs. */
const installable = new Map([
  ...workspace
    .flatMap(({ dependencies, devDependencies, folder }) =>
      Object.keys({ ...dependencies, ...devDependencies }).map((name) => [
        name,
        join(folder, 'node_modules', name),
      ]),
    )
    .filter(([, folder]) => existsSync(folder)),
  ...workspace.map(({ name, folder }) => [name, folder]),
]);

const isPage = (file) =>
  ['README.md', 'SECURITY.md', 'CONTRIBUTING.md'].includes(basename(file)) ||
  (file.endsWith('.md') && file.startsWith(join(root, 'docs', sep)));

const examples = files.filter(isPage).flatMap((page) => {
  const owner = workspace.find((found) => !found.private && join(found.folder, 'README.md') === page);
  return jsBlocks(readFileSync(page, 'utf8')).map(({ line, code }, index) => ({
    place: `${relative(root, page)}:${line}`,
    code,
    // A package's first example must work with that package installed alone.
    packages: owner && index === 0 ? [owner.name] : [...installable.keys()],
  }));
});

describe.concurrent('examples', () => {
  for (const { place, code, packages } of examples) {
    test(place, async ({ expect }) => expect(await failureOf(code, packages)).toBeUndefined());
  }
});

// One that begins with an import is a whole program. They are small, so they share a process.
test('the examples in doc comments run', async ({ expect }) => {
  const programs = files
    .filter((file) => file.endsWith('.ts') && file.includes(`${sep}src${sep}`))
    .flatMap((file) => jsBlocks(readFileSync(file, 'utf8').replace(/^ *\* ?/gm, '')))
    .filter(({ code }) => /^import .* from '@actect\/(?!home)/.test(code))
    .map(
      ({ code }) => `{\n${code.replace(/^import (\{.*\}) from (.*);$/gm, 'const $1 = await import($2);')}}`,
    );
  expect(programs.length).toBeGreaterThan(0);
  expect(await failureOf(programs.join('\n'), [...installable.keys()])).toBeUndefined();
});

describe('the runner', () => {
  test('finds js blocks, also indented or with CRLF, and no others', ({ expect }) => {
    const page = ['```ts', 'a', '```', '````md', '```js', 'b', '```', '````', '  ```js', '  c', '  ```'];
    expect(jsBlocks(page.join('\r\n'))).toEqual([{ line: 9, code: 'c\n' }]);
    expect(examples.length).toBeGreaterThan(0);
  });

  test('joins a continued block to the one before it', ({ expect }) => {
    const page = ['```js', 'a', '```', 'Then:', '```js continued', 'b', '```'];
    expect(jsBlocks(page.join('\n'))).toEqual([{ line: 1, code: 'a\nb\n' }]);
  });

  test('reports an example that throws, or imports what is not installed', async ({ expect }) => {
    expect(await failureOf('throw new Error("broken")', [])).toContain('Error: broken');
    expect(await failureOf('import "@actect/core"', ['@actect/ect'])).toContain('ERR_MODULE_NOT_FOUND');
  });
});

function* filesUnder(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (UNAUTHORED.test(entry.name)) continue;
    if (entry.isDirectory()) yield* filesUnder(join(folder, entry.name));
    else yield join(folder, entry.name);
  }
}

function jsBlocks(markdown) {
  const text = markdown.replaceAll('\r\n', '\n');
  const programs = [];
  for (const block of text.matchAll(/^( *)(`{3,})(\w*)(.*)\n([\s\S]*?)^ *\2 *$/gm)) {
    const [, indent, , language, remark, body] = block;
    if (language !== 'js' && language !== 'javascript') continue;
    const code = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    if (remark.trim() === 'continued') programs.at(-1).code += code;
    else programs.push({ line: text.slice(0, block.index).split('\n').length, code });
  }
  return programs;
}

/** What went wrong, or `undefined` if the program exited with 0 by itself. */
async function failureOf(code, packages) {
  const project = mkdtempSync(join(tmpdir(), 'actect-docs-'));
  try {
    for (const name of packages) {
      const link = join(project, 'node_modules', name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(realpathSync(installable.get(name)), link, 'junction');
    }
    const [program, cwd] = [join(project, 'example.mjs'), join(project, 'empty')];
    writeFileSync(program, code);
    mkdirSync(cwd);
    // NODE_PATH, which pnpm's command shims set, would let an example find more than was installed.
    const env = { ...process.env, NODE_PATH: '', ACTECT_HOME: join(project, 'home') };
    const options = { cwd, env, timeout: 45_000, killSignal: 'SIGKILL' };
    const error = await new Promise((resolve) =>
      execFile(process.execPath, [program], options, resolve).stdin.end(),
    );
    return error?.killed ? 'it did not exit by itself' : error?.message;
  } finally {
    rmSync(project, { recursive: true, force: true });
  }
}

test('every link in a page leads to a file that exists, and to a heading that it has', ({ expect }) => {
  const anchorsOf = (page) =>
    [...readFileSync(page, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
      heading
        .trim()
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = files.filter(isPage).flatMap((page) =>
    [
      ...readFileSync(page, 'utf8')
        .replace(/```.*?```|`[^`\n]*`/gs, 'code')
        .matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g),
    ]
      .filter(([, path, anchor]) => {
        const target = path === '' ? page : join(dirname(page), path);
        return (
          !existsSync(target) ||
          (anchor !== '' && target.endsWith('.md') && !anchorsOf(target).includes(anchor))
        );
      })
      .map(([link]) => `${relative(root, page)}: ${link}`),
  );
  expect(broken).toEqual([]);
});
