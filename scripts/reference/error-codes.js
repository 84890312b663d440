// The reference of error codes. The codes come from the packages' types, so none can be missed or outlive its rule.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { API, ModuleKind, ScriptTarget } from 'typescript/sync';
import { root } from '../workspace.js';
import { page, sentence, table } from './markdown.js';

const MEANINGS = 'scripts/reference/meanings.txt';

/** These pages explain some codes in tables of their own. The other codes have a line in `MEANINGS`. */
const PAGES_WITH_MEANINGS = ['docs/audit-checks.md', 'packages/core/README.md', 'packages/store/README.md'];

const FAMILIES = [
  [
    'The guard and the signer',
    ['MCP'],
    'These come from a guard or a signer, over MCP and over plain HTTP alike.',
  ],
  [
    'Mandates and records',
    ['ACT'],
    'These come from checking an Agent Context Token, or a call against one.',
  ],
  ['The command and its home', ['CLI'], 'These come from the command, and from `@actect/home`.'],
  [
    'Audits',
    ['AUDIT'],
    'Most of these are findings. [What an audit checks](audit-checks.md#findings) says which of them fail an audit, and lists the ' +
      'codes for what an audit did not check.',
  ],
  [
    'The ledger',
    ['LEDGER'],
    'If a guard will not open a damaged ledger, see [how to recover](deployment.md#a-damaged-or-restored-ledger).',
  ],
  ['The store', ['STORE'], 'These come from the database in which guards keep their state.'],
  ['Tokens for calls', ['ECT'], 'These come from checking an Execution Context Token.'],
  [
    'HTTP signatures',
    ['SIG', 'WIMSE', 'WIT'],
    'These come from RFC 9421 signatures, their WIMSE profile, and Workload Identity Tokens.',
  ],
  ['JSON and keys', ['JSON', 'JWS', 'KEY', 'KEYRING', 'SIGNER', 'REPLAY'], 'These come from `@actect/core`.'],
];

const INTRODUCTION = `Every refusal and every error has a code, such as \`MCP_BUDGET_SPENT\`. A code keeps its meaning from release to release, so a
program may test for it. The message beside it names the cause, and its wording may change.

\`\`\`js
import assert from 'node:assert/strict';
import { openHome } from '@actect/home';

await assert.rejects(openHome({ dir: 'no-such-folder' }), { code: 'CLI_HOME_MISSING' });
\`\`\`

The libraries throw an \`ActectError\`, which has the code in \`code\`. A refused tool call has it in
\`_meta["actect/refusal"].code\` of its result, and \`actect log\` shows it too. The [Python package](../clients/python/README.md) has a few more
codes of its own. The [glossary](glossary.md) explains the words on this page.`;

export function errorCodeReference() {
  const [codes, meanings] = [declaredCodes(), readMeanings()];
  const isIn = (prefixes) => (code) => prefixes.includes(code.split('_')[0]);
  const unexplained = codes.filter((code) => !meanings.has(code));
  if (unexplained.length > 0) {
    throw new Error(`Add a line for ${unexplained.join(', ')} to ${MEANINGS}, and run "pnpm reference"`);
  }
  const stray = codes.find((code) => !FAMILIES.some(([, prefixes]) => isIn(prefixes)(code)));
  if (stray) throw new Error(`Give ${stray} a family in ${import.meta.url}, and run "pnpm reference"`);
  return page([
    '# Error codes',
    INTRODUCTION,
    FAMILIES.map(([title, prefixes, introduction]) => [
      `## ${title}`,
      introduction,
      table(
        ['Code', 'Meaning'],
        codes.filter(isIn(prefixes)).map((code) => [`\`${code}\``, sentence(meanings.get(code))]),
      ),
    ]),
  ]);
}

/** The members of each package's `…ErrorCode` type and of the audit's `FindingCode`, in alphabetical order. */
function declaredCodes() {
  const files = readdirSync(join(root, 'packages'))
    .map((name) => `${name}/dist/errors.d.ts`)
    .concat('guard/dist/refusals.d.ts', 'audit/dist/result.d.ts')
    .map((file) => join(root, 'packages', file))
    .filter((file) => existsSync(file));
  const compiler = new API({ cwd: root });
  try {
    const program = compiler.createProgram(files, {
      module: ModuleKind.NodeNext,
      target: ScriptTarget.ESNext,
    });
    const { checker } = program.getProject();
    const codes = files
      .flatMap((file) => checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))))
      .filter(({ name }) => /(Error|Finding)Code$/.test(name))
      .flatMap((symbol) => checker.getDeclaredTypeOfSymbol(symbol).getTypes())
      .map((literal) => literal.value);
    return [...new Set(codes)].sort();
  } finally {
    compiler.close();
  }
}

function readMeanings() {
  const read = (path) => readFileSync(join(root, path), 'utf8');
  const inTables = PAGES_WITH_MEANINGS.flatMap((path) =>
    [...read(path).matchAll(/^\| (`[A-Z_`, ]+?) *\| (.+?) *\|\r?$/gm)].flatMap(([, codes, meaning]) =>
      codes.match(/\w+/g).map((code) => [code, meaning]),
    ),
  );
  const inLines = [...read(MEANINGS).matchAll(/^(\w+) (.+)/gm)].map(([, code, meaning]) => [code, meaning]);
  return new Map([...inTables, ...inLines]);
}
