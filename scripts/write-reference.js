// Rewrites the manual's generated pages. "pnpm reference" builds first, and formats them afterwards.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PAGES } from './reference/pages.js';
import { root } from './workspace.js';

for (const [path, generate] of Object.entries(PAGES)) writeFileSync(join(root, path), generate());
