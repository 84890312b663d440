// What the parties do, a line for each step.
import { AIMessage, type BaseMessage, ToolMessage } from '@langchain/core/messages';
import { print } from '../command.js';

const MAX_SHOWN_CHARACTERS = 160;

/** For prose, which is put on one line and shortened. */
export function say(name: string, verb: string, text: string): void {
  const line = text.trim().replace(/\s+/g, ' ');
  printStep(
    name,
    verb,
    line.length > MAX_SHOWN_CHARACTERS ? `${line.slice(0, MAX_SHOWN_CHARACTERS)}…` : line,
  );
}

/** The arguments are shown whole and unchanged, since to the guard one more space makes another call. */
export function sayCall(name: string, verb: string, tool: string | undefined, args: unknown): void {
  printStep(name, verb, `${tool} ${JSON.stringify(args)}`);
}

export function sayMessage(name: string, message: BaseMessage): void {
  if (ToolMessage.isInstance(message))
    say(name, message.status === 'error' ? 'is told' : 'gets', message.text);
  if (!AIMessage.isInstance(message)) return;
  const calls = message.tool_calls ?? [];
  for (const call of calls) sayCall(name, 'calls', call.name, call.args);
  if (calls.length === 0) say(name, 'answers', message.text);
}

function printStep(name: string, verb: string, text: string): void {
  print(`  ${name.padEnd(12)} ${verb.padEnd(9)} ${text}`);
}
