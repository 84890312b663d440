import { type Command, Option } from 'commander';
import { count, pastTime, positiveCount, repeated } from '../values.js';
import { define } from './define.js';

const lineLimit = () =>
  new Option('--max-line-bytes <n>', "the ledger's longest line, if its writer allowed over 1 MiB").argParser(
    positiveCount,
  );

const withPeriod = (command: Command) =>
  command
    .option('--since <time>', 'only the events since a duration ago, such as 1d, or a time', pastTime)
    .option('--until <time>', 'only the events until then', pastTime);

/** What `verify` and `report` both take. */
function withEvidence(command: Command): Command {
  return withPeriod(command)
    .argument(
      '[sources...]',
      "ledgers, bundles and folders of archived segments, checked together; by default this home's ledger",
    )
    .option('--trust <file>', "the public keys and roles to trust; by default this home's")
    .option('--checkpoint <file>', 'a checkpoint held elsewhere, which exposes a cut or rewrite', repeated())
    .option('--receipts <file>', 'receipts that a caller kept, one a line, which do the same', repeated())
    .option('--witnesses <file>', 'a witness policy, whose quorum must have cosigned every event')
    .option(
      '--witnessed-since <time>',
      'it must have done so within a duration such as 2h, or since a time; later events may be unwitnessed',
      pastTime,
    )
    .option('--allow-unsealed', 'accept events that no trusted log key has sealed')
    .option('--allow-unenforced', 'accept calls that observe mode let run against their mandates')
    .addOption(
      new Option(
        '--strict',
        "accept neither in this home's own ledger, where both pass by default",
      ).conflicts(['allowUnsealed', 'allowUnenforced']),
    )
    .option('--with-arguments', "show the arguments that this home's guard kept; they are checked either way")
    .option('--max-chain-depth <n>', 'the most delegations, if the guard allowed over 10', count)
    .option('--max-token-bytes <n>', 'the longest mandate, if the guard allowed over 64 KiB', positiveCount)
    .addOption(lineLimit())
    .option('--json', 'print JSON');
}

export function defineAuditCommands(program: Command): void {
  program.commandsGroup('Audit:');
  define(
    withEvidence(
      program.command('verify').description('check ledgers or bundles offline, and decide every call again'),
    )
      .option('--graph', 'also print the mandates and their calls')
      .addOption(
        new Option('--mermaid', 'print only the graph, as a Mermaid flowchart').conflicts(['json', 'graph']),
      )
      .option('--plumbing', 'show in the graph the calls that only keep up a session'),
    {
      examples: [
        'actect verify --graph',
        'actect verify --since 1d',
        'actect verify server.jsonl agent.jsonl --trust trust.json --checkpoint monday.note',
        'actect verify --receipts receipts.txt --json',
        'actect verify --witnesses witnesses.policy --witnessed-since 2h',
      ],
      load: async () => (await import('../commands/verify.js')).verify,
    },
  );
  define(
    withEvidence(
      program.command('report').description('verify, and write the verdict and the run as one HTML file'),
    ).requiredOption('--out <file>', 'where to write the page'),
    {
      examples: [
        'actect report --out run.html',
        'actect report run.bundle --trust trust.json --out run.html',
      ],
      load: async () => (await import('../commands/verify.js')).report,
    },
  );
  define(
    withPeriod(program.command('export'))
      .description("write one mandate's or one period's evidence as a bundle, with proofs and no other calls")
      .argument(
        '[ledger...]',
        "a ledger, and any folders of its archived segments; by default this home's ledger",
      )
      .addOption(
        new Option('--mandate <file>', 'only this mandate and its descendants; by default all').conflicts([
          'since',
          'until',
        ]),
      )
      .option('--with-arguments', 'add the requests that a guard kept under --keep-requests')
      .addOption(lineLimit())
      .requiredOption('--out <file>', 'where to write the bundle')
      .option('--json', 'print JSON'),
    {
      examples: [
        'actect export --mandate m.act --out run.bundle',
        'actect export --since 2030-01-01 --until 2030-02-01 --out january.bundle',
        'actect export --with-arguments --out all.bundle',
      ],
      load: async () => (await import('../commands/export.js')).exportEvidence,
    },
  );
  define(
    program
      .command('archive')
      .description("close the ledger's live segment, and move old segments to a folder")
      .requiredOption(
        '--before <time>',
        'only those whose last call is older than a duration such as 90d, or a time',
        pastTime,
      )
      .requiredOption('--to <folder>', 'where to put them')
      .option('--json', 'print JSON'),
    {
      examples: [
        'actect archive --before 90d --to /srv/evidence',
        'actect archive --before 2030-01-01 --to 2029',
      ],
      load: async () => (await import('../commands/archive.js')).archive,
    },
  );
  define(
    program
      .command('erase')
      .description(
        'erase the arguments that a guard holds, and withdraw pending calls; the ledger still verifies',
      )
      .option('--mandate <file>', 'only those under this mandate and its descendants')
      .option('--before <time>', 'only those older than a duration such as 30d, or a time', pastTime)
      .addOption(new Option('--all', 'all of them').conflicts(['mandate', 'before']))
      .option('--json', 'print JSON'),
    {
      examples: ['actect erase --mandate m.act', 'actect erase --before 30d', 'actect erase --all'],
      load: async () => (await import('../commands/erase.js')).erase,
    },
  );
}
