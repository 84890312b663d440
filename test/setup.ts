import fc from 'fast-check';
import { afterAll, vi } from 'vitest';

// Property tests repeat exactly. Set ACTECT_TEST_SEED to explore other inputs.
fc.configureGlobal({ seed: Number(process.env.ACTECT_TEST_SEED ?? 9421) });

// The next file may run in this process. It gets real clocks and functions, and fresh copies of the helpers.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.resetModules();
});
