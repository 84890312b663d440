// Rewrites policy.schema.json from the schema in @actect/home. Run it after a build, then format the file.
import { writeFileSync } from 'node:fs';
import { policyJsonSchema } from '@actect/home/internal/policy/schema';

writeFileSync(
  new URL('../policy.schema.json', import.meta.url),
  JSON.stringify(policyJsonSchema(), undefined, 2),
);
