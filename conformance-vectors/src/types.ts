import type { JsonObject, JsonValue, MaybePromise } from '@actect/core';

export type Verdict<Code extends string = string> =
  { readonly valid: true; readonly output?: JsonValue } | { readonly valid: false; readonly code: Code };

/** One case, as stored in `vectors/<suite>/<topic>.json`. */
export interface Case {
  /** `<topic>/<name>`. Never renamed or reused. */
  readonly id: string;
  readonly operation: string;
  /** The rule under test. */
  readonly spec: string;
  readonly why: string;
  readonly input: JsonObject;
  readonly expect: Verdict;
}

/** What `suites/<suite>.ts` exports. Inputs are `never` here so that each function names its own type. */
export interface Suite {
  /** Each returns the case's output, if it has one, or refuses by throwing an `ActectError`. */
  readonly operations: Readonly<Record<string, (input: never) => unknown>>;
  /**
   * For operations that mint something, whose output differs from run to run: our verifier's
   * judgement of that output, whoever made it. Each throws unless the output is right.
   */
  readonly confirmations?: Readonly<Record<string, (input: never, output: never) => unknown>>;
  /** The package's error codes that have no case, each with the reason why input cannot cause it. */
  readonly codesWithoutCase: Readonly<Record<string, string>>;
}

/** How to make one case. It runs once, and from then on the stored case is the authority. */
export interface Recipe<Code extends string = string> extends Omit<Case, 'input' | 'expect'> {
  input(): MaybePromise<object>;
  /** A function when the output depends on the input just made, which it is given. */
  readonly expect: Verdict<Code> | ((input: never) => MaybePromise<Verdict<Code>>);
}

/** What `generate/<suite>.ts` exports. The part of an id before its first slash names its file. */
export interface Generator {
  readonly recipes: readonly Recipe[];
}

/** One test of outside data. It fails by throwing, as `node:assert` does. */
export interface Check {
  readonly id: string;
  run(): unknown;
}

/** What `external/<folder>.ts` exports. */
export interface ExternalRunner {
  /** `folder` is the absolute path of this runner's subfolder, which exists. */
  checks(folder: string): AsyncIterable<Check>;
}
