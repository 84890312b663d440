import { absolutePath } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { archiveSegments } from '@actect/home/internal/log/archive';
import { counted, formatTime, shellWord } from '@actect/home/internal/text';
import { print, printJson } from '../output.js';

export async function archive(
  home: Home,
  { before, to, json }: { before: number; to: string; json?: boolean },
): Promise<void> {
  const segments = await archiveSegments(home, { before, to: absolutePath(to) });
  if (json) printJson({ segments });
  else if (segments.length === 0)
    print(`Nothing was archived: no closed segment has its last call before ${formatTime(before)}.`);
  else {
    print(
      ...segments.map(({ file, date }) => `${formatTime(date)}  ${file}`),
      `Archived ${counted(segments.length, 'segment')}. Check the folder with "${home.command('verify')} ${shellWord(to)}".`,
    );
  }
}
