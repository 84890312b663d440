// Adds the missing cases of the suites named on the command line, or of all of them.
import { suiteFolder } from '../files.js';
import { addMissing } from './add-missing.js';
import { GENERATORS } from './registry.js';

const named = process.argv.slice(2);
for (const suite of named.length > 0 ? named : Object.keys(GENERATORS)) {
  const load = GENERATORS[suite];
  if (!load) throw new Error(`there is no generator for "${suite}"`);
  const added = await addMissing(suite, (await load()).recipes, suiteFolder(suite));
  console.log(`${suite}: ${added.length} added`);
}
