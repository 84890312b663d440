import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: [
      '{packages,apps}/*/test/**/*.test.ts',
      '{conformance-vectors,bench}/test/**/*.test.ts',
      'test/*.test.ts',
    ],
    setupFiles: ['test/seed.ts'],
    // Generous on purpose: these catch a hang, and speed is measured in bench/.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Built packages load as Node would load them for a user, once, not through Vite.
    server: { deps: { external: [/\/dist\//] } },
  },
});
