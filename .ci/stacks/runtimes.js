// How each runtime runs a program, and serves a module that exports `{ fetch }`.
import { join } from 'node:path';
import { build } from 'esbuild';
import { runInChromium } from '../rehearsal/browser.js';
import { freePort, installed } from './project.js';

// The makers' own binaries. Their wrappers would need install scripts, which may download.
const isArm = process.arch === 'arm64';
const binary = (path) => join(installed, 'node_modules', path);
const BUN = [binary(`@oven/bun-linux-${isArm ? 'aarch64' : 'x64'}/bin/bun`), '--no-install'];
const DENO = binary(`@deno/linux-${process.arch}-glibc/deno`);
const DENO_OPTIONS = ['--allow-all', '--cached-only', '--no-lock', '--no-check'];
const WORKERD = binary(`@cloudflare/workerd-linux-${isArm ? 'arm64' : '64'}/bin/workerd`);

export function runtimesIn({ folder, run, write, serving }) {
  /** `start` gives the command for a module and a port. `work` gets the origin. */
  const server = (start) => async (module, work) => {
    const port = await freePort();
    return serving(await start(module, port), port, () => work(`http://127.0.0.1:${port}`));
  };
  async function programFor(probe, given) {
    const call = `await probe(${JSON.stringify(given)})`;
    await write('program.js', `import probe from './${probe}'; console.log(JSON.stringify(${call}));`);
    return join(folder, 'program.js');
  }
  const runner =
    (...command) =>
    async (probe, given) =>
      JSON.parse(await run(...command, await programFor(probe, given)));

  const workerd = server(async (module, port) => {
    // As Wrangler resolves imports.
    const resolution = { platform: 'browser', conditions: ['workerd', 'worker', 'browser'] };
    const files = { entryPoints: [join(folder, module)], outfile: join(folder, 'worker.js') };
    await build({ ...files, ...resolution, bundle: true, format: 'esm', logLevel: 'silent' });
    await write(
      'workerd.capnp',
      `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (
        services = [
          (name = "main", worker = (modules = [(name = "worker.js", esModule = embed "worker.js")], compatibilityDate = "2026-01-01")),
          (name = "internet", network = (allow = [])),
        ],
        sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
      );`,
    );
    return [WORKERD, 'serve', 'workerd.capnp'];
  });

  return {
    Node: {
      probe: runner('node'),
      serve: server(async (module, port) => {
        const start = `serve({ fetch: app.fetch, hostname: '127.0.0.1', port: ${port} })`;
        await write(
          'serve.js',
          `import { serve } from '@hono/node-server'; import app from './${module}'; ${start}`,
        );
        return ['node', 'serve.js'];
      }),
    },
    Bun: {
      probe: runner(...BUN),
      serve: server((module, port) => [...BUN, `--port=${port}`, module]),
    },
    Deno: {
      probe: runner(DENO, 'run', ...DENO_OPTIONS),
      serve: server((module, port) => [
        DENO,
        'serve',
        ...DENO_OPTIONS,
        '--host=127.0.0.1',
        `--port=${port}`,
        module,
      ]),
    },
    workerd: {
      async probe(probe, given) {
        const answer = `async () => Response.json(await probe(${JSON.stringify(given)}))`;
        await write('program.js', `import probe from './${probe}'; export default { fetch: ${answer} };`);
        return workerd('program.js', async (origin) => (await fetch(origin)).json());
      },
      serve: workerd,
    },
    Browser: {
      probe: async (probe, given) => JSON.parse(await runInChromium(await programFor(probe, given))),
    },
  };
}
