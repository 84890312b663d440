// Marks and the pause, which restrict every guard of a home until an operator lifts them.
import { STANDARD_STREAM } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { requireIdentity } from '@actect/home/internal/identities';
import { writeTokens } from '@actect/home/internal/mandate-file';
import { restrictionsIn, signDirectiveIn, submitDirectiveIn } from '@actect/home/internal/restrictions';
import { formatTime } from '@actect/home/internal/text';
import { readTrust } from '@actect/home/internal/trust';
import { type Directive, toolName } from '@actect/mcp-bind';
import { columns, note, print, printJson } from '../output.js';
import { toSubmit } from './oversight.js';

interface DirectiveFlags {
  readonly as?: string;
  readonly aud?: string;
  readonly out?: string;
}

interface MarksFlags extends DirectiveFlags {
  readonly subject?: string;
  readonly clear?: boolean;
  readonly json?: boolean;
}

export const pause = (home: Home, flags: DirectiveFlags) =>
  direct(
    home,
    flags,
    { directive: 'pause' },
    `Paused: every call is refused until "${home.command('resume')}"`,
  );

export const resume = (home: Home, flags: DirectiveFlags) =>
  direct(home, flags, { directive: 'resume' }, 'Resumed: calls run again under their mandates');

export async function marks(home: Home, flags: MarksFlags, names: string[]): Promise<void> {
  const subject = flags.subject && (await requireIdentity(home, await readTrust(home), flags.subject));
  const chosen = (await restrictionsIn(home)).marks.filter(
    (mark) => mark.subject === (subject ?? mark.subject) && (names.length === 0 || names.includes(mark.name)),
  );
  if (flags.clear) {
    const directive = {
      directive: 'clear_marks',
      subject,
      marks: names.length > 0 ? names : undefined,
    } as const;
    const cleared = chosen.map(({ name, subject }) => `${name} of ${subject}`).join(', ');
    await direct(
      home,
      flags,
      directive,
      flags.json ? undefined : cleared ? `Cleared ${cleared}` : 'No such mark was set',
    );
    if (flags.json && flags.out === undefined) printJson(chosen);
  } else if (flags.json) printJson(chosen);
  else if (chosen.length === 0) note('no mark is set');
  else {
    const rows = chosen.map(({ name, subject, action, audience, setAt, until }) => [
      name,
      subject,
      `${toolName(action) ?? action} on ${audience}`,
      formatTime(setAt),
      formatTime(until),
    ]);
    print(...columns([['MARK', 'AGENT', 'SET BY', 'AT', 'LAPSES'], ...rows]));
    note(
      `marks follow calls, not data; once the conversation has ended, "${home.command('marks', '--clear')}" clears them`,
    );
  }
}

async function direct(home: Home, flags: DirectiveFlags, directive: Directive, effect: string | undefined) {
  const token = await signDirectiveIn(home, directive, flags);
  if (flags.out === undefined) await submitDirectiveIn(home, token);
  else writeTokens(flags.out, [token]);
  const said = flags.out === undefined ? effect : toSubmit(flags.out);
  if (said !== undefined && flags.out !== STANDARD_STREAM) print(said);
}
