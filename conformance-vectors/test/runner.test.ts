import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CompactSign, calculateJwkThumbprint } from 'jose';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { readCases } from '../src/files.js';
import { addMissing } from '../src/generate/add-missing.js';
import { recipes } from '../src/generate/ect.js';
import { testKey } from '../src/generate/fixtures.js';

const bin = fileURLToPath(new URL('../bin/actect-conformance.js', import.meta.url));
const implementation = new URL('../dist/runner/implementation.js', import.meta.url);
const cases = await readCases('ect');

let cwd: string;
beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), 'actect conformance '));
});
afterEach(() => rmSync(cwd, { recursive: true }));

function write(path, text) {
  mkdirSync(dirname(join(cwd, path)), { recursive: true });
  writeFileSync(join(cwd, path), text);
}

function run(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...args], { cwd, encoding: 'utf8' });
  return { status, stdout, stderr, summary: stdout.trimEnd().split('\n').at(-1) };
}

/** Runs the ECT suite through an honest adapter, but for what `fault` does to `answer` first. */
function runAdapter(fault, ...args) {
  write(
    'adapter.mjs',
    `import { createInterface } from 'node:readline';
    import { builtIn } from '${implementation}';
    for await (const line of createInterface({ input: process.stdin })) {
      const request = JSON.parse(line);
      let answer = { id: request.id, ...(await builtIn(request.suite, request)) };
      ${fault};
      process.stdout.write(JSON.stringify(answer) + '\\r\\n');
    }`,
  );
  return run('--suite', 'ect', '--adapter', `"${process.execPath}" adapter.mjs`, ...args);
}

describe('--adapter', () => {
  test('an honest adapter passes, and is told nothing that gives the verdict away', () => {
    const { status, stdout, stderr, summary } = runAdapter(
      'console.error(Object.keys(request) + typeof request.id)',
    );
    expect([status, summary]).toEqual([0, `${cases.length} passed, 0 failed`]);
    expect(stdout).toMatch(new RegExp(`^ect +${cases.length} +0 +0$`, 'm'));
    expect(new Set(stderr.trim().split('\n'))).toEqual(new Set(['version,id,suite,operation,inputnumber']));
  });

  test.each([
    ['exits', 'process.exit(1)', 'exited without an answer'],
    ['reports an error', `answer.error = 'bug'`, 'the adapter failed: bug'],
    ['logs to stdout', String.raw`console.log('\x1b[2Jdebug')`, String.raw`stderr: \u{1b}[2Jdebug`],
    ['answers another request', 'answer.id = 0', "lacks the request's id"],
    ['gives no code', 'delete answer.code', 'neither an acceptance'],
    ['gives another code', `answer.code = 'ECT_TYPE'`, 'got the refusal ECT_TYPE'],
    ['accepts', 'answer.valid = true', 'got acceptance'],
  ])('one that %s instead of refusing fails that case alone', (_, fault, reason) => {
    const { status, stdout, summary } = runAdapter(`if (answer.code === 'ECT_REVOKED') ${fault}`);
    expect([status, summary]).toEqual([1, `${cases.length - 1} passed, 1 failed`]);
    expect(stdout).toMatch(/^FAILED ect\/keys\/revoked: /);
    expect(stdout).toContain(reason);
  });

  test('a wrong output fails', () => {
    const { stdout } = runAdapter('if (answer.output?.level === 3) answer.output.level = 2');
    expect(stdout).toContain('FAILED ect/levels/three: expected the output');
  });

  test('what an adapter mints is verified', () => {
    const { stdout } = runAdapter(`if (request.input.key) answer.output.token += 'AA'`);
    expect(stdout).toContain('FAILED ect/create/root: our verifier rejects the output: ECT_SIGNATURE');
  });

  test('unsupported cases neither pass nor fail, and nothing passing is no success', () => {
    const decline = `answer = { id: request.id, unsupported: 'not yet' }`;
    const some = runAdapter(`if (request.operation === 'create') ${decline}`, '--json');
    expect(some.status).toBe(0);
    expect(JSON.parse(some.stdout).results).toContainEqual({
      suite: 'ect',
      id: 'create/root',
      status: 'unsupported',
      detail: 'not yet',
    });
    expect(runAdapter(decline)).toMatchObject({ status: 1, summary: '0 passed, 0 failed' });
  });

  // spawnSync returns only once every process that holds the inherited stderr has gone.
  test('one that hangs is ended, and in the end given up', () => {
    const { status, stdout, summary } = runAdapter(
      'await new Promise(() => setInterval(() => {}, 1000))',
      '--timeout',
      '0.2',
    );
    expect([status, summary]).toEqual([1, `0 passed, ${cases.length} failed`]);
    expect(stdout.match(/no answer within/g)).toHaveLength(3);
  });
});

describe('--external', () => {
  const number = (canonical) =>
    JSON.stringify({ numbers: [{ ieee754Hex: '3ff0000000000000', canonical }] }, null, 2);

  test('takes a relative path, absent folders and lists, CRLF and a byte order mark', () => {
    write('data/jcs/jcs.json', `\ufeff${number('1').replaceAll('\n', '\r\n')}`);
    expect(run('--', '--external', 'data')).toMatchObject({ status: 0, summary: '1 passed, 0 failed' });
  });

  test('names a failing case and an unreadable file', () => {
    write('data/jcs/jcs.json', number('1.0'));
    write('data/jose/jws.json', '{');
    const { status, stdout, summary } = run('--external', 'data');
    expect([status, summary]).toEqual([1, '0 passed, 2 failed']);
    expect(stdout).toMatch(/FAILED jcs\/number 3ff0000000000000.*\n.*jws\.json is not JSON/);
  });

  test('finding no case is a failure', () => {
    expect(run('--external', '.')).toMatchObject({ status: 1, summary: '0 passed, 1 failed' });
  });

  test("checks JWS examples on both of core's paths", async () => {
    const file = { cases: [], thumbprints: [] };
    for (const alg of ['ES256', 'EdDSA']) {
      const key = (await testKey('example', alg)).exportJwk();
      const compact = await new CompactSign(Buffer.from('é')).setProtectedHeader({ alg }).sign(key);
      const [, signingInput, signature] = compact.match(/(.*)\.(.*)/);
      const texts = { headerText: JSON.stringify({ alg }), payloadText: 'é' };
      file.cases.push({
        id: alg,
        alg,
        deterministic: alg === 'EdDSA',
        key,
        ...texts,
        signingInput,
        signature,
        compact,
      });
      file.thumbprints.push({ source: alg, key, sha256: await calculateJwkThumbprint(key) });
    }
    file.thumbprints[0].sha256 = hash('sha256', 'wrong', 'base64url');
    write('jose/jws.json', JSON.stringify(file));
    const { stdout, summary } = run('--external', '.');
    expect(summary).toBe('10 passed, 2 failed');
    expect(stdout).toContain('FAILED jose/thumbprint of ES256 (portable)');
  });
});

test.each([
  [['--suite', 'nope'], 'there is no suite "nope"'],
  [['--external', 'nowhere'], 'nowhere'],
  [['--external', '.', '--adapter', 'true'], 'takes no --adapter'],
  [['--adapter', 'true', '--timeout', 'soon'], '--timeout'],
  [['--nope'], '--nope'],
])('%j is bad usage', (args, message) => {
  expect(run(...args)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('the generator adds missing cases and leaves stored ones as they are', async () => {
  const [first, second] = recipes;
  const stored = () => readFileSync(join(cwd, 'envelope.json'), 'utf8');
  await addMissing('ect', [first], cwd);
  const before = stored();
  const changed = { ...first, input: () => ({ token: 'another' }) };
  expect(await addMissing('ect', [changed], cwd)).toEqual([]);
  expect(stored()).toBe(before);
  expect(await addMissing('ect', [second, changed], cwd)).toEqual([second.id]);
  expect(JSON.parse(stored()).cases).toMatchObject([JSON.parse(before).cases[0], { id: second.id }]);
});
