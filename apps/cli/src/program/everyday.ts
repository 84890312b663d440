import type { Command } from 'commander';
import { define } from './define.js';
import { hostArgument } from './hosts.js';

export function defineEverydayCommands(program: Command): void {
  program.commandsGroup('Everyday:');
  define(
    program
      .command('adopt')
      .description("put a guard that only observes in front of each of a host's servers")
      .addArgument(hostArgument())
      .option('--file <path>', "the host's file; by default the user's, and the project's in this folder")
      .option('-y, --yes', 'do not ask')
      .option('--undo', 'take the guards out again'),
    {
      examples: ['actect adopt claude-desktop', 'actect adopt vscode --file .vscode/mcp.json --undo'],
      load: async () => (await import('../commands/adopt.js')).adopt,
    },
  );
  define(
    program
      .command('apply')
      .description("sign what the home's actect.yaml says, and make the guards run it")
      .option('-y, --yes', 'do not ask; this never accepts a changed tool definition'),
    {
      examples: ['actect apply', 'actect apply --yes'],
      load: async () => (await import('../commands/apply.js')).apply,
    },
  );
  define(
    program
      .command('status')
      .description('show what is allowed right now, and what needs attention')
      .option('--json', 'print JSON'),
    { examples: ['actect status'], load: async () => (await import('../commands/status.js')).status },
  );
}
