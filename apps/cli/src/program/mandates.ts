import { PRESET_NAMES } from '@actect/home/internal/policy/presets';
import { SESSION_GROUP_NAMES } from '@actect/home/internal/policy/session';
import type { Command } from 'commander';
import { count, duration, listed, listedFrom, rate, repeated } from '../values.js';
import { define } from './define.js';
import { withUpstream } from './remote.js';

function withPolicyOptions(command: Command): Command {
  return command
    .option('--allow <tool>', 'allow a tool; repeat it, or use commas', listed)
    .option('--ask <tool>', 'allow a tool, with approval for each call', listed)
    .option(
      '--preset <name>',
      `allow a well-known server's tools: ${PRESET_NAMES.join(', ')}`,
      listedFrom(PRESET_NAMES),
    )
    .option('--root <dir>', 'hold tools for files and Git to this folder; repeat it for several', repeated())
    .option('--origin <url>', 'hold the tool "fetch" to this base URL; repeat it for several', repeated())
    .option(
      '--session <group>',
      `also allow ${SESSION_GROUP_NAMES.join(', ')}`,
      listedFrom(SESSION_GROUP_NAMES),
    )
    .option('--policy <file>', 'rules for arguments and more, in JSON or YAML')
    .option('--max-calls <n>', 'the most calls in all', count)
    .option('--rate <calls/period>', 'the most calls in a period, as in 10/1m', rate)
    .option('--delegable <depth>', 'how many levels further it may be delegated', count)
    .option('--aud <name>', 'a server that may accept it; repeat it for several', repeated())
    .option('--purpose <text>', 'what it is for')
    .option('--json', 'print JSON');
}

export function defineMandateCommands(program: Command): void {
  const delegation = () => import('../commands/delegate.js');
  program.commandsGroup('Mandates:');
  const grant = program
    .command('grant')
    .description("sign a mandate for an agent, by default for this home's server")
    .usage('--to NAME --out FILE [options] [-- COMMAND...]')
    .argument(
      '[command...]',
      'the server to ask for its tools, and for the ui:// resources that they link to',
    )
    .option('--to <name>', 'the agent')
    .option('--out <file>', 'where to write the mandate; a running guard takes it up')
    .option('--ttl <duration>', 'how long it lasts; by default 1h', duration)
    .option('--as <name>', 'the key that signs', 'user')
    .hook('preAction', (command) => {
      // Commander drops the "--", and leaves it only in this member, which its types omit.
      const { rawArgs } = program as Command & { rawArgs: string[] };
      command.setOptionValue('isCommandSetOff', rawArgs.at(-command.args.length - 1) === '--');
    });
  define(
    withUpstream(withPolicyOptions(grant))
      .option('--allow-all', 'allow every tool that the server lists now, and its resources and prompts')
      .option('--allow-none', 'allow no tool, for a guard that only observes')
      .option('--pin', "refuse a tool once its definition differs from the server's present one")
      .option('--list-tools', "only print the server's tools")
      .option('--draft <file>', "only write a policy file from the server's tools"),
    {
      examples: [
        'actect grant --to agent --preset fs-read --root /srv/docs --ttl 1h --out m.act',
        'actect grant --to agent --preset fs-write --root /srv/docs --ask write_file --out m.act',
        'actect grant --to agent --allow search,fetch --max-calls 50 --out m.act',
        'actect grant --draft policy.yaml -- node server.js',
        'actect grant --to agent --policy policy.yaml --out m.act',
        'actect grant --to agent --allow-all --pin --out m.act -- node server.js',
      ],
      load: async () => (await import('../commands/grant.js')).grant,
    },
  );
  const delegate = program
    .command('delegate')
    .description('pass a narrower mandate to another agent; what is not stated is inherited')
    .argument('<file>', 'the parent mandate')
    .requiredOption('--to <name>', 'the other agent')
    .requiredOption('--out <file>', 'where to write the mandate and its ancestors')
    .option('--ttl <duration>', 'how long it lasts', duration);
  define(withPolicyOptions(delegate), {
    examples: [
      'actect delegate m.act --to helper --allow read_text_file --max-calls 5 --out helper.act',
      'actect delegate m.act --to helper --root /srv/docs/public --ttl 10m --out helper.act',
    ],
    load: async () => (await delegation()).delegate,
  });
  define(
    program
      .command('renew')
      .description(
        'grant the same again, with fresh budgets; the old mandate lasts until it expires or the new one is revoked',
      )
      .argument('[file]', "the mandate's file; for a server of actect.yaml, give --server instead")
      .option('--all', 'renew every mandate that this home has signed and not revoked, where it is')
      .option('--server <name>', 'renew the mandate of one server of actect.yaml')
      .option('--ttl <duration>', 'how long it lasts; by default as long as before', duration)
      .option('--out <file>', 'where to write it; by default the same file')
      .option('--json', 'print JSON'),
    {
      examples: ['actect renew m.act --ttl 8h', 'actect renew --all'],
      load: async () => (await delegation()).renew,
    },
  );
  define(
    program
      .command('inspect')
      .description('show what a mandate or any other token says, and check its signature')
      .argument('<file>', 'a file of tokens or a checkpoint, or - for standard input')
      .option('--json', 'print JSON'),
    {
      examples: ['actect inspect m.act'],
      load: async () => (await import('../commands/inspect.js')).inspect,
    },
  );
}
