// The viewer builds to one module with no imports, so a copy of it is all that the published command needs.
import { copyFileSync } from 'node:fs';

copyFileSync(
  new URL(import.meta.resolve('@actect/viewer')),
  new URL('../dist/report-page.js', import.meta.url),
);
