import { Command } from 'commander';
import { chooseModel } from '../agent/models.js';
import { type AgentOptions, withAgentOptions } from '../agent/options.js';
import { assertComplete, play } from '../agent/scenarios.js';
import { parseUrl } from '../command.js';
import { Folder } from '../folder.js';

export const command = withAgentOptions(new Command('poc-agent'))
  .description('Runs the agent against a running poc-server, and adds the run to its ledger.')
  .option('--url <url>', "the server's MCP endpoint", parseUrl, 'http://127.0.0.1:8765/mcp')
  .action(async ({ dir, url, scenario, model, ollamaUrl }: AgentOptions & { url: string }) => {
    const work = await play(scenario, {
      url,
      model: await chooseModel(model, ollamaUrl),
      folder: await Folder.prepare(dir),
    });
    assertComplete(work);
  });
