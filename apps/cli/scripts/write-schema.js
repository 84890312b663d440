// Rewrites the published JSON Schemas from those in @actect/home. Run it after a build, then format the files.
import { writeFileSync } from 'node:fs';
import { configJsonSchema } from '@actect/home/internal/config/schema';
import { policyJsonSchema } from '@actect/home/internal/policy/schema';

for (const [name, schema] of Object.entries({ policy: policyJsonSchema(), config: configJsonSchema() })) {
  writeFileSync(new URL(`../${name}.schema.json`, import.meta.url), JSON.stringify(schema, undefined, 2));
}
