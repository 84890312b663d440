import { type Command, InvalidArgumentError, Option } from 'commander';
import { dirOption, parseUrl } from '../command.js';
import { OLLAMA_PREFIX } from './models.js';
import { SCENARIOS } from './scenarios.js';

export interface AgentOptions {
  dir: string;
  scenario: keyof typeof SCENARIOS;
  model: string;
  ollamaUrl: string;
}

export function withAgentOptions(command: Command): Command {
  return command
    .addOption(dirOption())
    .addOption(
      new Option('--scenario <name>', 'what the agent does')
        .choices(Object.keys(SCENARIOS))
        .default('research'),
    )
    .option('--model <model>', '"scripted", or "ollama:" and any Ollama model', parseModel, 'scripted')
    .option('--ollama-url <url>', 'where Ollama listens', parseUrl, 'http://127.0.0.1:11434');
}

function parseModel(text: string): string {
  if (text === 'scripted' || (text.startsWith(OLLAMA_PREFIX) && text !== OLLAMA_PREFIX)) return text;
  throw new InvalidArgumentError('It must be "scripted" or a name such as "ollama:qwen3:8b".');
}
