import { Command } from 'commander';
import type { Work } from '../agent/agent.js';
import { chooseModel } from '../agent/models.js';
import { type AgentOptions, withAgentOptions } from '../agent/options.js';
import { assertComplete, play } from '../agent/scenarios.js';
import { portOption } from '../command.js';
import { showLastDecisions, showMarks, writeReport } from '../demo/evidence.js';
import { showRefusals } from '../demo/refusals.js';
import { ServerProcess } from '../demo/server-process.js';
import { Folder } from '../folder.js';
import { auditFolder } from '../verify/audit-folder.js';
import { showVerification } from '../verify/summary.js';

export const command = withAgentOptions(new Command('poc-demo'))
  .description('Starts the server, runs the agent, verifies the ledgers and writes a report.')
  .addOption(portOption(0))
  .action(async (options: AgentOptions & { port: number }) => {
    const model = await chooseModel(options.model, options.ollamaUrl);
    const folder = await Folder.prepare(options.dir);
    await folder.clearRuns();

    const server = new ServerProcess(folder, options.port);
    let work: Work;
    try {
      const url = await server.url();
      work = await play(options.scenario, { folder, url, model });
      const audit = await auditFolder(folder);
      showVerification(audit);
      showLastDecisions(audit);
      if (options.scenario === 'injection') showMarks(audit);
      if (options.scenario === 'research') await showRefusals(folder, url, server);
    } finally {
      await server.stop();
    }
    await writeReport(folder);
    assertComplete(work);
  });
