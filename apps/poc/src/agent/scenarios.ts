import { heading, PocError, print } from '../command.js';
import type { Stage, Work } from './agent.js';

/** Loaded on use, since LangChain takes a while to load and a mistyped option should not wait for it. */
export const SCENARIOS = {
  research: async (stage: Stage) => (await import('./research.js')).research(stage),
  delegation: async (stage: Stage) => (await import('./delegation.js')).delegation(stage),
  injection: async (stage: Stage) => (await import('./injection.js')).injection(stage),
};

export async function play(scenario: keyof typeof SCENARIOS, stage: Omit<Stage, 'ledger'>): Promise<Work> {
  print(`server   ${stage.url}`, `model    ${stage.model.description}`, `files    ${stage.folder.path}`);
  heading('Agent');
  const ledger = await stage.folder.openLedger('agent');
  try {
    return await SCENARIOS[scenario]({ ...stage, ledger });
  } finally {
    await ledger.close();
  }
}

export function assertComplete({ problem }: Work): void {
  if (problem !== undefined) throw new PocError(`the agent did not complete its task: ${problem}`, 1);
}
