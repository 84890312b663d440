import type { Command } from 'commander';
import { httpUrl, port } from '../values.js';
import { define } from './define.js';
import { hostArgument } from './hosts.js';
import { defineLoginCommand } from './remote.js';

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
  defineLoginCommand(program);
  define(
    program
      .command('status')
      .description('show what is allowed right now, and what needs attention')
      .option('--json', 'print JSON'),
    { examples: ['actect status'], load: async () => (await import('../commands/status.js')).status },
  );
  define(
    program
      .command('console')
      .description('approve, watch and stop calls, on a page in your browser')
      .option('--port <n>', 'the port on 127.0.0.1; by default a free one', port)
      .option('--no-open', 'only print the link, and start no browser')
      .option(
        '--gateway <url>',
        'oversee an "actect serve --oversight" elsewhere, and not this home',
        httpUrl,
      )
      .option('--as <name>', 'the key that signs; by default one here that may'),
    {
      examples: [
        'actect console',
        'actect console --port 8040 --no-open',
        'actect console --gateway https://tools.example.org/mcp',
      ],
      load: async () => (await import('../commands/console.js')).runConsole,
    },
  );
}
