// The members of actect.yaml that concern calls which wait for approval. They stand at the top, or under one server.
import { digest } from '@actect/core';
import * as z from 'zod/mini';
import { DURATION_FORMS, formatDuration, readDuration, toSeconds } from '../durations.js';
import { absolutePath } from '../files.js';
import { name, oneOrMore, optional } from '../policy/schema.js';
import { shellWord } from '../text.js';
import type { ServerSettings } from './snapshot.js';

export interface StatedApprovals {
  hold?: number | string;
  on_pending?: string | readonly string[];
  webhook?: string;
  notice_arguments?: boolean;
}

const durationOrZero = z.union([
  z.int().check(z.minimum(0)),
  z.string().check(z.refine((text) => readDuration(text) !== undefined, `expected ${DURATION_FORMS}`)),
]);

/** The message does not repeat the URL, which is often a secret. */
export const httpUrl = z
  .string()
  .check(
    z.refine(
      (text) => /^https?:\/\//i.test(text) && URL.canParse(text),
      'expected a URL that begins http:// or https://',
    ),
  );

export const APPROVAL_MEMBERS = {
  hold: optional(
    durationOrZero,
    'How long a call that waits for approval stays open. 0 returns it at once. Default: 45s.',
  ),
  on_pending: optional(
    oneOrMore(name),
    'A program, or a list of it and its arguments, that gets JSON on stdin when a call begins to wait.',
  ),
  webhook: optional(httpUrl, 'A URL that gets a signed POST when a call begins to wait.'),
  notice_arguments: optional(z.boolean(), "Whether those notices hold the call's arguments. Default: false."),
};

/** A host starts a guard in any folder, so a word that is plainly a path is taken from the home's. */
export function approvalSettings(stated: StatedApprovals, folder: string): Partial<ServerSettings> {
  const { hold, on_pending: hook, webhook, notice_arguments: noticeArguments } = stated;
  const isPath = (word: string, index: number) => (index === 0 ? /[/\\]/ : /^(~|\.\.?)[/\\]/).test(word);
  return {
    hold: toSeconds(hold),
    onPending:
      hook === undefined
        ? undefined
        : [hook].flat().map((word, index) => (isPath(word, index) ? absolutePath(word, folder) : word)),
    webhook,
    noticeArguments,
  };
}

export const APPROVAL_PHRASES = {
  hold: (seconds: number) =>
    seconds > 0
      ? `hold a call that waits for approval for ${formatDuration(seconds)}`
      : 'return a call that waits for approval at once',
  onPending: (command: readonly string[]) => `when a call waits, run ${command.map(shellWord).join(' ')}`,
  // The digest shows that the URL has changed, and keeps its path a secret.
  webhook: (url: string) =>
    `when a call waits, post to ${new URL(url).host} (URL digest ${digest(url).slice(0, 8)})`,
  noticeArguments: (isOn: boolean) =>
    isOn ? "put a call's arguments in notices; they may hold secrets" : 'keep arguments out of notices',
};
