// A question is a request from a server to the host. It is a message of its own, or rides in another's `inputRequests`.
import { membersOf, splitItems } from './json-edit.js';
import { foldName } from './message.js';

/** The members that lead to `inputRequests`: a notification's params, a result, and the tasks in either. */
const HOLDERS = ['params', 'result', 'task', 'tasks'];

/** The longest way is `result.tasks[].result`. What lies deeper is a tool's own data. */
const MAX_HOLDERS = 3;

/**
 * The method of every question that a host could find in a server's message. It reads the text, because hosts differ:
 * some match names loosely, and some take the first of two repeated members or merge both.
 */
export function questionsIn(message: string): string[] {
  const members = foldedMembers(message);
  return [...methodsIn(members), ...carriedBy(members, MAX_HOLDERS)];
}

type Members = readonly (readonly [name: string, value: string])[];

function foldedMembers(value: string): Members {
  return membersOf(value).map(([name, text]) => [foldName(name), text]);
}

function methodsIn(members: Members): string[] {
  return members.flatMap(([name, value]) =>
    name === 'method' && value.startsWith('"') ? JSON.parse(value) : [],
  );
}

function carriedBy(members: Members, holdersLeft: number): string[] {
  return members.flatMap(([name, value]) => {
    const isQuestions = name === 'inputrequests';
    if (!isQuestions && !(holdersLeft > 0 && HOLDERS.includes(name))) return [];
    const items = value.startsWith('[') ? splitItems(value) : undefined;
    if (!isQuestions)
      return (items ?? [value]).flatMap((holder) => carriedBy(foldedMembers(holder), holdersLeft - 1));
    const questions = items ?? membersOf(value).map(([, question]) => question);
    return questions.flatMap((question) => methodsIn(foldedMembers(question)));
  });
}
