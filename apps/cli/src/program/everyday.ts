import type { Command } from 'commander';
import { define } from './define.js';

export function defineEverydayCommands(program: Command): void {
  program.commandsGroup('Everyday:');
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
}
