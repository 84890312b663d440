import { type Command, Option } from 'commander';
import { repeated } from '../values.js';
import { define } from './define.js';

export function defineLearningCommands(program: Command): void {
  define(
    program
      .command('learn')
      .description('draft a policy from the calls that ran, where a guard kept their requests')
      .argument('[name]', "one server, by its name in actect.yaml or in its guard's --aud; by default all")
      .option(
        '--out <file>',
        'where to write the draft; by default a server of actect.yaml gets it there, and any other is printed',
      ),
    {
      examples: ['actect learn --out policy.yaml', 'actect learn docs'],
      load: async () => (await import('../commands/learn.js')).learn,
    },
  );
  define(
    program
      .command('try')
      .description('say what a policy would do with one call, or with every kept call; nothing runs')
      .usage('--policy FILE | --server NAME [options] [TOOL JSON]')
      .argument('[tool]', 'the tool of the one call')
      .argument('[json]', 'its arguments, as a JSON object; by default none')
      .option('--policy <file>', 'the policy, in JSON or YAML')
      .addOption(
        new Option(
          '--server <name>',
          "this server's policy as it stands in actect.yaml, applied or not",
        ).conflicts('policy'),
      )
      .option(
        '--aud <name>',
        `only the kept calls to this server; by default the policy's "aud", or all`,
        repeated(),
      )
      .option('--json', 'print JSON'),
    {
      examples: [
        'actect try --server docs',
        'actect try --policy policy.yaml',
        `actect try --policy policy.yaml read_text_file '{"path": "/srv/docs/plan.md"}'`,
      ],
      load: async () => (await import('../commands/try.js')).tryPolicy,
    },
  );
}
