// re2js takes tens of milliseconds to load, so Node loads it only when a mandate has a pattern.
import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';

export const loadRe2 = (): typeof RE2JS => createRequire(import.meta.url)('re2js').RE2JS;
