// What a hook or a webhook is told of a call that has begun to wait for approval.
import { type JsonObject, printable } from '@actect/core';
import { type PendingApproval, toolName } from '@actect/mcp-bind';

export interface Notice
  extends Pick<PendingApproval, 'id' | 'action' | 'audience' | 'subject' | 'requestedAt' | 'expiresAt'> {
  readonly version: 1;
  readonly server: string;
  readonly tool?: string;
  readonly reason?: string;
  readonly arguments?: JsonObject;
  /** How many other calls began to wait before this one, and got no notice of their own. */
  readonly more: number;
  /** All this in a few lines for a chat. */
  readonly text: string;
}

/** Larger arguments are left out. A chat would refuse them, and each notice under way would keep them in memory. */
const MAX_ARGUMENTS_LENGTH = 64 * 1024;
const MAX_SHOWN = { characters: 200, arguments: 8 };

export function noticeOf(
  call: PendingApproval,
  server: string,
  withArguments: boolean,
  more: number,
): Notice {
  const { id, action, audience, subject, requestedAt, expiresAt } = call;
  const [tool, reason] = [toolName(action), call.cause?.reason];
  const fits = withArguments && JSON.stringify(call.arguments).length <= MAX_ARGUMENTS_LENGTH;
  const lines = [
    `Call ${id} waits for approval: ${inert(tool ?? action)} on ${inert(server)}, by ${inert(subject)}`,
    ...(reason ? [`Why: ${inert(reason)}`] : []),
    ...(withArguments ? argumentLines(call.arguments) : []),
    `To read it in full: actect pending. To allow it: actect approve ${id}`,
    ...(more > 0 ? [`${more} more began to wait, with no notice of their own.`] : []),
  ];
  const named = { id, action, tool, server, audience, subject, reason, requestedAt, expiresAt };
  return { version: 1, ...named, ...(fits && { arguments: call.arguments }), more, text: lines.join('\n') };
}

function argumentLines(args: JsonObject): string[] {
  const all = Object.entries(args);
  const lines = all.slice(0, MAX_SHOWN.arguments).map(([name, value]) => {
    const json = JSON.stringify(value);
    return `- ${inert(name)} = ${typeof value === 'number' ? json : inert(json)}`;
  });
  return all.length > lines.length ? [...lines, `- and ${all.length - lines.length} more arguments`] : lines;
}

const REPLACEMENTS: Record<string, string> = {
  // Slack's three control characters, which make `<!channel>`, `<@U123>` and `<https://example.org|a link>`.
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  // Chats that read Markdown make a link of `[text](target)`.
  '[': '(',
  ']': ')',
};

/**
 * Someone else's words, as text that pings nobody and links nowhere. Slack also turns bare URLs, domains, `@here` and
 * `#general` into links and mentions, and has no escape for those. So the character that makes one is put in parentheses.
 */
function inert(given: string): string {
  const isLong = given.length > MAX_SHOWN.characters;
  const text = isLong ? `${given.slice(0, MAX_SHOWN.characters).replace(/\p{Surrogate}$/u, '')}…` : given;
  return printable(text)
    .replace(/[&<>[\]]/g, (character) => REPLACEMENTS[character] as string)
    .replace(/[@#＠＃]|[.:。．｡](?=\S)/g, '($&)');
}
