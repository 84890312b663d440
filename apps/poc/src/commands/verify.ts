import { Command } from 'commander';
import { dirOption } from '../command.js';
import { Folder } from '../folder.js';
import { auditFolder } from '../verify/audit-folder.js';
import { showVerification } from '../verify/summary.js';

export const command = new Command('poc-verify')
  .description("Verifies the agent's and the server's ledgers against trust.json, and prints the latest run.")
  .addOption(dirOption())
  .action(async ({ dir }: { dir: string }) => showVerification(await auditFolder(new Folder(dir))));
