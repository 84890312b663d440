import { describe, expect, onTestFinished, test } from 'vitest';
import { JEPMCPWrapper, ReplayVerifier } from '../src/node/index.js';
import { collect, readText, storedEvents, tempPath } from './helpers.js';

function setup(options?) {
  const path = tempPath();
  const wrapper = new JEPMCPWrapper(path, options);
  onTestFinished(() => wrapper.close());
  const events = () => storedEvents(path);
  const states = () => events().map(({ execution_state }) => execution_state);
  const errors = async () => (await new ReplayVerifier(path, { compatible: true }).replay()).errors;
  return { path, wrapper, events, states, errors };
}

const thrower = (error) => () => {
  throw error;
};

describe('a wrapped tool', () => {
  test('stays synchronous, and runs between its stored events', () => {
    const { wrapper, events, states } = setup({
      defaultActor: 'agent',
      defaultAuthorityScope: { fs: 'read' },
    });
    function add(left, right) {
      expect(states()).toEqual(['requested', 'running']);
      return this.base + left + right;
    }
    const wrapped = wrapper.wrapTool('math.add', add);
    expect([wrapped.name, wrapped.length, wrapped.call({ base: 1 }, 2, 3)]).toEqual(['add', 2, 6]);
    const [requested, running, succeeded] = events();
    expect(requested).toMatchObject({
      actor: 'agent',
      authority_scope: { fs: 'read' },
      parent_event_id: null,
    });
    expect(running.parent_event_id).toBe(requested.event_id);
    expect(succeeded).toMatchObject({
      execution_state: 'succeeded',
      parent_event_id: running.event_id,
      metadata: {},
    });
  });

  test('that throws is failed, without its message', async () => {
    const { path, wrapper, events, errors } = setup();
    class QuotaError extends Error {}
    const error = new QuotaError('token hunter2');
    expect(wrapper.wrapTool('sync', thrower(error))).toThrow(error);
    await expect(wrapper.wrapTool('async', async () => thrower(error)())()).rejects.toBe(error);
    for (const at of [0, 3]) {
      expect(events()[at + 2].parent_event_id).toBe(events()[at].event_id);
      expect(events()[at + 2].metadata).toEqual({ error_type: 'QuotaError' });
    }
    expect(readText(path)).not.toContain('hunter2');
    expect(await errors()).toEqual([]);
  });

  test.each([
    [new TypeError('half \ud800'), { error_type: 'TypeError', error: 'half \ufffd' }],
    [new Error('x'.repeat(2_000_000)), { error_type: 'Error', error: 'x'.repeat(4096) }],
    [AbortSignal.abort().reason, { error_type: 'AbortError', error: 'This operation was aborted' }],
    ['text', { error_type: 'string', error: 'text' }],
    [Object.create(null), { error_type: 'object', error: '' }],
  ])('records error text by choice (%#)', async (error, metadata) => {
    const { wrapper, events } = setup({ recordErrorText: true });
    await expect(wrapper.callToolAsync('tool', thrower(error))).rejects.toBe(error);
    expect(events()[2].metadata).toEqual(metadata);
  });

  test('that returns isError is failed, and its result is unchanged', () => {
    const { wrapper, events } = setup({ recordErrorText: true });
    const result = { isError: true, content: [{ type: 'text', text: 'no such file' }, { type: 'image' }] };
    expect(wrapper.callTool('tool', () => result)).toBe(result);
    expect(events()[2]).toMatchObject({
      execution_state: 'failed',
      metadata: { error_type: 'ToolError', error: 'no such file' },
    });
  });

  test('that returns a promise ends when the promise does', async () => {
    const { wrapper, states } = setup();
    const pending = wrapper.wrapTool('tool', () =>
      new Promise(setImmediate).then(thrower(new Error('late'))),
    )();
    expect(states()).toEqual(['requested', 'running']);
    await expect(pending).rejects.toThrow('late');
    expect(states()).toEqual(['requested', 'running', 'failed']);
  });

  test('stays an async generator, or an async function that was bound', async () => {
    const { wrapper, states } = setup();
    async function* pages() {
      yield 1;
    }
    expect(await collect(wrapper.wrapTool('pages', pages)())).toEqual([1]);
    const pending = wrapper.wrapTool('bound', (async () => 2).bind(null))();
    // It has not blocked to write.
    expect(states()).toHaveLength(3);
    expect(await pending).toBe(2);
  });

  test('does not run if it cannot be recorded', async () => {
    const { wrapper, states } = setup();
    const options = { authorityScope: { when: new Date() } };
    const code = 'LEDGER_NOT_ENCODABLE';
    expect(() => wrapper.callTool('tool', expect.unreachable, options)).toThrow(
      expect.objectContaining({ code }),
    );
    await expect(wrapper.callToolAsync('tool', expect.unreachable, options)).rejects.toMatchObject({ code });
    expect(states()).toEqual([]);
  });

  test('returns its trace by choice', async () => {
    const { wrapper, events } = setup({ returnTrace: true });
    const traces = [wrapper.wrapTool('sync', () => 7)(), await wrapper.wrapTool('async', async () => 7)()];
    const expected = (at) => ({
      value: 7,
      callId: events()[at].call_id,
      startEvent: events()[at],
      endEvent: events()[at + 2],
    });
    expect(traces).toEqual([expected(0), expected(3)]);
  });
});

describe('a nested call', () => {
  test('links to the call that made it, among concurrent calls of one tool', async () => {
    const { wrapper, events, errors } = setup();
    const leaf = wrapper.wrapTool('leaf', () => {});
    const inner = wrapper.wrapTool('inner', async () => leaf(), { authorityScope: { net: null } });
    const outer = (actor) =>
      wrapper.callToolAsync('outer', () => inner(), { actor, authorityScope: { net: 1, fs: 2 } });
    await Promise.all(['a', 'b', 'c'].map(outer));
    const byId = new Map(events().map((event) => [event.event_id, event]));
    const nested = events().filter(
      (event) => event.execution_state === 'requested' && event.tool_name !== 'outer',
    );
    expect(nested).toHaveLength(6);
    for (const { actor, authority_scope, delegation_lineage, parent_event_id } of nested) {
      const caller = {
        actor,
        execution_state: 'running',
        delegation_lineage: delegation_lineage.slice(0, -1),
      };
      expect(byId.get(parent_event_id)).toMatchObject(caller);
      expect(authority_scope).toEqual({ net: null, fs: 2 });
    }
    expect(await errors()).toEqual([]);
  });

  test('in another archive continues the lineage without a link', async () => {
    const [first, second] = [setup({ defaultActor: 'first' }), setup({ defaultActor: 'second' })];
    first.wrapper.callTool('outer', () => second.wrapper.callTool('inner', () => {}));
    expect(second.events()[0]).toMatchObject({
      actor: 'first',
      delegation_lineage: ['outer', 'inner'],
      parent_event_id: null,
    });
    expect(await second.errors()).toEqual([]);
  });

  test('under a delegation by hand makes no link that replay would refuse', async () => {
    const { wrapper, events, errors } = setup();
    wrapper.callTool('outer', () =>
      wrapper.runtime.delegate('planner', () => wrapper.callTool('inner', () => {})),
    );
    expect(events()[2]).toMatchObject({
      delegation_lineage: ['outer', 'planner', 'inner'],
      parent_event_id: null,
    });
    expect(await errors()).toEqual([]);
  });
});

test('asActor starts a new root, and the context returns after it', () => {
  const { runtime } = setup({ defaultAuthorityScope: { fs: 'read' } }).wrapper;
  const root = {
    actor: 'mcp-client',
    delegationLineage: [],
    authorityScope: { fs: 'read' },
    parentEventId: null,
  };
  runtime.delegate('outer', () => {
    expect(runtime.asActor('bob', () => runtime.current())).toEqual({ ...root, actor: 'bob' });
    expect(
      runtime.asActor('bob', (context) => context.authorityScope, { authorityScope: { net: 1 } }),
    ).toEqual({ net: 1 });
    expect(runtime.current().delegationLineage).toEqual(['outer']);
  });
  expect(runtime.current()).toEqual(root);
});

test('the tracer records a delegation by hand, which later calls descend from', async () => {
  const { wrapper, events, errors } = setup();
  const { tracer, runtime } = wrapper;
  const handoff = await tracer.record({ toolName: 'handoff', state: 'delegated', metadata: { to: 'bob' } });
  const nested = () => wrapper.callTool('outer', () => wrapper.callTool('inner', () => {}));
  runtime.asActor('bob', nested, { parentEventId: handoff.event_id });
  for (const state of ['running', 'succeeded'])
    tracer.recordSync({ toolName: 'handoff', state, callId: handoff.call_id });
  expect(events()[1]).toMatchObject({ actor: 'bob', parent_event_id: handoff.event_id });
  expect(await errors()).toEqual([]);
});
