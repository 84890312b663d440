// For browsers and bundlers, which cannot load a module on demand without waiting for it.
import { RE2JS } from 're2js';

export const loadRe2 = (): typeof RE2JS => RE2JS;
