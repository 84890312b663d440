import { AsyncLocalStorage } from 'node:async_hooks';
import type { JEPObject } from '../json/value.js';

export interface DelegationContext {
  readonly actor: string;
  readonly delegationLineage: readonly string[];
  readonly authorityScope: JEPObject;
  readonly parentEventId: string | null;
}

export interface RuntimeOptions {
  /** Default `mcp-client`. */
  defaultActor?: string | undefined;
  defaultAuthorityScope?: JEPObject | undefined;
}

export interface DelegateOptions {
  actor?: string | undefined;
  /** Laid over the inherited scope, member by member. It is recorded, not enforced. */
  authorityScope?: JEPObject | undefined;
  parentEventId?: string | undefined;
}

/** The wrapped call inside which code is running. */
export interface Caller {
  archive: object;
  runningEventId: string;
  depth: number;
}

export interface Frame {
  context: DelegationContext;
  caller?: Caller | undefined;
}

/** One for the process, as in Python, so that a lineage continues from one wrapper into another. */
export const frames = new AsyncLocalStorage<Frame>();

/** Tracks the actor, lineage and scope through nested and concurrent calls. It records nothing itself. */
export class ToolDelegationRuntime {
  readonly defaultActor: string;
  readonly defaultAuthorityScope: JEPObject;

  constructor({ defaultActor = 'mcp-client', defaultAuthorityScope }: RuntimeOptions = {}) {
    this.defaultActor = defaultActor;
    this.defaultAuthorityScope = Object.freeze({ ...defaultAuthorityScope });
  }

  current(): DelegationContext {
    return frames.getStore()?.context ?? this.#root(this.defaultActor, {});
  }

  /** Runs `work` under a new root. A scope with any member replaces the default one. */
  asActor<Result>(
    actor: string,
    work: (context: DelegationContext) => Result,
    options: Omit<DelegateOptions, 'actor'> = {},
  ): Result {
    const context = this.#root(actor, options);
    return frames.run({ context }, work, context);
  }

  /** Runs `work` with one more name in the lineage. */
  delegate<Result>(
    toolName: string,
    work: (context: DelegationContext) => Result,
    options: DelegateOptions = {},
  ): Result {
    const context = derive(this.current(), toolName, options);
    const caller = options.parentEventId ? undefined : frames.getStore()?.caller;
    return frames.run({ context, caller }, work, context);
  }

  #root(actor: string, { authorityScope = {}, parentEventId }: DelegateOptions): DelegationContext {
    const scope = Object.keys(authorityScope).length > 0 ? authorityScope : this.defaultAuthorityScope;
    return frozen({
      actor,
      delegationLineage: [],
      authorityScope: { ...scope },
      parentEventId: parentEventId || null,
    });
  }
}

export function derive(
  outer: DelegationContext,
  toolName: string,
  options: DelegateOptions,
): DelegationContext {
  return frozen({
    actor: options.actor || outer.actor,
    delegationLineage: [...outer.delegationLineage, toolName],
    authorityScope: { ...outer.authorityScope, ...options.authorityScope },
    parentEventId: options.parentEventId || outer.parentEventId,
  });
}

function frozen(context: DelegationContext): DelegationContext {
  Object.freeze(context.delegationLineage);
  Object.freeze(context.authorityScope);
  return Object.freeze(context);
}
