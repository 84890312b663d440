import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { root: import.meta.dirname, maxWorkers: 2, testTimeout: 600_000, hookTimeout: 600_000 },
});
