// The guard refuses every method that it does not know. So it keeps the two sides from agreeing on what would need one.
import type { JsonValue } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { editJson, membersOf } from './json-edit.js';
import type { ClientMessage } from './message.js';
import { CLIENT_CAPABILITIES_KEY } from './names.js';

/** The extensions that need no method beyond those in call.ts. */
const EXTENSIONS = ['ui', 'tasks', 'oauth-client-credentials', 'enterprise-managed-authorization'].map(
  (name) => `io.modelcontextprotocol/${name}`,
);

const LISTEN_FILTERS = [
  'toolsListChanged',
  'promptsListChanged',
  'resourcesListChanged',
  'resourceSubscriptions',
  'taskIds',
];

/** A client's message less the extensions and subscription filters that the guard does not know. */
export function withoutUnsupported(text: string, message: ClientMessage): string {
  if (message.kind !== 'request') return text;
  const { method, params, meta } = message;
  let edited = withoutUnknownExtensions(text, params.capabilities, ['params', 'capabilities']);
  edited = withoutUnknownExtensions(edited, meta[CLIENT_CAPABILITIES_KEY], [
    'params',
    '_meta',
    CLIENT_CAPABILITIES_KEY,
  ]);
  // The server's acknowledgement then tells the client which filters hold.
  if (method !== 'subscriptions/listen') return edited;
  return keepMembers(edited, params.notifications, ['params', 'notifications'], LISTEN_FILTERS);
}

/** `capabilities` is the value that `text` has at `path`. */
export function withoutUnknownExtensions(
  text: string,
  capabilities: JsonValue | undefined,
  path: readonly string[],
): string {
  return keepMembers(text, asObject(capabilities).extensions, [...path, 'extensions'], EXTENSIONS);
}

function keepMembers(text: string, value: JsonValue | undefined, path: string[], known: string[]): string {
  if (Object.keys(asObject(value)).every((name) => known.includes(name))) return text;
  return editJson(text, path, (object = '{}') => {
    const kept = membersOf(object).filter(([name]) => known.includes(name));
    return `{${kept.map(([name, member]) => `"${name}":${member}`).join(',')}}`;
  });
}
