// Measures `actect learn` on the ground-truth tool calls of τ-bench (Yao, Shinn, Razavi and Narasimhan, 2024).
// Usage: node bench/dist/tau-bench.js FOLDER, where FOLDER is a checkout of github.com/sierra-research/tau-bench.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ArgumentRules, JsonObject } from '@actect/act';
import { learnedPolicy } from '@actect/home/internal/learn/document';
import { Learner } from '@actect/home/internal/learn/learner';
import { Trial } from '@actect/home/internal/learn/trial';
import { readPolicyFile } from '@actect/home/internal/policy/file';
import { type Call, toolAction } from '@actect/mcp-bind';
import { inTemporaryFolder, measureIn } from './harness.js';

// The tasks are Python source, which this parses and does not run.
const READ_TASKS = `
import ast, json, sys
def member(call, name): return next(k.value for k in call.keywords if k.arg == name)
tasks = ast.parse(open(sys.argv[1], encoding='utf-8').read()).body[-1].value.elts
print(json.dumps([[[ast.literal_eval(member(action, name)) for name in ('name', 'kwargs')]
                   for action in member(task, 'actions').elts] for task in tasks]))
`;

const [checkout] = process.argv.slice(2);
if (checkout === undefined) {
  console.error('Usage: node bench/dist/tau-bench.js FOLDER, where FOLDER is a checkout of tau-bench');
  process.exit(2);
}

async function readTasks(file: string): Promise<Call[][]> {
  const path = join(checkout as string, 'tau_bench', 'envs', file);
  const tasks = await measureIn<[string, JsonObject][][]>('python3', ['-c', READ_TASKS, path]);
  return tasks.map((calls) =>
    calls.map(([name, args]) => ({ action: toolAction(name), arguments: args, inputActions: [] })),
  );
}

/** Whole tasks go to one side, since the calls of a task share their ids. */
const inTurns = (tasks: Call[][]) => [0, 1].map((side) => tasks.filter((_, index) => index % 2 === side));

/** A list or an object counts only if what it holds has such a rule. */
function isNarrow({ each, fields, ...rules }: ArgumentRules): boolean {
  if (each) return isNarrow(each);
  if (fields) return Object.values(fields).some(isNarrow);
  return Object.keys(rules).some((name) => !['any', 'max_length', 'optional', 'nullable'].includes(name));
}

const share = (part: number, whole: number) => `${part} of ${whole} (${((100 * part) / whole).toFixed(1)}%)`;

async function measure(name: string, [taught = [], rest = []]: Call[][][]): Promise<void> {
  const learner = new Learner();
  for (const call of taught.flat()) learner.add(call);
  const policy = await inTemporaryFolder(async (folder) => {
    await writeFile(join(folder, 'policy.yaml'), String(learnedPolicy(learner)));
    return readPolicyFile(join(folder, 'policy.yaml'));
  });
  const trial = await Trial.of(policy);
  const known = rest.flat().filter(({ action }) => policy.entries.has(action));
  const refusals = known.flatMap((call) => {
    const { verdict, reason } = trial.decide(call);
    return verdict === 'allowed' ? [] : [`${call.action}: ${reason}`];
  });
  const rules = [...policy.entries.values()].flat().flatMap(({ args = {} }) => Object.values(args));
  console.log(`${name}: learned from ${learner.calls} calls`);
  console.log(`  other calls whose tool was seen: ${share(known.length, rest.flat().length)}`);
  console.log(`  of those, allowed: ${share(known.length - refusals.length, known.length)}`);
  console.log(
    `  arguments with a rule narrower than a length: ${share(rules.filter(isNarrow).length, rules.length)}`,
  );
  for (const refusal of new Set(refusals)) console.log(`  refused: ${refusal}`);
}

const retail = await readTasks('retail/tasks_test.py');
await measure('Retail, every other test task', inTurns(retail));
await measure('Retail, the training tasks against the test tasks', [
  await readTasks('retail/tasks_train.py'),
  retail,
]);
await measure('Airline, every other test task', inTurns(await readTasks('airline/tasks_test.py')));
