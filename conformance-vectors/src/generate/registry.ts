import type { Generator } from '../types.js';

/** By suite. Kept apart from the runner's registry because the generators are not published. */
export const GENERATORS: Record<string, () => Promise<Generator>> = {
  ect: () => import('./ect.js'),
};
