// DAG validation as tokens arrive. A predecessor must be stored before its successor and no id is
// ever taken twice, so a new token can close no cycle but through itself, and no ancestor is walked.
import { checkTasks, type EctTask } from './graph-check.js';
import {
  cycleFault,
  duplicateFault,
  type EctGraphOptions,
  type EctLinks,
  externalRootsOf,
  linkFault,
} from './graph-rules.js';
import { type EctGraph, type EctNode, TaskIndex } from './graph-store.js';

/** Judges one task's links. Changes nothing. */
export async function checkLinks(task: EctLinks, graph: EctGraph, options: EctGraphOptions): Promise<void> {
  const roots = externalRootsOf(options);
  if (roots.has(task.jti)) throw duplicateFault(task);
  for (const jti of task.pred) {
    if (jti === task.jti) throw cycleFault(task);
    if (roots.has(jti)) continue;
    const fault = linkFault(task, jti, await graph.find(jti, task.wid), options);
    if (fault) throw fault;
  }
}

/** Judges tasks that may also follow each other, and puts predecessors first. Changes nothing. */
export async function checkLinksTogether<Task extends EctTask>(
  tasks: readonly Task[],
  graph: EctGraph,
  options: EctGraphOptions,
): Promise<Task[]> {
  const earlier = new TaskIndex<EctNode>();
  for (const { claims } of tasks) {
    for (const jti of claims.pred) {
      const node = await graph.find(jti, claims.wid);
      if (node) earlier.add(node);
    }
  }
  const { order, faults } = checkTasks(tasks, options, (jti, wid) => earlier.find(jti, wid));
  if (faults[0]) throw faults[0].error;
  return order;
}

export async function addTask({ claims, level }: EctTask, graph: EctGraph, options: EctGraphOptions) {
  const { jti, wid, iat, pred } = claims;
  const roots = externalRootsOf(options);
  // A later token that took a root's id could follow this task, and so close a cycle.
  for (const root of pred) if (roots.has(root)) await graph.add({ jti: root, wid, iat, level: 0 });
  if (!(await graph.add({ jti, wid, iat, level }))) throw duplicateFault(claims);
}
