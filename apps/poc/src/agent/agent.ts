// A LangGraph ReAct agent whose MCP client sends through the signer's `fetch`.
import type { Execution, ExecutionRecord } from '@actect/act';
import type { AppendOnlyEventArchive } from '@actect/jep-ledger';
import { CallSigner, type CallSignerOptions, type SignedEct } from '@actect/mcp-bind';
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { loadMcpTools } from '@langchain/mcp-adapters';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createAgent } from 'langchain';
import { PocError, print } from '../command.js';
import { type Folder, type Party, SERVER } from '../folder.js';
import type { ModelChoice } from './models.js';
import type { Script } from './scripted-model.js';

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
  readonly script: Script;
  /** The records that this one follows. */
  readonly pred?: Execution['pred'];
  /** `ask` gives the model a message, and resolves with its answer. By default it is asked the purpose. */
  converse?(ask: (message: string) => Promise<string>): Promise<string>;
}

export interface Work {
  readonly answer: string;
  readonly record: ExecutionRecord;
  /** The calls that nothing follows yet. */
  readonly latestCalls: readonly SignedEct[];
}

const SYSTEM_PROMPT = 'Do the task with your tools, one call at a time. Then answer in a sentence or two.';
const MAX_GRAPH_STEPS = 25;
const MAX_SHOWN_CHARACTERS = 160;

/** Carries out an assignment and closes it with the Phase 2 record, which says so if it failed. */
export async function runAgent(stage: Stage, assignment: Assignment): Promise<Work> {
  const { folder, url, ledger } = stage;
  const { name, mandate, profile, follows, purpose, pred } = assignment;
  const { keys } = await folder.trust();
  const signer = new CallSigner({ mandate, signer: await folder.key(name), keys, profile, follows, ledger });
  const client = new Client({ name, version: '1.0.0' });
  let answer: string;
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: signer.fetchFor(url) }));
    answer = await converse(client, stage.model, assignment);
  } catch (error) {
    await signer.finish({
      input: purpose,
      pred,
      err: { code: 'run_failed', detail: 'the agent gave no answer' },
    });
    const where = client.getServerVersion()
      ? ''
      : ` to connect to ${url} (is poc-server running, with the same --dir?)`;
    throw new PocError(`${name} failed${where}: ${(error as Error).message}`, 1);
  } finally {
    await client.close();
  }
  const record = await signer.finish({ input: purpose, output: answer, pred });
  return { answer, record, latestCalls: signer.latestCalls };
}

async function converse(client: Client, model: ModelChoice, assignment: Assignment): Promise<string> {
  const tools = await loadMcpTools(SERVER, client);
  const agent = createAgent({
    model: await model.create(assignment.script),
    tools,
    systemPrompt: SYSTEM_PROMPT,
  });
  let history: BaseMessage[] = [];
  const ask = async (text: string) => {
    history = [...history, new HumanMessage(text)];
    const options = { streamMode: 'values', recursionLimit: MAX_GRAPH_STEPS } as const;
    for await (const { messages } of await agent.stream({ messages: history }, options)) {
      for (const message of messages.slice(history.length)) show(assignment.name, message);
      history = messages;
    }
    return history.at(-1)?.text ?? '';
  };
  return assignment.converse ? assignment.converse(ask) : ask(assignment.purpose);
}

function show(name: string, message: BaseMessage): void {
  if (ToolMessage.isInstance(message))
    say(name, message.status === 'error' ? 'is told' : 'gets', message.text);
  if (!AIMessage.isInstance(message)) return;
  const calls = message.tool_calls ?? [];
  for (const call of calls) say(name, 'calls', `${call.name} ${JSON.stringify(call.args)}`);
  if (calls.length === 0) say(name, 'answers', message.text);
}

export function say(name: string, verb: string, text: string): void {
  const line = text.trim().replace(/\s+/g, ' ');
  const shown = line.length > MAX_SHOWN_CHARACTERS ? `${line.slice(0, MAX_SHOWN_CHARACTERS)}…` : line;
  print(`  ${name.padEnd(12)} ${verb.padEnd(9)} ${shown}`);
}
