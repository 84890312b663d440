// The store of tasks verified so far, against which the DAG rules judge a new token.
import type { MaybePromise } from '@actect/core';
import { EctError } from './errors.js';
import type { EctLevel } from './levels.js';

/** All that the DAG rules need to remember of a task. */
export interface EctNode {
  readonly jti: string;
  readonly wid?: string | undefined;
  readonly iat: number;
  /** 0 marks an external root, which is kept only so that no later token can take its id. */
  readonly level: EctLevel | 0;
}

export interface EctGraph {
  /** The task with this `jti` in this workflow; failing that, one with this `jti` in any other. */
  find(jti: string, wid: string | undefined): MaybePromise<EctNode | undefined>;
  /**
   * Stores the task unless its `jti` is taken, in one atomic step, and says whether it did. A `jti` is
   * unique within its workflow, and everywhere if it has no workflow.
   */
  add(node: EctNode): MaybePromise<boolean>;
}

type Task = Pick<EctNode, 'jti' | 'wid'>;

/** Finds tasks by id in constant time, however many workflows share an id. */
export class TaskIndex<Entry extends Task> {
  readonly #first = new Map<string, Entry>();
  /** Later users of an id. There are seldom any, so most tasks cost one map entry. */
  readonly #others = new Map<string, Map<string | undefined, Entry>>();

  find(jti: string, wid: string | undefined): Entry | undefined {
    const first = this.#first.get(jti);
    return first && first.wid !== wid ? (this.#others.get(jti)?.get(wid) ?? first) : first;
  }

  add(entry: Entry): boolean {
    const { jti, wid } = entry;
    const found = this.find(jti, wid);
    if (!found) this.#first.set(jti, entry);
    else if (found.wid === wid || found.wid === undefined || wid === undefined) return false;
    else this.#others.set(jti, (this.#others.get(jti) ?? new Map()).set(wid, entry));
    return true;
  }
}

export interface MemoryEctGraphOptions {
  /** The most tasks held. Past it the graph refuses rather than forgets. Default 1,000,000. */
  maxEntries?: number;
}

export class MemoryEctGraph implements EctGraph {
  readonly #index = new TaskIndex<EctNode>();
  readonly #maxEntries: number;
  #size = 0;

  constructor({ maxEntries = 1_000_000 }: MemoryEctGraphOptions = {}) {
    this.#maxEntries = maxEntries;
  }

  find(jti: string, wid: string | undefined): EctNode | undefined {
    return this.#index.find(jti, wid);
  }

  add(node: EctNode): boolean {
    if (!(this.#size < this.#maxEntries)) {
      throw new EctError('ECT_GRAPH_FULL', `the graph holds its limit of ${this.#maxEntries} tasks`);
    }
    const added = this.#index.add(node);
    if (added) this.#size++;
    return added;
  }
}
