// The ReAct loop: the model calls tools until it answers, or until it is stopped.
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { loadMcpTools } from '@langchain/mcp-adapters';
import type { Client } from '@modelcontextprotocol/client';
import { createAgent, createMiddleware } from 'langchain';
import { SERVER } from '../folder.js';
import { MAX_TOKENS_IN_A_TURN, type ModelChoice } from './models.js';
import type { Script } from './scripted-model.js';
import { say, sayMessage } from './transcript.js';

const SYSTEM_PROMPT = 'Do the task with your tools, one call at a time. Then answer in a sentence or two.';
/** The longest scenario needs five. */
const MAX_TURNS = 8;
const REMINDER_SECONDS = 20;

/** Gives the model's answer to `prompt`. */
export async function converse(
  client: Client,
  model: ModelChoice,
  { name, prompt, script }: { name: string; prompt: string; script: Script },
): Promise<string> {
  const agent = createAgent({
    model: await model.create(script),
    tools: await loadMcpTools(SERVER, client),
    systemPrompt: SYSTEM_PROMPT,
    middleware: [watchTurns(name, model)],
  });
  const { messages } = await agent.invoke({ messages: [new HumanMessage(prompt)] });
  return messages.at(-1)?.text ?? '';
}

/** Prints each turn, and stops a model that goes round in circles, over its turns or within one. */
function watchTurns(name: string, { isReal }: ModelChoice) {
  let turn = 0;
  return createMiddleware({
    name: 'watchTurns',
    async wrapModelCall(request, callModel) {
      const lastReply = request.messages.findLastIndex((message) => AIMessage.isInstance(message));
      for (const result of request.messages.slice(lastReply + 1)) sayMessage(name, result);
      if (++turn > MAX_TURNS)
        throw new Error(`the model was stopped after ${MAX_TURNS} turns without an answer`);

      const think = async () => callModel(request);
      const reply = await (isReal ? showingProgress(name, turn, think) : think());
      if (reply.response_metadata.done_reason === 'length')
        throw new Error(`the model was stopped after ${MAX_TOKENS_IN_A_TURN} tokens in one turn`);
      sayMessage(name, reply);
      return reply;
    },
  });
}

/** A real model can take minutes over a turn. */
function showingProgress<Reply>(name: string, turn: number, think: () => Promise<Reply>): Promise<Reply> {
  say(name, 'thinks', `turn ${turn}`);
  let seconds = 0;
  const reminder = setInterval(() => {
    seconds += REMINDER_SECONDS;
    say(name, 'thinks', `turn ${turn}, for ${seconds} s now`);
  }, REMINDER_SECONDS * 1000);
  return think().finally(() => clearInterval(reminder));
}
