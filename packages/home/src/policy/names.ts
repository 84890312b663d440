// Tools and folders, from the way that a person writes them to the way that a mandate does.
import { sep } from 'node:path';
import { quote } from '@actect/core/internal';
import { SESSION_ACTIONS, toolAction } from '@actect/mcp-bind';
import { usageError } from '../errors.js';
import { absolutePath } from '../files.js';

export function actionOfTool(tool: string): string {
  if (tool.includes('*')) {
    throw usageError(
      `a mandate has no wildcards, so ${quote(tool)} would allow nothing; name each tool, or use --allow-all with the server's command`,
    );
  }
  if (Object.values<string>(SESSION_ACTIONS).includes(tool)) {
    throw usageError(`${quote(tool)} is not a tool; use --session, or "actions" in a policy file`);
  }
  return toolAction(tool);
}

/** In the form that `subpath` takes. A path with a drive may be for another machine, and is left as it is. */
export function toRoot(folder: string, base?: string): string {
  // An unset shell variable would otherwise grant the working directory.
  if (folder.trim() === '') throw usageError('a root is empty; give a folder');
  if (/^[A-Za-z]:[/\\]/.test(folder)) return folder.replaceAll('\\', '/');
  return absolutePath(folder, base).split(sep).join('/');
}
