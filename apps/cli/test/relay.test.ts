// What passes between a host and a server, and what happens when either misbehaves.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, type Host, isAlive, outcomeOf, PROBE, Site, WAYS } from './helpers.js';

let site: Site;
beforeAll(async () => {
  site = await Site.create();
  await site.grant('m.act', '--allow-all', '--', ...PROBE);
});

const call = (id, name, args) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;

describe.each(WAYS)('through %s', (way) => {
  let host: Host;
  beforeAll(async () => {
    const flags = ['--junk-timeout', '1s', '--max-message-bytes', '2000000'];
    host = await (await site.host(way, 'm.act', PROBE, flags)).initialize();
  });

  test('numbers and text keep their spelling in both directions', async () => {
    const args = '{"float":1.0,"exp":1e2,"text":"\\u00e9é😀"}';
    expect(outcomeOf(await host.exchange(900, call(900, 'line', args))).text).toContain(
      `"arguments":${args}`,
    );
    await host.call('numbers');
    expect(host.lines.at(-1)).toContain('{"big":9007199254740993,"float":1.0}');
  });

  test('a carriage return between tokens does not become a second line', async () => {
    const reply = await host.exchange(901, `${call(901, 'line', '{"a":\r1}')}\r`);
    expect(outcomeOf(reply).text).toContain('{"a": 1}');
  });

  test.each(
    [
      [902, call(902, 'count', '{"n":9007199254740993}'), 'JSON_INEXACT_NUMBER'],
      [903, call(903, 'count","name":"crash', '{}'), 'JSON_DUPLICATE_MEMBER'],
      [904, Buffer.from(call(904, 'count', '{"a":"\xff"}'), 'latin1'), 'JSON_ENCODING'],
      [null, `[${call(905, 'count', '{}')}]`, 'MCP_MESSAGE_BATCH'],
      [null, 'not json', 'JSON_SYNTAX'],
      [906, call(906, 'count', `{"a":"${'x'.repeat(17_000_000)}"}`), 'MCP_MESSAGE_TOO_LARGE'],
    ].map(([id, line, code]) => ({ id, line, code })),
  )('$code is answered under the id $id', async ({ id, line, code }) => {
    expect(outcomeOf(await host.exchange(id, line)).code).toBe(code);
  });

  test('many calls at once each run once', async () => {
    // The ways share the window that 300 overflows.
    const length = way === 'guard' ? 300 : 40;
    const replies = await Promise.all(Array.from({ length }, () => host.call('count')));
    expect(replies.map(({ text }) => Number(text)).sort((a, b) => a - b)).toEqual(
      replies.map((_, index) => index + 1),
    );
  });

  test('a large result passes, and one over the limit fails its call alone', async () => {
    expect((await host.call('big', { bytes: 1_500_000 })).text).toHaveLength(1_500_000);
    expect((await host.call('big', { bytes: 3_000_000 })).text).toContain('--max-message-bytes');
  });

  test('neither the home nor a token reaches the server', async () => {
    const seen = (await host.call('surroundings')).text + (await host.call('line')).text;
    expect(seen).not.toMatch(/ACTECT_|actect\/nonce|eyJ/);
    expect(seen).not.toContain(site.home);
  });

  test('junk ends a call with a reason, and the server is told', async () => {
    expect((await host.call('noisy')).text).toBe('done');
    expect((await host.call('junk')).text).toContain('not JSON-RPC');
    expect(JSON.parse((await host.call('received')).text)).toContain('notifications/cancelled');
    expect(host.run.stdout + host.run.stderr + host.gateway?.stderr).not.toContain('hunter2');
  });

  test('a cancelled call is closed in the ledger', async () => {
    const said = host.messages.length;
    host.write(call(907, 'hang', '{}'));
    await eventually(() => expect(host.messages.length).toBeGreaterThan(said));
    host.send({ method: 'notifications/cancelled', params: { requestId: 907 } });
    await eventually(async () =>
      expect(await site.log('-n', '1')).toMatchObject([{ tool: 'hang', outcome: 'cancelled' }]),
    );
  });

  test('a crash is an error with the exit code, and leaves no call open', async () => {
    expect(await host.call('crash')).toMatchObject({
      code: 'MCP_UPSTREAM_FAILED',
      text: expect.stringContaining('exited with code 3'),
    });
    if (way === 'guard') expect(await host.run.exited).toBe(1);
    // The session went with its process, so `connect` opens another.
    else expect((await host.call('count')).text).toBe('1');
    const calls = await site.log('--outcome', 'open,interrupted', '-n', '3');
    expect(calls.map(({ tool, outcome }) => `${tool} ${outcome}`)).toEqual(
      ['big', 'junk', 'crash'].map((tool) => `${tool} interrupted`),
    );
  });

  test('silence ends a call with a reason', async () => {
    const silent = await site.host(
      way,
      'm.act',
      [process.execPath, '-e', 'process.stdin.resume()'],
      ['--call-timeout', '1s'],
    );
    const { error } = await silent.request('initialize', { protocolVersion: '2025-11-25', capabilities: {} });
    expect(error.message).toContain('no reply or progress for 1s');
  });
});

describe('guard', () => {
  const open = async (mandate = 'm.act', flags = []) =>
    (await site.host('guard', mandate, PROBE, flags)).initialize();

  test.for(['SIGTERM', 'SIGKILL', 'the end of its input'])(
    'leaves no process behind after %s',
    async (cause) => {
      const host = await open();
      const pids = JSON.parse((await host.call('dig_in')).text);
      if (cause.startsWith('SIG')) host.run.child.kill(cause);
      else host.run.child.stdin.end();
      expect(await host.run.exited).toBe(cause === 'SIGKILL' ? null : 0);
      expect(host.run.stderr).toContain('probe got SIGTERM');
      await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
    },
  );

  test('does not pass on a reply with neither result nor error', async () => {
    const host = await open('m.act', ['--junk-timeout', '1s']);
    expect((await host.call('hollow')).text).toContain('not JSON-RPC');
  });

  test('answers what was piped in before its input ended', async () => {
    const host = await site.host('guard', 'm.act', PROBE);
    const reply = host.call('slow', { ms: 300, say: 'late' });
    expect(await host.close()).toBe(0);
    expect((await reply).text).toBe('late');
  });

  test('gives up on a program that prints only junk', async () => {
    const program = [process.execPath, '-e', 'console.log("usage"); process.stdin.resume()'];
    const host = await site.host('guard', 'm.act', program, ['--junk-timeout', '1s']);
    await eventually(() => expect(host.run.stderr).toContain('the line is dropped'));
    expect((await host.call('count')).text).toContain('printed only what is not JSON-RPC');
  });

  test('names a program that cannot be started', async () => {
    const { code, stdout, stderr } = await site.run('guard', '--mandate', 'm.act', '--', './no-such-server');
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(/cannot start "\.\/no-such-server".*CLI_SERVER_UNSTARTABLE/);
  });

  test('several share a home, and with it a budget and one chain', async () => {
    await site.grant('five.act', '--allow', 'count', '--max-calls', '5');
    const hosts = await Promise.all([open('five.act'), open('five.act')]);
    const replies = await Promise.all(hosts.flatMap((host) => [1, 2, 3, 4].map(() => host.call('count'))));
    expect(replies.map(({ code }) => code ?? 'ran').sort()).toEqual([
      ...Array(3).fill('MCP_BUDGET_SPENT'),
      ...Array(5).fill('ran'),
    ]);
    await Promise.all(hosts.map((host) => host.close()));
  });

  test('an expired mandate says how to renew it, and that works without a restart', async () => {
    await site.grant('brief.act', '--allow', 'count', '--ttl', '1s');
    const host = await site.host('guard', 'brief.act', PROBE);
    await eventually(async () =>
      expect((await host.call('count')).text).toContain(`actect renew ${site.path('brief.act')}`),
    );
    await site.ok('renew', 'brief.act', '--ttl', '1h');
    expect((await host.call('count')).code).toBeUndefined();
    site.write('brief.act', 'oops');
    expect((await host.call('count')).code).toBe('CLI_FILE_MALFORMED');
  });

  test('refuses at once a mandate for another server, and takes it under that --aud', async () => {
    await site.grant('other.act', '--allow', 'count', '--aud', 'files');
    const refused = await site.run('guard', '--mandate', 'other.act', '--', ...PROBE);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/give --aud.*ACT_AUDIENCE/) });
    const host = await open('other.act', ['--aud', 'files', '--observe', '--keep-requests', '1h']);
    expect((await host.call('line', { kept: 'by-choice' })).text).toContain('by-choice');
    await host.close();
    expect(await site.log('-n', '1')).toMatchObject([
      { tool: 'line', enforced: false, refusal: { code: 'ACT_ACTION_NOT_GRANTED' } },
    ]);
    expect(readFileSync(`${site.home}/state.db`, 'latin1')).toContain('by-choice');
  });

  test('carries on through the rotation of every key, and stops when one is compromised', async () => {
    const host = await open();
    const follower = site.start('log', '--follow', '--tool', 'pid');
    for (const name of ['agent', 'server', 'user', 'log']) await site.ok('rotate', name);
    expect((await host.call('pid')).code).toBeUndefined();
    await eventually(() => expect(follower.stdout).toMatch(/succeeded +agent@test +pid/));
    await site.ok('checkpoint', '--out', 'sealed');
    expect(await site.json('inspect', 'sealed')).toMatchObject([{ kind: 'checkpoint', status: 'valid' }]);
    expect(await site.ok('verify', '--checkpoint', 'sealed')).toContain('log@test');

    await site.ok('trust', 'remove', 'user', '--compromised');
    expect((await host.call('pid')).code).toBe('ACT_KEY_COMPROMISED');
    expect(await host.close(), host.run.stderr).toBe(0);
  });
});
