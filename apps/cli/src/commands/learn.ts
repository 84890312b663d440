import { extname } from 'node:path';
import { usageError } from '@actect/home/internal/errors';
import { createFile, STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { learnedPolicy } from '@actect/home/internal/learn/document';
import { learnFrom } from '@actect/home/internal/learn/learn';
import { counted, shellWord } from '@actect/home/internal/text';
import { note, print } from '../output.js';

export async function learn(
  home: Home,
  { out = STANDARD_STREAM }: { out?: string },
  name?: string,
): Promise<void> {
  if (extname(out).toLowerCase() === '.json')
    throw usageError('a draft is YAML, since it gives its evidence in comments; name a .yaml file');
  const { learner, audiences } = await learnFrom(home, name);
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
