// On the `standard` profile: two sub-agents work under narrower mandates, and the agent joins their work.
import { delegateMandate, issueMandate, type Mandate } from '@actect/act';
import { Overseer, signApproval, toolName } from '@actect/mcp-bind';
import { openSqliteStore } from '@actect/store/sqlite';
import { type Folder, type Party, SERVER } from '../folder.js';
import { MANDATE_LIFETIME, SESSION } from '../grants.js';
import { runAgent, type Stage, type Work } from './agent.js';
import type { Script } from './scripted-model.js';
import { say, sayCall } from './transcript.js';

const PURPOSE = 'Summarize what your sub-agents found on quantum entanglement, then publish the summary.';
const NARROW_SEARCH = {
  action: 'mcp.search',
  constraints: { args: { query: { max_length: 80 }, limit: { range: { min: 1, max: 3 }, optional: true } } },
};

export async function delegation(stage: Stage): Promise<Work> {
  const root = await issueMandate(
    {
      iss: 'user',
      sub: 'agent',
      aud: SERVER,
      wid: crypto.randomUUID(),
      task: { purpose: PURPOSE },
      cap: [...SESSION, 'mcp.search', 'mcp.summarize', 'mcp.publish'],
      limits: { max_calls: 20 },
      oversight: { requires_approval_for: ['mcp.publish'] },
      maxDepth: 1,
      lifetime: MANDATE_LIFETIME,
    },
    await stage.folder.key('user'),
  );
  say('user', 'grants', `agent: ${PURPOSE}`);

  const subAgents = [
    await delegate(stage, root, 'researcher', 'Search for entangled particles. Try for 50 results.', [
      () => ({ tool: 'search', args: { query: 'entangled particles', limit: 50 } }),
      () => ({ tool: 'search', args: { query: 'entangled particles', limit: 3 } }),
      ([, found]) => `${found}`,
    ]),
    await delegate(stage, root, 'fact-checker', 'Search for the evidence from Bell tests.', [
      () => ({ tool: 'search', args: { query: 'Bell tests', limit: 1 } }),
      ([found]) => `${found}`,
    ]),
  ];

  // What a sub-agent says without having searched is no finding.
  const findings = subAgents
    .flatMap(({ answer, problem }) => (problem === undefined ? answer : []))
    .join('\n');
  return runAgent(stage, {
    name: 'agent',
    mandate: root.token,
    purpose: PURPOSE,
    prompt: `${PURPOSE} They found:\n${findings || 'nothing'}`,
    needs: ['summarize', 'publish'],
    follows: subAgents.flatMap(({ latestCalls }) => latestCalls),
    pred: subAgents.map(({ record }) => record.claims.jti),
    script: [
      () => ({ tool: 'summarize', args: { text: findings } }),
      ([summary]) => ({ tool: 'publish', args: { text: summary } }),
      ([, published]) => `${published}`,
    ],
    onPending: () => approveAsUser(stage.folder, root),
  });
}

async function delegate(
  stage: Stage,
  parent: Mandate,
  name: Party,
  purpose: string,
  script: Script,
): Promise<Work> {
  const narrower = {
    sub: name,
    task: { purpose },
    cap: [...SESSION, NARROW_SEARCH],
    limits: { max_calls: 3 },
  };
  const child = await delegateMandate(parent.token, narrower, await stage.folder.key('agent'));
  say('agent', 'delegates', `${name}: ${purpose}`);
  return runAgent(stage, { name, mandate: [child.token, parent.token], purpose, needs: ['search'], script });
}

/** Plays the person, who answers through the server's store and ledger. The agent's key could not do this. */
async function approveAsUser(folder: Folder, mandate: Mandate): Promise<void> {
  const [user, trust] = [await folder.key('user'), await folder.trust()];
  const store = await openSqliteStore(folder.file('state'));
  const ledger = await folder.openLedger('server');
  try {
    const overseer = new Overseer({ audience: SERVER, trust, store, ledger });
    const waiting = (await overseer.pending()).filter(({ chain }) => chain.includes(mandate.token));
    for (const call of waiting) {
      say('guard', 'holds', `${toolName(call.action)}, which waits for approval ${call.id}`);
      await overseer.submitApproval(await signApproval(call, user, { iss: 'user', approved: true }));
      sayCall('user', 'approves', toolName(call.action), call.arguments);
    }
  } finally {
    await ledger.close();
    await store.close();
  }
}
