// What becomes of calls and sessions on the SDKs' session transports.
import { describe, expect, test, vi } from 'vitest';
import { SDKS, startSession } from './session-servers.js';
import { codeOf } from './world.js';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });
const codeFrom = (calling) => calling.then(codeOf, (error) => codeOf({ error }));

/** Starts a call on a resumable stream and hangs up. Gives the id of the last event that came. */
async function leaveWaiting({ client, call, waiting }) {
  let resumptionToken = '';
  const onresumptiontoken = (token) => {
    resumptionToken = token;
  };
  call('wait', { onresumptiontoken }).catch(() => {});
  await eventually(() => expect([waiting.length, resumptionToken !== '']).toEqual([1, true]));
  await client.close();
  return resumptionToken;
}

describe.each(Object.entries(SDKS))('in a session of %s', (_name, sdk) => {
  test.each([
    ['is revoked', 'MCP_MANDATE_REVOKED', false, ({ world, mandate }) => world.revoke(mandate)],
    ['expires', 'ACT_EXPIRED', true, ({ world }) => Object.assign(world.time, { offset: 86_400 })],
    ['loses its guard', 'MCP_GUARD_CLOSED', false, ({ world }) => world.guard.close()],
  ])('a running tool is cancelled when its mandate %s', async (_title, code, json, end) => {
    const session = await startSession(sdk, { json });
    const calling = codeFrom(session.call('wait'));
    await eventually(() => expect(session.waiting).toHaveLength(1));
    await end(session);
    expect(await calling).toBe(code);
    await eventually(() => expect(session.waiting[0].signal.aborted).toBe(true));
    expect(session.waiting[0].caller.signal.reason.code).toBe(code);
  });

  test('so is one whose caller has hung up and could resume it', async () => {
    const session = await startSession(sdk, { resumable: true });
    await leaveWaiting(session);
    // The hang-up reaches the guard before a later request is answered.
    await (await session.attach(session.transport.sessionId)).client.ping();
    expect(session.waiting[0].signal.aborted).toBe(false);
    await session.world.revoke(session.mandate);
    await eventually(() => expect(session.waiting[0].signal.aborted).toBe(true));
  });

  test('behind the middleware, a tool learns of it from its caller’s signal', async () => {
    const { world, mandate, waiting, call } = await startSession(sdk, { adapter: 'middleware' });
    const answered = call('wait');
    await eventually(() => expect(waiting).toHaveLength(1));
    const calling = codeFrom(call('wait'));
    await eventually(() => expect(waiting).toHaveLength(2));
    const signals = waiting.map(({ caller }) => caller.signal);
    waiting[0].finish();
    await answered;
    await world.revoke(mandate);
    expect(await calling).toBe('MCP_MANDATE_REVOKED');
    expect(signals.map(({ reason }) => reason?.code)).toEqual([undefined, 'MCP_MANDATE_REVOKED']);
  });

  test('a new client resumes a call on a transport of its own', async () => {
    const session = await startSession(sdk, { resumable: true });
    const resumptionToken = await leaveWaiting(session);
    const { call } = await session.attach(session.transport.sessionId);
    session.waiting[0].finish();
    expect(await call('wait', { resumptionToken })).toMatchObject({ content: [{ text: 'waited' }] });
    expect(session.waiting).toHaveLength(1);
  });

  test('a new client may use the ids of answered calls, but not that of an open one', async () => {
    const session = await startSession(sdk, { resumable: true });
    await session.call('pay');
    await leaveWaiting(session);
    const { call } = await session.attach(session.transport.sessionId);
    const codes = [];
    while (codes.length < 3) codes.push(await codeFrom(call('pay')));
    expect(codes).toEqual(['ran', 'ran', 'MCP_REQUEST_ID_IN_USE']);
  });

  describe('a lost session costs no budget', () => {
    const chargesIn = async (world) =>
      (await world.evidence('decision')).filter(({ charged }) => charged).length;

    test('once the server has accepted its DELETE', async () => {
      const { world, transport, attach } = await startSession(sdk);
      const { sessionId } = transport;
      await transport.terminateSession();
      await expect((await attach(sessionId)).call('pay')).rejects.toThrow('MCP_SESSION_UNKNOWN');
      expect(await chargesIn(world)).toBe(0);
    });

    test('once the server has answered a POST in it with 404', async () => {
      let isLost = false;
      const intercept = () => (isLost ? new Response(null, { status: 404 }) : undefined);
      const { world, client, call } = await startSession(sdk, { intercept });
      isLost = true;
      await expect(client.ping()).rejects.toThrow('Error POSTing');
      await expect(call('pay')).rejects.toThrow('MCP_SESSION_UNKNOWN');
      expect(await chargesIn(world)).toBe(0);
    });

    test.each(['wrap', 'middleware'])('if %s can ask whether the server has it', async (adapter) => {
      const hasSession = vi.fn(() => true);
      const { world, transport, call } = await startSession(sdk, { adapter, options: { hasSession } });
      expect(await codeFrom(call('pay'))).toBe('ran');
      hasSession.mockReturnValue(false);
      await expect(call('pay')).rejects.toThrow('MCP_SESSION_UNKNOWN');
      expect(hasSession).toHaveBeenLastCalledWith(transport.sessionId, 'agent');
      expect(await chargesIn(world)).toBe(1);
    });
  });

  test('a server without a route for GET, or that declines DELETE, keeps it', async () => {
    const statuses = { GET: 404, DELETE: 405 };
    const intercept = ({ method }) => statuses[method] && new Response(null, { status: statuses[method] });
    const { world, transport, attach } = await startSession(sdk, { intercept });
    await eventually(async () =>
      expect(await world.evidence('outcome')).toContainEqual(expect.objectContaining({ outcome: 'failed' })),
    );
    const { sessionId } = transport;
    await transport.terminateSession();
    expect(await codeFrom((await attach(sessionId)).call('pay'))).toBe('ran');
  });
});
