import { extname } from 'node:path';
import { quote } from '@actect/core/internal';
import { proposePolicy } from '@actect/home/internal/config/propose';
import { readSnapshot } from '@actect/home/internal/config/snapshot';
import { codeOf, usageError, withAdvice } from '@actect/home/internal/errors';
import { createFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { learnedPolicy } from '@actect/home/internal/learn/document';
import { learnFrom } from '@actect/home/internal/learn/learn';
import { counted, shellWord } from '@actect/home/internal/text';
import { note, print } from '../output.js';

export async function learn(home: Home, { out: file }: { out?: string }, name?: string): Promise<void> {
  const applied = name === undefined ? [] : (await readSnapshot(home)).servers.map((server) => server.name);
  if (name !== undefined && file === undefined && applied.includes(name)) return propose(home, name);
  const out = file ?? STANDARD_STREAM;
  if (extname(out).toLowerCase() === '.json')
    throw usageError('a draft is YAML, since it gives its evidence in comments; name a .yaml file');
  const { learner, audiences } = await learnFrom(home, name).catch((error) => {
    if (codeOf(error) !== 'CLI_USAGE' || applied.length === 0 || applied.includes(name as string))
      throw error;
    throw withAdvice(
      error,
      `or check the name: the applied servers are ${applied.map((each) => quote(each)).join(', ')}`,
    );
  });
  const text = learnedPolicy(learner, { aud: audiences }).toString({ lineWidth: 0 });
  if (audiences.length > 1)
    note(`the draft joins the calls to ${audiences.join(' and ')}; name one of them for a policy of its own`);
  if (out === STANDARD_STREAM) return void process.stdout.write(text);
  if (!createFile(out, text))
    throw usageError(`${out} exists, and a draft would undo its edits; name another file`);
  print(
    `Drafted ${out} from ${counted(learner.calls, 'call')}; read it, then grant with --policy ${shellWord(out)}`,
  );
}

async function propose(home: Home, name: string): Promise<void> {
  const { calls, text, hasReplaced } = await proposePolicy(home, name);
  print(...text.trimEnd().split('\n'));
  note(
    `drafted this policy from ${counted(calls, 'call')}; it stands in ${home.configPath}, with "mode: enforce"`,
  );
  if (hasReplaced)
    note(
      'the earlier policy stays below it as a comment; a draft has no budget, "ask" or marks, so copy over those that you need',
    );
  note(`read it there, and check an edit with "${home.command('try', '--server', name)}"`);
  note(`then run "${home.command('apply')}"; until then, nothing changes for the guards`);
}
