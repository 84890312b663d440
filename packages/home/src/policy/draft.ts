import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import type { Tool } from '@actect/gateway/internal';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import { Document } from 'yaml';
import { linkedResourcesOf } from './linked-resources.js';

const ADVICE = ` A draft for "actect grant --policy". It allows every tool of the server, with any values.
 Delete the tools that the agent does not need, and replace "any: true" with rules such as
 "subpath: /srv/docs", "one_of: [a, b]" or "url: https://example.org".
 "ask: true" marks the tools that the server does not declare read-only.`;

/** A policy for its author to narrow. It is YAML unless `json` is set. */
export function draftPolicy(tools: readonly Tool[], { json }: { json: boolean }): string {
  const linked = linkedResourcesOf(tools);
  const policy = {
    version: 1,
    ttl: '1h',
    tools: Object.fromEntries(tools.map((tool) => [tool.name, draftEntry(tool)])),
    ...(linked && { actions: { [SESSION_ACTIONS.readResource]: linked } }),
  };
  if (json) return `${JSON.stringify(policy, undefined, 2)}\n`;
  const document = new Document(policy, { aliasDuplicateObjects: false });
  document.commentBefore = ADVICE;
  for (const [name, { args }] of Object.entries(policy.tools)) {
    for (const [argument, rules] of Object.entries(args ?? {})) {
      document.setIn(['tools', name, 'args', argument], document.createNode(rules, { flow: true }));
    }
  }
  return document.toString();
}

function draftEntry({ readOnly, inputSchema }: Tool): { ask?: true; args?: JsonObject } {
  const { properties, required, additionalProperties } = inputSchema;
  const rules = Object.keys(asObject(properties)).map((name) => [
    // A name that begins with a slash would be read as a JSON Pointer.
    name.startsWith('/') ? `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}` : name,
    Array.isArray(required) && required.includes(name) ? { any: true } : { any: true, optional: true },
  ]);
  const listsAll = properties !== undefined && !additionalProperties;
  return { ...(!readOnly && { ask: true }), ...(listsAll && { args: Object.fromEntries(rules) }) };
}
