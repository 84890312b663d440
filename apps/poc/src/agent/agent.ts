// A LangGraph ReAct agent whose MCP client sends through the signer's `fetch`.
import type { Execution, ExecutionRecord } from '@actect/act';
import type { AppendOnlyEventArchive } from '@actect/jep-ledger';
import { CallSigner, type CallSignerOptions, type SignedEct, toolName } from '@actect/mcp-bind';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { PocError } from '../command.js';
import type { Folder, Party } from '../folder.js';
import { converse } from './conversation.js';
import type { ModelChoice } from './models.js';
import type { Script } from './scripted-model.js';
import { say } from './transcript.js';

/** What the agents of one run share. */
export interface Stage {
  readonly folder: Folder;
  readonly url: string;
  readonly model: ModelChoice;
  readonly ledger: AppendOnlyEventArchive;
}

export interface Assignment extends Pick<CallSignerOptions, 'mandate' | 'profile' | 'follows'> {
  readonly name: Party;
  /** The mandate's purpose, which the record's `inp_hash` covers. */
  readonly purpose: string;
  /** What the model is asked. Default: the purpose. */
  readonly prompt?: string;
  /** The task is complete once each of these tools has succeeded. */
  readonly needs: readonly string[];
  readonly script: Script;
  /** The records that this one follows. */
  readonly pred?: Execution['pred'];
  /** Answers a call that waits for approval. Without it, the model is told that the call waits. */
  onPending?(): Promise<void>;
}

export interface Work {
  /** Absent if the model gave none. */
  readonly answer: string | undefined;
  readonly record: ExecutionRecord;
  /** The calls that nothing follows yet. */
  readonly latestCalls: readonly SignedEct[];
  /** Why the task is not complete, if it is not. */
  readonly problem: string | undefined;
}

const HOLD_SECONDS = 45;

/** Carries out an assignment, and closes it with the Phase 2 record, however it ends. */
export async function runAgent(stage: Stage, assignment: Assignment): Promise<Work> {
  const { folder, url, ledger } = stage;
  const { name, mandate, profile, follows, purpose, prompt = purpose, script, pred, onPending } = assignment;
  const succeeded = new Set<string>();
  const signer = new CallSigner({
    mandate,
    signer: await folder.key(name),
    keys: (await folder.trust()).keys,
    profile,
    follows,
    ledger,
    // An approval covers the exact arguments, which a model may not repeat. So the signer sends the call again.
    hold: onPending && HOLD_SECONDS,
    async onReceipt({ claims, statement }) {
      const tool = toolName(claims.exec_act);
      if (tool !== undefined && statement.outcome === 'succeeded') succeeded.add(tool);
      if (statement.outcome === 'pending') await onPending?.();
    },
  });

  const client = new Client({ name, version: '1.0.0' });
  let answer: string | undefined;
  let failure: string | undefined;
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: signer.fetchFor(url) }));
    answer = await converse(client, stage.model, { name, prompt, script });
  } catch (error) {
    failure = (error as Error).message;
  }
  const hasConnected = client.getServerVersion() !== undefined;
  await client.close();

  const { status, err } = judge(assignment.needs, succeeded, answer);
  const record = await signer.finish({ input: purpose, output: answer, pred, status, err });
  if (!hasConnected) {
    const advice = 'is poc-server running, with the same --dir?';
    throw new PocError(`${name} failed to connect to ${url} (${advice}): ${failure}`, 1);
  }
  const problem = failure ?? err?.detail;
  if (problem !== undefined) say(name, 'fails', problem);
  return { answer, record, latestCalls: signer.latestCalls, problem };
}

/** A model may claim work that it has not done, so the status goes by the server's receipts. */
function judge(
  needs: readonly string[],
  succeeded: ReadonlySet<string>,
  answer: string | undefined,
): Pick<Execution, 'status' | 'err'> {
  const missing = needs.filter((tool) => !succeeded.has(tool));
  if (answer !== undefined && missing.length === 0) return { status: 'completed' };
  return {
    status: missing.length < needs.length ? 'partial' : 'failed',
    err:
      answer === undefined
        ? { code: 'run_failed', detail: 'the agent gave no answer' }
        : { code: 'task_unfinished', detail: `no call of ${missing.join(' or ')} succeeded` },
  };
}
