// DAG validation of many tasks at once, in any order, in time linear in the tasks and their links.
import type { EctError } from './errors.js';
import {
  cycleFault,
  duplicateFault,
  type EctGraphOptions,
  type EctLinks,
  externalRootsOf,
  linkFault,
} from './graph-rules.js';
import { type EctNode, TaskIndex } from './graph-store.js';
import type { EctLevel } from './levels.js';

/** A verified token, or as much of one as the DAG rules read. */
export interface EctTask {
  readonly claims: EctLinks;
  readonly level: EctLevel;
}

export interface EctGraphReport<Task extends EctTask> {
  /** The tasks, each after its predecessors. It leaves out duplicates, and what a cycle holds up. */
  readonly order: Task[];
  /** The first broken rule of each task that breaks one, in the order given. Empty for a sound graph. */
  readonly faults: { readonly task: Task; readonly error: EctError }[];
}

/** Applies every DAG rule to a whole run, such as the tokens of several ledgers. */
export function checkEctGraph<Task extends EctTask>(
  tasks: Iterable<Task>,
  options: EctGraphOptions = {},
): EctGraphReport<Task> {
  return checkTasks(tasks, options, () => undefined);
}

interface Vertex<Task> extends EctNode {
  readonly task: Task;
  error: EctError | undefined;
  duplicate: boolean;
  state: 'new' | 'open' | 'ordered' | 'cyclic';
  /** How many of its predecessors the walk has dealt with. */
  cursor: number;
}

/** `findEarlier` gives the tasks that were verified before these. */
export function checkTasks<Task extends EctTask>(
  tasks: Iterable<Task>,
  options: EctGraphOptions,
  findEarlier: (jti: string, wid: string | undefined) => EctNode | undefined,
): EctGraphReport<Task> {
  const roots = externalRootsOf(options);
  const index = new TaskIndex<Vertex<Task>>();
  const vertices = Array.from(tasks, (task) => {
    const vertex = toVertex(task);
    vertex.duplicate = roots.has(vertex.jti) || !index.add(vertex);
    if (vertex.duplicate) vertex.error = duplicateFault(task.claims);
    return vertex;
  });

  // A depth-first walk on a stack of its own, since a long run is deeper than the call stack.
  const order: Task[] = [];
  const stack: Vertex<Task>[] = [];
  for (const start of vertices) {
    if (start.state === 'new' && !start.duplicate) stack.push(start);
    for (let vertex = stack.at(-1); vertex; vertex = stack.at(-1)) {
      const waitingFor = advance(vertex);
      if (waitingFor) stack.push(waitingFor);
      else if (stack.pop()?.state === 'ordered') order.push(vertex.task);
    }
  }
  return { order, faults: vertices.flatMap(({ task, error }) => (error ? [{ task, error }] : [])) };

  /** Judges the vertex's links, and stops at a predecessor that the walk must finish first. */
  function advance(vertex: Vertex<Task>): Vertex<Task> | undefined {
    const { claims } = vertex.task;
    vertex.state = 'open';
    for (; vertex.cursor < claims.pred.length; vertex.cursor++) {
      const jti = claims.pred[vertex.cursor] as string;
      if (roots.has(jti)) continue;
      const found = index.find(jti, claims.wid);
      const linked = found?.wid === claims.wid ? found : undefined;
      if (linked?.state === 'new') return linked;
      if (linked && linked.state !== 'ordered') {
        vertex.state = 'cyclic';
        vertex.error ??= cycleFault(claims);
        return undefined;
      }
      vertex.error ??= linkFault(claims, jti, linked ?? findEarlier(jti, claims.wid) ?? found, options);
    }
    vertex.state = 'ordered';
    return undefined;
  }
}

function toVertex<Task extends EctTask>(task: Task): Vertex<Task> {
  const { jti, wid, iat } = task.claims;
  return {
    jti,
    wid,
    iat,
    level: task.level,
    task,
    error: undefined,
    duplicate: false,
    state: 'new',
    cursor: 0,
  };
}
