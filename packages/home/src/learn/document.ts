// Writes what was learned as a version 2 policy, with the evidence for each rule in a comment.
import { SESSION_ACTIONS, toolName } from '@actect/mcp-bind';
import { Document, Pair, Scalar, YAMLMap } from 'yaml';
import { GROUP_ACTIONS } from '../policy/capabilities.js';
import { SESSION_GROUP_NAMES } from '../policy/session.js';
import { counted } from '../text.js';
import type { Finding } from './finding.js';
import { keyOf, type Learner, type Lesson } from './learner.js';

const ADVICE = ` Read it before you sign it: it allows what the agent did, whether or not you wanted that.
 Add "ask: true" to a tool whose calls a person should approve.`;

/** Every comment is on a node below the document, so `contents` can be set into a larger file as it is. */
export function learnedPolicy(learner: Learner, { aud = [] }: { aud?: readonly string[] } = {}): Document {
  const { lessons, callsLeftOut } = learner.lessons();
  const policy = new YAMLMap();
  const heading = [
    `Learned from ${counted(learner.calls, 'call')}.`,
    ...(callsLeftOut > 0
      ? [
          `A mandate cannot hold all the tools, so this refuses ${counted(callsLeftOut, 'call')} to those used least.`,
        ]
      : []),
  ];
  add(policy, 'version', 2, `${heading.join('\n ')}\n${ADVICE}`);
  if (aud.length > 0) add(policy, 'aud', aud.length === 1 ? aud[0] : inline(aud));

  const [tools, actions] = [new YAMLMap(), new YAMLMap()];
  addSession(policy, actions, learner.sessionActions);
  for (const lesson of lessons) {
    const name = toolName(lesson.action) as string;
    // An action's name is plain ASCII whatever the tool is called.
    const isPlain = /^[\w.-]+$/.test(name) && !name.startsWith('mcp.session.');
    add(isPlain ? tools : actions, isPlain ? name : lesson.action, entryOf(lesson), evidenceOf(lesson));
  }
  if (tools.items.length > 0) add(policy, 'tools', tools);
  if (actions.items.length > 0) add(policy, 'actions', actions);
  return new Document(policy);
}

function addSession(policy: YAMLMap, actions: YAMLMap, used: ReadonlyMap<string, number>): void {
  // Completing belongs to two groups, and is a reason for neither.
  const { complete } = SESSION_ACTIONS;
  const usesOf = (group: readonly string[]) =>
    group.reduce((sum, action) => sum + (action === complete ? 0 : (used.get(action) ?? 0)), 0);
  const groups = SESSION_GROUP_NAMES.filter((group) => usesOf(GROUP_ACTIONS[group]) > 0);
  const evidence = groups.map((group) => `${counted(usesOf(GROUP_ACTIONS[group]), 'use')} of ${group}`);
  if (groups.length > 0)
    add(
      policy,
      'session',
      inline(groups),
      `${evidence.join(', ')}; a group is allowed whole, with any values`,
    );
  const completions = used.get(complete);
  if (completions && !groups.some((group) => GROUP_ACTIONS[group].includes(complete)))
    add(actions, complete, true, counted(completions, 'call'));
}

function evidenceOf({ calls, args, isCut }: Lesson): string {
  const all = counted(calls, 'call');
  if (!args)
    return `${all}. ANY ARGUMENTS PASS: their names were too many or could not be copied, so write "args" yourself`;
  return isCut
    ? `${all}; the rules within lists and objects are left out, or the mandate would be too large`
    : all;
}

function entryOf({ args }: Lesson): YAMLMap | true {
  if (!args) return true;
  const entry = new YAMLMap();
  add(entry, 'args', membersOf(args));
  return entry;
}

function membersOf(findings: ReadonlyMap<string, Finding>): YAMLMap {
  const members = new YAMLMap();
  for (const [name, finding] of findings) add(members, keyOf(name), rulesOf(finding), finding.evidence);
  return members;
}

function rulesOf({ rules, each, fields }: Finding): YAMLMap {
  const map = new YAMLMap();
  map.flow = !each && !fields;
  for (const [name, operand] of Object.entries(rules)) add(map, name, inline(operand));
  if (each) add(map, 'each', rulesOf(each), each.evidence);
  if (fields) add(map, 'fields', membersOf(fields));
  return map;
}

const inline = (value: unknown) => new Document().createNode(value, { flow: true });

function add(map: YAMLMap, name: string, value: unknown, comment?: string): void {
  const key = new Scalar(name);
  key.commentBefore = comment && ` ${comment}`;
  map.items.push(new Pair(key, typeof value === 'object' ? value : new Scalar(value)));
}
