import { expect, vi } from 'vitest';

async function load(name) {
  vi.resetModules();
  const { platform } = await import(`../../src/platform/${name}.ts`);
  vi.doMock('#platform', () => ({ platform }));
  const core = { ...(await import('../../src/index.js')), ...(await import('../../src/internal.js')) };
  expect(core.sha256).toBe(platform.sha256);
  return [name, core];
}

/** The whole package, once as Node loads it and once as a browser does. */
export const platforms = [await load('node'), await load('portable')];
