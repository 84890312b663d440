import { HOSTS } from '@actect/home/internal/hosts/hosts';
import { Argument, type Command, type Option } from 'commander';
import { httpUrl } from '../values.js';
import { define } from './define.js';

/** An option of `guard` as it was typed, which `config` passes on. */
export interface GivenOption {
  readonly option: Option;
  readonly text: string | undefined;
}

export function hostArgument(): Argument {
  return new Argument('<host>', 'the program that starts the servers').choices(Object.keys(HOSTS));
}

export function defineHostCommands(program: Command, guard: Command): void {
  const config = program
    .command('config')
    .description("print one entry for a host's configuration")
    .usage('HOST [--server NAME | --mandate FILE] [options] [--url URL | -- COMMAND...]')
    .addArgument(hostArgument())
    .argument('[command...]', 'a stdio server, for "actect guard"')
    .option('--url <url>', 'a guarded HTTP server, for "actect connect"', httpUrl)
    .option('--name <name>', "the entry's name; by default the server's, or the mandate file's");
  const given: GivenOption[] = [];
  for (const option of guard.options) {
    config.addOption(option).on(`option:${option.name()}`, (text?: string) => given.push({ option, text }));
  }
  define(config.setOptionValue('given', given), {
    examples: [
      'actect config claude-desktop --mandate docs.act -- npx -y @modelcontextprotocol/server-filesystem /srv',
      'actect config codex --server docs',
      'actect config cursor --url https://tools.example.org/docs/mcp',
      'actect config vscode --mandate m.act --url https://mcp.example.org/mcp',
    ],
    load: async () => (await import('../commands/config.js')).config,
  });
}
