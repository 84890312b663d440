import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';

// Tests reach only loopback. With this set, each of the hundreds of processes that they start would first
// parse every certificate authority, which triples the time that Node takes to start.
delete process.env.NODE_EXTRA_CA_CERTS;

const LIBRARIES = ['{packages/*,conformance-vectors,bench}/test/**/*.test.ts'];

/** A mocked module, a polyfill or a global provider of OpenTelemetry would stay for the next file in the process. */
const CHANGE_THE_PROCESS = [
  'packages/core/test/**/*.test.ts',
  ...testsWith(/vi\.(mock|doMock)\(|setGlobal|reflect-metadata/),
];

/** These start many processes, so they are not in the quick `pnpm test`. CI runs them with `pnpm test:processes`. */
const START_PROCESSES = [
  'apps/cli/test/{authority,authority-model,config,everything,guard-server,pins,presets}.test.ts',
  'apps/cli/test/{console,console-ledger,login,relay,relays,remote,serve,servers-page,whole-host}.test.ts',
  'apps/cli/test/{remote-page,segment-kills,serve-all,team-page,team-replicas,telemetry}.test.ts',
  'apps/cli/test/report-page.test.ts',
  'apps/cli/test/signing-program.test.ts',
  'apps/cli/test/{shell-blocks,shell-pages,tutorial-page}.test.ts',
  'apps/cli/test/{ledger-index,python,python-http,segments,witnesses}.test.ts',
  'apps/poc/test/commands.test.ts',
  'conformance-vectors/test/runner.test.ts',
  'packages/jep-ledger/test/durability.test.ts',
  'packages/store/test/guards-*.test.ts',
];

// Without the default, the search for tests would follow every link between the workspace's packages.
const NOT_QUICK = [...configDefaults.exclude, ...START_PROCESSES];

function testsWith(pattern) {
  const here = (path) => new URL(path, import.meta.url);
  return readdirSync(here('packages'))
    .map((name) => `packages/${name}/test`)
    .filter((folder) => existsSync(here(folder)))
    .flatMap((folder) => readdirSync(here(folder)).map((file) => `${folder}/${file}`))
    .filter((file) => file.endsWith('.test.ts') && pattern.test(readFileSync(here(file), 'utf8')));
}

export default defineConfig({
  test: {
    setupFiles: ['test/setup.ts'],
    // More than the cores, because many tests wait for a disk, a timer or another process.
    maxWorkers: availableParallelism() + 2,
    // Generous on purpose: these catch a hang, and speed is measured in bench/.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Built packages load as Node would load them for a user, once, not through Vite.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      {
        extends: true,
        test: {
          name: 'alone',
          include: ['apps/*/test/**/*.test.ts', 'test/*.test.ts', ...CHANGE_THE_PROCESS],
          exclude: NOT_QUICK,
        },
      },
      { extends: true, test: { name: 'processes', include: START_PROCESSES } },
      // These files take turns in a few processes, so the built packages load and warm up once.
      {
        extends: true,
        test: {
          name: 'shared',
          include: LIBRARIES,
          exclude: [...NOT_QUICK, ...CHANGE_THE_PROCESS],
          isolate: false,
        },
      },
    ],
  },
});
