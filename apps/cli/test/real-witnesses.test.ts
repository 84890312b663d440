// Other people's witnesses, enrolled as docs/witnesses.md says. ACTECT_TEST_WITNESSES names the folder in which .ci/full
// has built them and the Go adapter. Each listens on loopback alone, and gets none of the flags that make it call out.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { policyOf } from '../../../packages/jep-ledger/test/cosigner.js';
import { eventually, PROBE, Site, start } from './helpers.js';
import { makeCall, problemsOf, rewriteHistory, verdictOf } from './witness-stage.js';

const FOLDER = process.env.ACTECT_TEST_WITNESSES;
const POLICY = ['--witnesses', 'home/witnesses.policy'];

describe.runIf(FOLDER)('litewitness and omniwitness', () => {
  const operator = new Site();
  const options = {
    cwd: operator.folder,
    env: { PATH: `${FOLDER}:${process.env.PATH}`, SSH_AUTH_SOCK: operator.path('agent.sock') },
  };
  const lite = { name: 'lite' };
  const omni = { name: 'omni' };
  let site: Site;

  async function run(...command) {
    const running = start(command, options);
    expect(await running.exited, running.stderr).toBe(0);
    return running.stdout;
  }

  async function launch(witness, command) {
    witness.address ??= await freeAddress();
    witness.url = `http://${witness.address}`;
    witness.run = start([...command, '-listen', witness.address], options);
    await eventually(() => fetch(witness.url));
  }

  const stop = ({ run: { child, exited } }) => child.kill() && exited;
  const ownKey = async () => (await site.ok('trust', 'export', '--vkey')).trim();
  const originOf = (vkey) => vkey.split('+')[0];
  const witnessctl = (verb, vkey, ...more) =>
    run('witnessctl', verb, '-db', 'lite.db', '-origin', originOf(vkey), ...more);

  async function startLite() {
    const [, fingerprint] = (await run('ssh-keygen', '-lf', 'lite.key.pub')).split(' ');
    const flags = [
      '-name',
      'witness.test/lite',
      '-db',
      'lite.db',
      '-ssh-agent',
      'agent.sock',
      '-key',
      fingerprint,
    ];
    await launch(lite, ['litewitness', ...flags]);
    await eventually(() => expect(lite.run.stderr).toMatch(/vkey=.*\n/));
    lite.vkey = /vkey="?([^"\s]+)/.exec(lite.run.stderr)[1];
  }

  function startOmni(logKey) {
    operator.write('logs.yaml', `Logs:\n  - Origin: ${originOf(logKey)}\n    PublicKey: ${logKey}\n`);
    const flags = ['-private_key_path', 'omni.key', '-db_file', 'omni.db', '-additional_logs', 'logs.yaml'];
    // By default it serves its metrics on every interface.
    return launch(omni, ['omniwitness', '-metrics_listen', '', ...flags]);
  }

  beforeAll(async () => {
    site = await Site.create();
    await run('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', 'lite.key');
    start(['ssh-agent', '-D', '-a', options.env.SSH_AUTH_SOCK], options);
    await eventually(() => expect(existsSync(options.env.SSH_AUTH_SOCK)).toBe(true));
    await run('ssh-add', 'lite.key');
    await run(
      'generate_keys',
      '-origin',
      'witness.test/omni',
      '-out_priv',
      'omni.key',
      '-out_pub',
      'omni.pub',
    );
    omni.vkey = operator.read('omni.pub');
    await Promise.all([startLite(), startOmni(await ownKey())]);
    site.write('home/witnesses.policy', policyOf([lite, omni]));
  });

  test('cosign a log once it is enrolled, even an empty one', async () => {
    expect((await site.run('checkpoint')).stderr).toMatch(
      /^actect: the witness "lite" .* does not know this log.*\n$/,
    );
    const logKey = await ownKey();
    await witnessctl('add-log', logKey);
    await witnessctl('add-key', logKey, '-key', logKey);
    expect(await site.run('checkpoint')).toMatchObject({ code: 0, stderr: '' });
  });

  test('follow a running guard, and catch up after an outage', async () => {
    await site.grant('m.act', '--allow', 'count');
    const host = await (await site.host('guard', 'm.act', PROBE)).initialize();
    const sizes = async () => (await site.json('status')).witnesses.map(({ size }) => size);
    const events = () => site.read('home/ledger.jsonl').split('\n').length - 1;
    expect((await host.call('count')).text).toBe('1');
    await eventually(async () => expect(await sizes()).toEqual([events(), events()]));

    await stop(lite);
    const before = events();
    expect((await host.call('count')).text).toBe('2');
    await eventually(async () => expect(await sizes()).toEqual([before, events()]));
    await eventually(async () => expect(await problemsOf(site)).toEqual(['witness_unavailable']));
    await startLite();
    await eventually(async () => expect(await sizes()).toEqual([events(), events()]));
    expect(await host.close()).toBe(0);
    expect(await verdictOf(site, ...POLICY, '--witnessed-since', '10m')).toEqual([0]);
  }, 180_000);

  test("Go's x/mod verifies the cosigned note that we keep, and the one in a bundle", async () => {
    await site.ok('export', '--out', 'run.bundle');
    expect(await verdictOf(site, 'run.bundle', ...POLICY)).toEqual([0]);
    const policy = `log ${await ownKey()}\n${site.read('home/witnesses.policy')}`;
    const kept = site.read('home/ledger.jsonl.cosignatures');
    const notes = [
      kept,
      JSON.parse(site.read('run.bundle').split('\n')[0]).checkpoint,
      kept.replace(/\n(?=\d)/, '\n1'),
    ];
    const adapter = start([join(FOLDER, 'adapter')]);
    const requestFor = (note) => ({
      version: 1,
      suite: 'jep-ledger',
      operation: 'verifyWitnessed',
      input: { note, policy },
    });
    adapter.child.stdin.end(notes.map((note) => JSON.stringify(requestFor(note))).join('\n'));
    await adapter.exited;
    const cosignatures = [{ name: 'witness.test/lite' }, { name: 'witness.test/omni' }];
    const accepted = { valid: true, output: { origin: 'log@test', cosignatures } };
    expect(adapter.stdout.trim().split('\n').map(JSON.parse)).toMatchObject([
      accepted,
      accepted,
      { valid: false },
    ]);
  });

  test("refuse a history that was rewritten and sealed again with the log's own key, as the audit does", async () => {
    await rewriteHistory(site);
    for (const grow of [() => {}, makeCall]) {
      await grow(site);
      expect((await site.run('checkpoint')).stderr.match(/has cosigned another history/g)).toHaveLength(2);
      expect(await verdictOf(site)).toEqual([0]);
      expect(await verdictOf(site, ...POLICY)).toEqual([
        1,
        'AUDIT_UNWITNESSED',
        'LEDGER_CHECKPOINT_MISMATCH',
      ]);
    }
    // Throwing away the cosignatures gets the keeper no new ones.
    site.write('home/ledger.jsonl.witnesses', '');
    await site.ok('checkpoint');
    expect(await problemsOf(site)).toEqual(['witness_conflict', 'witness_conflict']);
    expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED']);
  });

  test('both enrol the successor of a recovered log, and only litewitness takes a rotated key', async () => {
    async function enrol() {
      const logKey = await ownKey();
      await witnessctl('add-key', logKey, '-key', logKey);
      await stop(omni);
      await startOmni(logKey);
      await makeCall(site);
      return (await site.run('checkpoint')).stderr;
    }
    await site.ok('recover');
    await witnessctl('add-log', await ownKey());
    expect(await enrol()).toBe('');
    expect(await verdictOf(site, ...POLICY)).toEqual([0]);

    await site.ok('rotate', 'log');
    expect(await enrol()).toMatch(/^actect: the witness "omni" .* does not know this log, or its key.*\n$/);
  });
});

async function freeAddress() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}
