// Runs @modelcontextprotocol/conformance against a server that has the suite's tools: directly, where every check must
// pass, and through `actect serve`, where every difference must be explained. The suite cannot sign, so a proxy signs
// for it. Then the suite's scenarios of authorization test `actect login` and `actect guard`. Everything stays on loopback.
//
//   node apps/cli/scripts/mcp-conformance.js [FOLDER]
//
// The suite and the Node 24 that it needs are installed in FOLDER, by default a temporary one.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { importPrivateKey } from '@actect/core';
import { CallSigner, importTrust } from '@actect/mcp-bind';

const PACKAGES = ['@modelcontextprotocol/conformance@0.1.16', 'node@24'];

const HAS_RECEIPT = 'the suite wants an empty result, and this one holds a receipt in _meta';
const IS_JSON = 'a prompt reply is sent as JSON, so this check of event streams is not made';
const EITHER_WAY = {
  'ping/ping': HAS_RECEIPT,
  'logging-set-level/logging-set-level': HAS_RECEIPT,
};

/** The checks that differ, each with the reason. One that stops differing fails the run too. */
const EXPECTED_DIFFERENCES = {
  upstream: EITHER_WAY,
  stdio: {
    ...EITHER_WAY,
    'server-sse-multiple-streams/server-sse-streams-functional': IS_JSON,
    'server-sse-polling/server-sse-disconnect-resume': IS_JSON,
    'server-sse-polling/server-sse-priming-event': IS_JSON,
    'server-sse-polling/server-sse-retry-field': IS_JSON,
  },
};

/** The scenarios of authorization that do not pass, each with the reason. One that begins to pass fails the run too. */
const EXPECTED_FAILURES = {
  'auth/2025-03-26-oauth-metadata-backcompat':
    'its metadata names another issuer than was asked, against RFC 8414 §3.3',
  'auth/cross-app-access-complete-flow':
    "an extension, in which a company's identity provider stands in for the person",
};

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const server = here('../test/fixtures/conformance-server.js');
const scratch = mkdtempSync(join(tmpdir(), 'actect-conformance-'));
const tools = resolve(process.argv[2] ?? scratch);
const suite = join(tools, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
const inScratch = { cwd: scratch, env: { ...process.env, ACTECT_HOME: join(scratch, 'home') } };
const actect = (...args) => [here('../bin/actect.js'), ...args];
const children = [];

/** Starts a server, and gives the URL that it prints. */
async function startServer(args) {
  const child = spawn(process.execPath, args, { ...inScratch, stdio: ['ignore', 'pipe', 'ignore'] });
  children.push(child);
  let output = '';
  for await (const chunk of child.stdout.iterator({ destroyOnReturn: false })) {
    output += chunk;
    const [, url] = /^(http:\S+)\n/m.exec(output) ?? [];
    if (!url) continue;
    child.stdout.resume();
    return url;
  }
  throw new Error(`${args.join(' ')} did not start`);
}

async function startSigningProxy(url) {
  const read = (path) => readFileSync(join(scratch, path), 'utf8');
  const signedFetch = new CallSigner({
    mandate: read('m.act'),
    signer: await importPrivateKey(read('home/keys/agent.jwk')),
    keys: (await importTrust(read('home/trust.json'))).keys,
  }).fetchFor(url);
  const proxy = createServer(async (request, response) => {
    try {
      const {
        connection,
        host,
        'content-length': length,
        'transfer-encoding': coding,
        ...headers
      } = request.headers;
      const body = request.method === 'POST' ? (await buffer(request)).toString() : undefined;
      const answer = await signedFetch(url, { method: request.method, headers, body });
      response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
      await pipeline(answer.body ? Readable.fromWeb(answer.body) : [], response);
    } catch {
      response.destroy();
    }
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

/** Each check's status, by scenario and id. */
async function runSuite(url) {
  const out = mkdtempSync(join(scratch, 'results-'));
  const args = [suite, 'server', '--url', url, '--suite', 'all', '--output-dir', out];
  await once(
    spawn(join(tools, 'node_modules/node/bin/node'), args, { cwd: scratch, stdio: 'ignore' }),
    'close',
  );
  const statuses = new Map();
  for (const folder of readdirSync(out)) {
    const scenario = folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '');
    for (const { id, status } of JSON.parse(readFileSync(join(out, folder, 'checks.json'), 'utf8'))) {
      if (status !== 'INFO') statuses.set(`${scenario}/${id}`, status);
    }
  }
  if (![...statuses.values()].includes('SUCCESS')) throw new Error(`no check passed at ${url}`);
  return statuses;
}

function checkAuthorization() {
  const node = join(tools, 'node_modules/node/bin/node');
  const scenarios = execFileSync(node, [suite, 'list', '--client'], { encoding: 'utf8' }).match(/auth\/\S+/g);
  const client = `${process.execPath} ${here('mcp-conformance-client.js')}`;
  const start = ['--import', here('../test/fixtures/only-loopback.js'), suite, 'client', '--command', client];
  const failed = scenarios.filter((scenario) => {
    const args = [...start, '--timeout', '120000', '--scenario', scenario];
    const { status, stdout, stderr } = spawnSync(node, args, { cwd: scratch, encoding: 'utf8' });
    if ((status !== 0) !== scenario in EXPECTED_FAILURES) {
      console.log(`${scenario}: UNEXPECTED\n${stdout}${stderr}`);
      process.exitCode = 1;
    }
    return status !== 0;
  });
  console.log(`authorization: ${scenarios.length - failed.length} of ${scenarios.length} scenarios pass`);
  for (const scenario of failed)
    console.log(`  ${scenario} (${EXPECTED_FAILURES[scenario] ?? 'UNEXPECTED'})`);
}

function compare(way, direct, through) {
  const checks = new Set([...direct.keys(), ...through.keys()]);
  const expected = EXPECTED_DIFFERENCES[way] ?? {};
  const passed = (statuses) => [...statuses.values()].filter((status) => status === 'SUCCESS').length;
  console.log(
    `${way}: ${passed(through)} of ${through.size} checks pass; directly, ${passed(direct)} of ${direct.size}`,
  );
  for (const check of new Set([...checks, ...Object.keys(expected)])) {
    const differs = direct.get(check) !== through.get(check);
    if (differs !== check in expected) process.exitCode = 1;
    if (differs || check in expected) {
      console.log(
        `  ${check}: ${direct.get(check)} -> ${through.get(check)} (${expected[check] ?? 'UNEXPECTED'})`,
      );
    }
  }
}

try {
  if (!existsSync(suite)) {
    execFileSync('npm', [
      'install',
      '--prefix',
      tools,
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
      ...PACKAGES,
    ]);
  }
  const run = (...args) => execFileSync(process.execPath, actect(...args), { ...inScratch, stdio: 'pipe' });
  run('init');
  const grant = ['--allow-all', '--session', 'sampling'];
  run('grant', '--to', 'agent', ...grant, '--out', 'm.act', '--', process.execPath, server);

  const upstream = await startServer([server, '--http']);
  const direct = await runSuite(upstream);
  for (const [check, status] of direct) {
    if (status === 'SUCCESS') continue;
    console.log(`directly, ${check}: ${status}`);
    process.exitCode = 1;
  }
  const serve = actect('serve', '--listen', '127.0.0.1:0');
  const ways = {
    upstream: ['--upstream', upstream],
    stdio: ['--max-sessions-per-agent', '64', '--', process.execPath, server],
  };
  for (const [way, flags] of Object.entries(ways)) {
    compare(way, direct, await runSuite(await startSigningProxy(await startServer([...serve, ...flags]))));
  }
  checkAuthorization();
} finally {
  await Promise.all(children.map((child) => child.kill() && once(child, 'close')));
  rmSync(scratch, { recursive: true, force: true });
}
