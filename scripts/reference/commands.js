// The reference of commands, from the definitions that also give `--help`.
import { createProgram } from '../../apps/cli/dist/main.js';
import { page, sentence, table } from './markdown.js';

export function commandReference() {
  const program = createProgram();
  const groups = [...new Set(program.commands.map((command) => command.helpGroup()))];
  const commandsOf = (group) => program.commands.filter((command) => command.helpGroup() === group);
  const titleOf = (group) => group.replace(/:$/, '');
  const linkTo = (command) => `[\`${command.name()}\`](#actect-${command.name()})`;
  return page([
    '# Command reference',
    'This page lists every command with its options, as `actect COMMAND --help` does. [The command](command.md) ' +
      'explains how they behave, and [the tutorial](tutorial-command.md) shows them at work.',
    table(
      ['Group', 'Commands'],
      groups.map((group) => [titleOf(group), commandsOf(group).map(linkTo).join(', ')]),
    ),
    '## Options of every command',
    optionsOf(program),
    groups.map((group) => [`## ${titleOf(group)}`, commandsOf(group).map(describe)]),
  ]);
}

function describe(command) {
  const help = command.createHelp();
  const usage = help.commandUsage(command);
  const examples = examplesOf(command);
  const operands = command.registeredArguments
    .filter((operand) => operand.description)
    .map((operand) => [`\`${operand.name()}\``, prose(help.argumentDescription(operand))]);
  return [
    `### ${nameOf(command)}`,
    prose(command.description()),
    `Usage: \`${usage}\``,
    examples && `\`\`\`sh\n${examples}\n\`\`\``,
    operands.length > 0 && table(['Argument', 'Meaning'], operands),
    optionsOf(command),
    command.commands.map(describe),
  ];
}

const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

/** In Markdown, a bare `<` or `*` of the help would be read as markup. */
const prose = (text) => text && sentence(text.replace(/[<*]/g, '\\$&'));

function optionsOf(command) {
  const help = command.createHelp();
  const rows = command.options
    .filter((option) => !option.hidden)
    .map((option) => [
      `\`${option.flags}\``,
      prose(help.optionDescription(option)) + (option.mandatory ? ' This option is required.' : ''),
    ]);
  return rows.length > 0 && table(['Option', 'Meaning'], rows);
}

/** Commander keeps the text after the options only as a listener, so the help is printed to get at it. */
function examplesOf(command) {
  let printed = '';
  command.configureOutput({ writeOut: (text) => (printed += text) }).outputHelp();
  return printed.split('\nExamples:\n')[1]?.replace(/^ {2}/gm, '').trim();
}
