// Each page builds to one module with no imports, so a copy of it is all that the published command needs.
import { copyFileSync } from 'node:fs';

const PAGES = { '@actect/viewer': 'report-page.js', '@actect/console': 'console-page.js' };

for (const [name, file] of Object.entries(PAGES))
  copyFileSync(new URL(import.meta.resolve(name)), new URL(`../dist/${file}`, import.meta.url));
