import { ActectError } from '@actect/core';
import { SUITES } from '../registry.js';
import type { Case, Suite, Verdict } from '../types.js';

export type Answer = Verdict | { readonly unsupported: string };

/** Whatever takes the suite. It is shown neither a case's name nor its verdict, and throws on a crash. */
export type Implementation = (suite: string, request: Pick<Case, 'operation' | 'input'>) => Promise<Answer>;

export function loadSuite(name: string): Promise<Suite> {
  const load = SUITES[name];
  if (!load) throw new Error(`there is no suite "${name}"`);
  return load();
}

/** The actect packages. */
export const builtIn: Implementation = async (suite, { operation, input }) => {
  const perform = (await loadSuite(suite)).operations[operation];
  if (!perform) throw new Error(`the suite has no operation "${operation}"`);
  try {
    // Through JSON, so that our output is judged exactly as an adapter's is.
    return JSON.parse(
      JSON.stringify({ valid: true, output: await perform(structuredClone(input) as never) }),
    );
  } catch (error) {
    if (error instanceof ActectError) return { valid: false, code: error.code };
    throw error;
  }
};
