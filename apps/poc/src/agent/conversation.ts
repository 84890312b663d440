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
    middleware: model.isReal ? [watchTurns(name)] : [],
  });
  let [shown, answer] = [0, ''];
  const states = await agent.stream({ messages: [new HumanMessage(prompt)] }, { streamMode: 'values' });
  for await (const { messages } of states) {
    for (const message of messages.slice(shown)) sayMessage(name, message);
    [shown, answer] = [messages.length, messages.at(-1)?.text ?? ''];
  }
  return answer;
}

/** A real model can take minutes over a turn, and can go round in circles, over its turns or within one. */
function watchTurns(name: string) {
  return createMiddleware({
    name: 'watchTurns',
    async wrapModelCall(request, callModel) {
      const turn = request.messages.filter((message) => AIMessage.isInstance(message)).length + 1;
      if (turn > MAX_TURNS)
        throw new Error(`the model was stopped after ${MAX_TURNS} turns without an answer`);

      say(name, 'thinks', `turn ${turn}`);
      let seconds = 0;
      const reminder = setInterval(() => {
        seconds += REMINDER_SECONDS;
        say(name, 'thinks', `turn ${turn}, for ${seconds} s now`);
      }, REMINDER_SECONDS * 1000);
      try {
        const reply = await callModel(request);
        if (reply.response_metadata.done_reason !== 'length') return reply;
        throw new Error(`the model was stopped after ${MAX_TOKENS_IN_A_TURN} tokens in one turn`);
      } finally {
        clearInterval(reminder);
      }
    },
  });
}
