// Builds bundle/, which is what the command runs and ships. Node spends more time on finding and linking hundreds of
// modules than on their code, and a host starts one guard for each server. Each `import()` stays a file of its own.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { noticesOf } from '@actect/viewer/notices';
import { build } from 'esbuild';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('bundle', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['dist/main.js'],
  // It is as deep as dist/, so a path from `import.meta.url` leads to the same file from both.
  outdir: 'bundle',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  // Only the conditions that Node has. Under esbuild's own "module", every start would load re2js.
  conditions: [],
  // The "main" of jsonc-parser hides its imports from bundlers.
  mainFields: ['module', 'main'],
  // Libraries in CommonJS ask for Node's own modules with `require`.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
});
writeFileSync('bundle/THIRD-PARTY-NOTICES.txt', `${noticesOf(metafile).join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
