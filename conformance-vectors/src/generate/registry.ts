import type { Generator } from '../types.js';

/** By suite. Kept apart from the runner's registry because the generators are not published. */
export const GENERATORS: Record<string, () => Promise<Generator>> = {
  act: () => import('./act.js'),
  ect: () => import('./ect.js'),
  'http-sig': () => import('./http-sig.js'),
  'jep-ledger': () => import('./jep-ledger.js'),
  'mcp-bind': () => import('./mcp-bind.js'),
};
