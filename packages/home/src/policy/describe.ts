import { type CapabilityDescription, describeMandate, type Mandate } from '@actect/act';
import { quote, systemClock } from '@actect/core/internal';
import { SESSION_ACTIONS, toolName } from '@actect/mcp-bind';
import { formatDuration } from '../durations.js';
import { audiencesOf } from '../mandate-file.js';
import { formatTime } from '../text.js';
import { HOST_ACTIONS } from './capabilities.js';

const PHRASES = new Map<string, string>([
  [SESSION_ACTIONS.readResource, 'read resources'],
  [SESSION_ACTIONS.subscribeResource, 'subscribe to resources'],
  [SESSION_ACTIONS.unsubscribeResource, 'unsubscribe from resources'],
  [SESSION_ACTIONS.listenResources, 'listen for changes to resources'],
  [SESSION_ACTIONS.getPrompt, 'get prompts'],
  [SESSION_ACTIONS.complete, 'ask for completions'],
  [SESSION_ACTIONS.roots, "tell the server the host's roots, which may replace the server's own folders"],
  [SESSION_ACTIONS.sampling, "let the server use the host's model"],
]);

/** What a mandate grants, in plain words, a line each. */
export function describeGrant(mandate: Mandate): string[] {
  const { iss, sub, exp, task } = mandate.claims;
  const { allowed, limits } = describeTerms(mandate);
  const left = exp - systemClock();
  const when = left > 0 ? `in ${formatDuration(Math.ceil(left))}` : `expired ${formatDuration(-left)} ago`;
  return [
    `${iss} lets ${sub}, at ${audiencesOf(mandate).join(' and ')}:`,
    ...allowed.map((line) => `  ${line}`),
    `Purpose: ${task.purpose}`,
    `Limits: ${limits}`,
    `Until: ${formatTime(exp)} (${when})`,
  ];
}

/** The part of that which does not change with the clock: each thing that is allowed, and the limits on them all. */
export function describeTerms(mandate: Mandate): { allowed: string[]; limits: string } {
  const { cap } = mandate.claims;
  const { capabilities, limits, delegation } = describeMandate(mandate);
  const greetings = cap.filter(({ action }) => action === SESSION_ACTIONS.initialize);
  // A pin on the greeting is no condition for connecting, and gets a line of its own.
  const pin = greetings.length === 1 ? greetings[0]?.constraints?.pin : undefined;
  const isRoutine = ({ action, approvalRequired, conditions }: CapabilityDescription) =>
    HOST_ACTIONS.includes(action) &&
    !approvalRequired &&
    conditions.length === (pin && action === SESSION_ACTIONS.initialize ? 1 : 0);
  const hasAllRoutine =
    new Set(capabilities.filter(isRoutine).map(({ action }) => action)).size === HOST_ACTIONS.length;
  const allowed = [
    ...capabilities
      .filter((capability) => !(hasAllRoutine && isRoutine(capability)))
      .flatMap(describeCapability),
    ...(hasAllRoutine
      ? ['connect, list tools, resources and prompts, set the log level, and follow its own tasks']
      : []),
    ...(hasAllRoutine && pin
      ? [`read the server's instructions only while they are the pinned ones (${pin.slice(0, 8)})`]
      : []),
  ];
  return { allowed, limits: [...limits, delegation].join('; ') };
}

function describeCapability({ action, approvalRequired, conditions }: CapabilityDescription): string[] {
  const tool = toolName(action);
  const deed =
    tool === undefined
      ? (PHRASES.get(action) ?? `do ${action}`)
      : `call ${/^[\w.-]+$/.test(tool) ? tool : quote(tool)}`;
  const heading = approvalRequired ? `${deed}, with approval for each call` : deed;
  if (conditions.length === 0) return [tool === undefined ? heading : `${heading}: any arguments`];
  return [`${heading}: ${conditions.join('; ')}`];
}
