"""The rules for one argument: the form of each operand, what it allows, and what keeps it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import act_globs as globs
import act_places as places
from tokens import is_integer, is_object
from verdicts import Unsupported, require

LEFT_OUT = {"fields", "files_under", "pattern"}


class Rule(NamedTuple):
    is_operand: Callable
    allows: Callable
    narrows: Callable


def is_number(value):
    return type(value) in (int, float)


def is_count(value):
    return is_integer(value) and value >= 0


def same(left, right):
    """Equality in JSON, where `true` is not 1."""
    if is_object(left) and is_object(right):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return left == right and is_number(left) == is_number(right)


def is_plain(value):
    return not isinstance(value, dict | list)


def is_among(value, items):
    return any(same(value, item) for item in items)


def low(bounds):
    return bounds.get("min", -math.inf)


def high(bounds):
    return bounds.get("max", math.inf)


def is_range(bounds):
    has_form = is_object(bounds) and bounds.keys() <= {"min", "max"} and all(map(is_number, bounds.values()))
    return has_form and low(bounds) <= high(bounds)


def alternatives(is_one, allows, narrows):
    """A rule on strings whose operand is one string or a list of them."""

    def listed(operand):
        return operand if isinstance(operand, list) else [operand]

    return Rule(
        lambda operand: (
            operand != [] and all(isinstance(one, str) and is_one(one) for one in listed(operand))
        ),
        lambda value, operand: isinstance(value, str) and any(allows(value, one) for one in listed(operand)),
        lambda child, parent: all(any(narrows(own, one) for one in listed(parent)) for own in listed(child)),
    )


def unknown_rules(rules):
    """Refuses malformed rules, and gives the names of those that are not known."""
    require(
        is_object(rules) and rules.keys() - {"nullable"} and "optional" not in rules, "ACT_CONSTRAINT_INVALID"
    )
    for name in rules.keys() & LEFT_OUT:
        raise Unsupported(f"the rule {name}")
    for name in rules.keys() & RULES.keys():
        require(RULES[name].is_operand(rules[name]), "ACT_CONSTRAINT_INVALID")
    return rules.keys() - RULES.keys() | (unknown_rules(rules["each"]) if "each" in rules else set())


def all_allow(value, rules):
    if value is None and rules.get("nullable"):
        return True
    return all(name in RULES and RULES[name].allows(value, operand) for name, operand in rules.items())


def keeps_unknown(name, child, parent):
    has_fallen = name.startswith("max_") and is_number(child) and is_number(parent) and child < parent
    return has_fallen or same(child, parent)


def listed_values(rules):
    values = [rules["equals"]] if "equals" in rules else rules.get("one_of")
    return [*values, None] if values and rules.get("nullable") else values


def keeps_all(child, parent):
    values = listed_values(child)
    if values and all(all_allow(value, parent) for value in values):
        return True
    if child.get("nullable") and not all_allow(None, parent):
        return False

    def keeps(name, operand):
        if name not in child:
            return name in ("any", "nullable")
        return (
            RULES[name].narrows(child[name], operand)
            if name in RULES
            else keeps_unknown(name, child[name], operand)
        )

    return all(keeps(name, operand) for name, operand in parent.items())


RULES = {
    "any": Rule(lambda operand: operand is True, lambda _value, _operand: True, same),
    "equals": Rule(lambda _operand: True, same, same),
    "one_of": Rule(
        lambda items: isinstance(items, list) and items != [],
        is_among,
        same,
    ),
    "none_of": Rule(
        lambda items: isinstance(items, list) and items != [] and all(map(is_plain, items)),
        lambda value, items: is_plain(value) and not is_among(value, items),
        lambda child, parent: all(is_among(item, child) for item in parent),
    ),
    # all_allow and keeps_all give this its meaning, since it overrides the rules beside it.
    "nullable": Rule(lambda flag: isinstance(flag, bool), lambda *_: True, lambda *_: True),
    "range": Rule(
        is_range,
        lambda value, bounds: is_number(value) and low(bounds) <= value <= high(bounds),
        lambda child, parent: low(parent) <= low(child) and high(child) <= high(parent),
    ),
    "max_length": Rule(
        is_count,
        lambda value, most: isinstance(value, str | list) and len(value) <= most,
        lambda child, parent: child <= parent,
    ),
    "glob": alternatives(globs.is_pattern, globs.matches, globs.is_within),
    "subpath": alternatives(places.read_path, places.is_inside, places.is_inside),
    "url": alternatives(
        places.read_base,
        lambda value, base: places.lies_under(places.read_url(value), places.read_base(base)),
        lambda child, parent: places.lies_under(places.read_base(child), places.read_base(parent)),
    ),
    "each": Rule(
        is_object,
        lambda value, rules: isinstance(value, list) and all(all_allow(item, rules) for item in value),
        keeps_all,
    ),
}
