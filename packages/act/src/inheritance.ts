// What a delegator leaves unstated comes from the parent. This is a convenience: the result is checked as usual.
import { isJsonObject } from '@actect/core/internal';
import { findWidening } from './attenuation.js';
import type { ArgumentRules, Capability, Constraints, MandateClaims } from './claims.js';
import { replacedRules } from './constraints/built-in.js';
import { assertEnforceable, closeToOlderGuards, compileGrants, type Grant } from './constraints/policy.js';
import { createScope, type RuleOptions } from './constraints/rule.js';
import { jsonEqual } from './json-equal.js';
import { type MandateInput, toCapability } from './mandate.js';
import { asSent } from './token.js';

export function inheritClaims(input: Partial<MandateInput>, parent: MandateClaims, iat: number) {
  return {
    iss: input.iss ?? parent.sub,
    sub: input.sub,
    aud: input.aud ?? parent.aud,
    iat,
    nbf: parent.nbf,
    exp: input.lifetime === undefined ? parent.exp : iat + input.lifetime,
    jti: input.jti ?? crypto.randomUUID(),
    wid: input.wid ?? parent.wid,
    task: overlay(parent.task, input.task),
    cap: Array.isArray(input.cap) ? input.cap.map(toCapability) : (input.cap ?? parent.cap),
    limits: overlay(parent.limits, input.limits),
    oversight: overlay(parent.oversight, input.oversight),
  };
}

/** What is not an object stays as it is, for the check of shapes to refuse. */
function overlay(inherited: object | undefined, stated: unknown): unknown {
  if (stated === undefined) return inherited;
  return isJsonObject(stated) ? { ...inherited, ...asSent(stated) } : stated;
}

/** Completes each stated capability from every one of the parent's that it can narrow. */
export function inheritCapabilities(
  stated: readonly Capability[],
  parent: MandateClaims,
  options: RuleOptions,
): Capability[] {
  const scope = createScope(options);
  const replaced = replacedRules(options);
  const inherited = compileGrants(parent.cap, options);
  const capabilities = stated.flatMap((capability) => {
    const sources = inherited.filter(({ action }) => action === capability.action);
    const completed = sources.map(({ index }) =>
      inheritConstraints(capability, parent.cap[index] as Capability, replaced),
    );
    const grants = compileGrants(completed, options);
    const narrower = completed.filter(
      (_, index) => !findWidening(grants[index] as Grant, sources[index] as Grant, scope),
    );
    // If none is narrower, one is kept for the final check to refuse with its reason.
    const kept = narrower.length > 0 ? narrower : [completed[0] ?? capability];
    return kept.filter((child, index) => kept.findIndex((other) => jsonEqual(child, other)) === index);
  });
  assertEnforceable(capabilities, options, parent.cap);
  return closeToOlderGuards(capabilities, options);
}

/** The built-in rules that the application replaces. A stated one is never merged with the parent's. */
type Replaced = readonly string[];

function inheritConstraints(
  child: Capability,
  { constraints: inherited }: Capability,
  replaced: Replaced,
): Capability {
  if (!inherited) return child;
  const stated = child.constraints;
  const args = inherited.args &&
    isJsonObject(stated?.args) && { args: inheritArguments(stated.args, inherited.args, replaced) };
  return { ...child, constraints: { ...inherited, ...stated, ...args } as Constraints };
}

type Arguments = NonNullable<Constraints['args']>;

/** A stated list keeps the parent's required arguments, and gives up the optional ones that it omits. */
function inheritArguments(stated: Arguments, inherited: Arguments, replaced: Replaced): Arguments {
  const required = Object.entries(inherited).filter(([, rules]) => !rules?.optional);
  const completed = Object.entries(stated).map(([name, rules]) => [
    name,
    inheritRules(rules, Object.hasOwn(inherited, name) ? inherited[name] : undefined, replaced),
  ]);
  return Object.fromEntries([...required, ...completed]);
}

function inheritRules(
  stated: ArgumentRules,
  inherited: ArgumentRules | undefined,
  replaced: Replaced,
): ArgumentRules {
  if (!inherited || !isJsonObject(stated as unknown)) return stated;
  // These say in full what is allowed. Joined to the parent's rules, a wider one would pass unnoticed.
  if (['any', 'equals', 'one_of'].some((name) => name in stated)) {
    return { ...(inherited.optional && { optional: true }), ...stated };
  }
  const { any: _any, ...kept } = inherited;
  const rules = { ...kept, ...stated };
  const isBuiltIn = (name: string) => !replaced.includes(name);
  if (stated.range) rules.range = overlay(inherited.range, stated.range) as ArgumentRules['range'];
  if (stated.each) rules.each = inheritRules(stated.each, inherited.each, replaced);
  if (isBuiltIn('none_of') && Array.isArray(stated.none_of) && Array.isArray(inherited.none_of))
    rules.none_of = [...new Set([...inherited.none_of, ...stated.none_of])];
  if (isBuiltIn('fields') && isJsonObject(stated.fields) && isJsonObject(inherited.fields))
    rules.fields = inheritArguments(stated.fields as Arguments, inherited.fields as Arguments, replaced);
  const isRule = (name: string) => name !== 'optional' && !(name === 'nullable' && isBuiltIn(name));
  return Object.keys(rules).some(isRule) ? rules : { any: true, ...rules };
}
