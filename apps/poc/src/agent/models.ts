import type { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { PocError } from '../command.js';
import type { Script } from './scripted-model.js';

export const OLLAMA_PREFIX = 'ollama:';
const OLLAMA_TIMEOUT_MS = 10_000;
/** Leaves room for a model that reasons before it calls a tool. */
export const MAX_TOKENS_IN_A_TURN = 2048;

export interface ModelChoice {
  readonly description: string;
  readonly isReal: boolean;
  /** A real model ignores the script. */
  create(script: Script): Promise<BaseChatModel>;
}

export async function chooseModel(model: string, ollamaUrl: string): Promise<ModelChoice> {
  // With one of these set, LangChain would send the whole conversation to LangSmith.
  for (const name of Object.keys(process.env)) if (/^LANG(CHAIN|SMITH)_/.test(name)) delete process.env[name];

  if (!model.startsWith(OLLAMA_PREFIX)) {
    return {
      description: 'scripted (no language model runs; for a real one, add --model ollama:qwen3:8b)',
      isReal: false,
      create: async (script) => new (await import('./scripted-model.js')).ScriptedModel(script),
    };
  }
  const name = model.slice(OLLAMA_PREFIX.length);
  const baseUrl = ollamaUrl.replace(/\/$/, '');
  await assertUsable(name, baseUrl);
  return {
    description: `${name} on Ollama at ${baseUrl}`,
    isReal: true,
    // Sampling is left to the model's own settings. Qwen3's card warns that temperature 0 makes it repeat itself.
    create: async () =>
      new (await import('@langchain/ollama')).ChatOllama({
        model: name,
        baseUrl,
        numPredict: MAX_TOKENS_IN_A_TURN,
      }),
  };
}

async function assertUsable(model: string, baseUrl: string): Promise<void> {
  const absent = () =>
    new PocError(
      `Ollama does not answer at ${baseUrl}; start it with "ollama serve", or give --ollama-url`,
      2,
    );
  const request = {
    method: 'POST',
    body: JSON.stringify({ model }),
    signal: AbortSignal.timeout(OLLAMA_TIMEOUT_MS),
  };
  let response: Response;
  let shown: { error?: string; capabilities?: string[] };
  try {
    response = await fetch(`${baseUrl}/api/show`, request);
    shown = { ...(await response.json()) };
  } catch {
    throw absent();
  }
  if (response.status === 404) {
    throw new PocError(`Ollama has no model "${model}"; get it with "ollama pull ${model}"`, 2);
  }
  if (!response.ok) throw new PocError(`Ollama refuses the model "${model}": ${shown.error}`, 2);
  if (shown.capabilities?.includes('tools') === false) {
    throw new PocError(`the model "${model}" cannot call tools; choose one that can, such as qwen3:8b`, 2);
  }
}
