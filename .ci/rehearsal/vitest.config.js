import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: import.meta.dirname,
    tags: [{ name: 'once', description: 'Slow, and a second version of Node would show nothing new' }],
    maxWorkers: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    projects: [
      { extends: true, test: { name: 'readme', globalSetup: 'copy.js', include: ['readme.test.js'] } },
      { extends: true, test: { name: 'release', globalSetup: 'release.js', exclude: ['readme.test.js'] } },
    ],
  },
});
