// `fields` closes an object just as `args` closes a call, and is checked and narrowed by the same code.
import { isJsonObject } from '@actect/core/internal';
import {
  type ArgumentNode,
  checkArguments,
  compileArguments,
  describeMembers,
  findWiderArgument,
} from './arguments.js';
import { InvalidConstraint, type Rule } from './rule.js';

export const fields: Rule<ArgumentNode> = {
  parse(operand, compilation) {
    if (!isJsonObject(operand)) throw new InvalidConstraint('takes an object with the rules for each field');
    return compileArguments(operand, compilation, 'field');
  },
  check: (value, tree, scope) => isJsonObject(value) && (checkArguments(value, tree, scope)?.reason ?? true),
  covers: (parent, child, scope) => findWiderArgument(child, parent, scope) === undefined,
  describe: (tree, options) =>
    tree.members.size === 0
      ? 'an empty object'
      : `an object (${[...describeMembers(tree, options), 'no other fields'].join('; ')})`,
};
