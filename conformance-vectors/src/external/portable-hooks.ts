// Module hooks that load a second copy of a package as a browser would resolve it.
import type { ResolveHook } from 'node:module';

const PREFIX = 'portable:';
const MARK = '?portable';

export const resolve: ResolveHook = async (specifier, context, next) => {
  const isEntry = specifier.startsWith(PREFIX);
  if (!isEntry && !context.parentURL?.endsWith(MARK)) return next(specifier, context);
  const name = isEntry ? specifier.slice(PREFIX.length) : specifier;
  const resolved = await next(name, { ...context, conditions: ['import'] });
  if (resolved.url.startsWith('node:')) throw new Error(`the portable path imports ${resolved.url}`);
  return { ...resolved, url: resolved.url + MARK };
};
