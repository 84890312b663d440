// Rewrites policy.schema.json from src/policy/schema.ts. Run it after a build, then format the file.
import { writeFileSync } from 'node:fs';
import { policyJsonSchema } from '../dist/policy/schema.js';

writeFileSync(
  new URL('../policy.schema.json', import.meta.url),
  JSON.stringify(policyJsonSchema(), undefined, 2),
);
