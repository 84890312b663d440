import { expect, test } from 'vitest';
import { formatAudit, formatGraph, formatMermaid } from '../src/index.js';
import { allow, audit, createWorld, STEP, sourceOf, story } from './world.js';

test('the verdict comes first, and keeps intact, sealed and complete apart', async () => {
  const { ledger, receipts } = await story();
  expect(
    formatAudit(await audit(ledger.source(), { heldReceipts: receipts.slice(0, 1) })),
  ).toMatchInlineSnapshot(`
    "VERIFIED. The evidence is intact and sealed. No call ran outside its mandate, as far as could be checked.

    Ledger log
      intact    yes, 48 events
      sealed    yes, by log
      complete  for the first 6 of 48 events, by evidence held elsewhere

    Contents
      12 calls (12 to tools): 6 allowed, 4 refused, 2 held for approval
      1 mandate, 1 approver's answer, 1 revocation, 1 receipt

    Not checked
      - The constraints on 1 call: the arguments were withheld.
      - Whether 1 approved call had the arguments that were approved: they were withheld.
      - Whether 1 later round, free of budget and approval, really continued the same call: the requests were withheld.

    Rests on
      - The guard's word for outcomes, for times within each ECT's short life, and that no tool ran unrecorded.
    "
  `);
  const cheated = await ledger.rewritten((events) => allow(events, STEP.ungranted));
  expect(
    formatAudit(await audit(cheated.source()))
      .split('\n')
      .slice(0, 4),
  ).toMatchInlineSnapshot(`
    [
      "FAILED. The evidence does not hold: 1 error.",
      "",
      "Errors",
      "  log, line 10: the guard allowed "mcp.delete", but the mandate does not grant "mcp.delete" [AUDIT_OUTSIDE_MANDATE, ACT_ACTION_NOT_GRANTED]",
    ]
  `);
  expect(formatAudit(await audit(sourceOf(ledger.text), { seal: 'unchecked' }))).toMatch(
    /^NOT FULLY SEALED.*sealed +no\n/s,
  );
});

test('the graph shows delegation, order, refusals and approvals, and hides plumbing', async () => {
  const world = createWorld();
  const server = await world.server();
  const root = await world.grant(['mcp.echo', 'mcp.fail'], {
    maxDepth: 1,
    oversight: { requires_approval_for: ['mcp.fail'] },
  });
  const agent = world.agent(root, { ledger: server.ledger });
  await agent.send(server, 'ping');
  await agent.call(server, 'fail');
  await server.answer();
  await agent.call(server, 'fail');
  await world.agent(await world.delegate(root)).call(server, 'delete');
  await agent.signer.finish();
  await server.revoke(root);
  const { run, sources } = await audit((await server.copy()).source(), { run: true });
  expect(formatGraph(run)).toMatchInlineSnapshot(`
    "m1 user to agent: "test"
      c2 fail: held for approval
      c3 fail: approved, failed, after c2
      r1 record of mcp.fail: completed
      v1 revoked by user
      m2 agent to helper: "test"
        c4 delete: refused (ACT_ACTION_NOT_GRANTED)
    "
  `);
  expect(formatMermaid(run)).toMatchInlineSnapshot(`
    "flowchart TD
      m1(["user to agent: #34;test#34;"])
      m2(["agent to helper: #34;test#34;"])
      c2["fail: held for approval"]:::stopped
      c3["fail: approved, failed"]
      c4["delete: refused (ACT_ACTION_NOT_GRANTED)"]:::stopped
      r1[["record of mcp.fail: completed"]]
      m1 ==> m2
      c2 --> c3
      m1 -.-> c2
      m2 -.-> c4
      m1 -.-> r1
      classDef stopped stroke:#b45309,stroke-dasharray:4
      classDef invalid stroke:#b91c1c,stroke-width:3px
    "
  `);
  expect(formatGraph(run, { plumbing: true })).toContain('c1 mcp.session.other: succeeded');
  // Receipts that lie in the very ledger that they name are not held elsewhere.
  expect(sources[0].complete).toEqual({ status: 'unknown' });
});

test('hostile text stays text', async () => {
  const hostile = '"]\nclick c1 href "x"\u001b[2J\u202e</script><img src=x>`**#35;%%{init}%%';
  const world = createWorld();
  const server = await world.server();
  await world.agent(await world.grant([], { task: { purpose: hostile } })).call(server, hostile);
  const cheated = await (await server.copy()).rewritten((events) => {
    allow(events, 0);
    events[3].actor = hostile;
  });
  const result = await audit(cheated.source({ name: hostile }), { run: true });
  for (const text of [formatAudit(result), formatGraph(result.run), formatMermaid(result.run)]) {
    expect(text).toContain('click c1');
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(text).not.toMatch(/^\s*click/m);
  }
  const labels = [...formatMermaid(result.run).matchAll(/^ {2}[mc]1\(?\["(.*)"\]/gm)].map(
    ([, label]) => label,
  );
  expect(labels).toHaveLength(2);
  for (const label of labels) expect(label.replace(/#\d+;/g, '')).toMatch(/^[\w .,():/-]+$/);
});
