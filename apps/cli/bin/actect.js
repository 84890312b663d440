#!/usr/bin/env node
import { createRequire } from 'node:module';

// With `import`, Node would first scan the file for its exports.
const { main } = createRequire(import.meta.url)('../bundle/main.cjs');

process.exitCode = await main(process.argv.slice(2));
