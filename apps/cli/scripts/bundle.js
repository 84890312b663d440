// Builds bundle/, which is what the command runs and ships. Node spends more time on finding and linking hundreds of
// modules than on their code, and a host starts one guard for each server. What `import()` names still loads on demand.
//
// The pages use esbuild, but it cannot split this code: whatever imports one name from a package would load all of it.
import { readFileSync, writeFileSync } from 'node:fs';
import { noticesOf } from '@actect/viewer/notices';
import { build } from 'rolldown';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** The stages in which `guard --server` loads. Each is one file, with all that it imports and no earlier stage has. */
const STAGES = [
  { name: 'program', tags: ['$initial'] },
  { name: 'server-start', test: /dist.commands.guard-server\.js$/ },
  { name: 'guard', test: /dist.relay.applied-server\.js$/ },
];

const { output } = await build({
  input: 'dist/main.js',
  platform: 'node',
  external: Object.keys(dependencies),
  preserveEntrySignatures: 'allow-extension',
  resolve: {
    // Only the condition that Node has. Under "module", which bundlers add, every start would load re2js.
    conditionNames: ['node'],
    // The "main" of jsonc-parser hides its imports from bundlers.
    mainFields: ['module', 'main'],
  },
  checks: { ineffectiveChunkOptimization: false },
  onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
  output: {
    // It is as deep as dist/, so a path from `import.meta.url` leads to the same file from both.
    dir: 'bundle',
    cleanDir: true,
    // Node loads CommonJS faster.
    format: 'cjs',
    strict: true,
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name]-[hash].cjs',
    comments: { jsdoc: false, annotation: false },
    codeSplitting: { groups: STAGES },
  },
});

const notices = noticesOf(output.flatMap(({ moduleIds }) => moduleIds));
writeFileSync('bundle/THIRD-PARTY-NOTICES.txt', `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
