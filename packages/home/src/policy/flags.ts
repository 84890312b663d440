import type { Rate } from '@actect/act';
import { quote } from '@actect/core/internal';
import { usageError } from '../errors.js';
import { isInCurlyQuotes, RETYPE_QUOTES } from '../quotes.js';
import { actionOfTool, toRoot } from './names.js';
import { mergePolicies, type Policy } from './policy.js';
import type { PresetName } from './presets.js';
import type { SessionGroup } from './session.js';

export interface PolicyFlags {
  readonly allow?: string[];
  readonly ask?: string[];
  readonly preset?: PresetName[];
  readonly root?: string[];
  readonly origin?: string[];
  readonly session?: SessionGroup[];
  readonly policy?: string;
  readonly maxCalls?: number;
  readonly rate?: Rate;
  readonly delegable?: number;
  readonly ttl?: number;
  readonly aud?: string[];
  readonly purpose?: string;
}

export async function policyFrom(flags: PolicyFlags): Promise<Policy> {
  const { allow = [], ask = [], preset = [], root = [], origin = [], session = [], policy: file } = flags;
  const pasted = [...allow, ...ask, ...root, ...origin, ...(flags.aud ?? [])].find(isInCurlyQuotes);
  if (pasted !== undefined) throw usageError(`in ${quote(pasted)}, ${RETYPE_QUOTES}`);
  const policy: Policy = {
    ...flags,
    // A command line that was written for an earlier release must grant no more than it did then.
    version: 1,
    origins: origin,
    presets: preset,
    roots: root.map((folder) => toRoot(folder)),
    session,
    entries: new Map(allow.map((tool) => [actionOfTool(tool), [{}]])),
    ask: ask.map(actionOfTool),
  };
  if (file === undefined) return policy;
  const { readPolicyFile } = await import('./file.js');
  return mergePolicies(await readPolicyFile(file), policy);
}
