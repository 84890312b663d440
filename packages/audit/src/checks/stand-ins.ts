// A guard may know rules of its application's own that the auditor lacks. Those are left unchecked, and all
// the rest of the mandate still applies.
import type { AllowedCall, CustomRule, Mandate, RuleOptions } from '@actect/act';

const STAND_IN: CustomRule = { check: () => true, narrows: () => true };

/** Rules in which every name is known. `missing` gathers the names for which a stand-in was needed. */
export function withStandIns({ rules: known = {} }: RuleOptions) {
  const missing = new Set<string>();
  const rules = new Proxy<Record<string, CustomRule>>(
    {},
    {
      // Only a rule that the auditor really has takes the place of a built-in one.
      ownKeys: () => Reflect.ownKeys(known),
      getOwnPropertyDescriptor: () => ({ configurable: true }),
      get(_target, name: string) {
        if (Object.hasOwn(known, name)) return known[name];
        missing.add(name);
        return STAND_IN;
      },
    },
  );
  return { rules, missing };
}

/** Where a mandate has several capabilities for the action, the missing rule may have chosen which one pays. */
export function withCertainBudgets(
  ruling: AllowedCall,
  chain: readonly Mandate[],
  action: string,
): AllowedCall {
  const hasChoice = chain
    .toReversed()
    .map(({ claims }) => claims.cap.filter((capability) => capability.action === action).length > 1);
  return {
    ...ruling,
    budgets: ruling.budgets.filter(({ hop, capability }) => capability === undefined || !hasChoice[hop]),
    budgetsCertain: ruling.budgetsCertain && !hasChoice.includes(true),
  };
}
