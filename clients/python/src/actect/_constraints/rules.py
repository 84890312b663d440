"""The rules for one argument: the form of each operand, what it allows, and what keeps it."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._errors import require
from .._json import JsonObject, as_list, is_count, is_number, same
from . import globs, patterns, places

INVALID = "ACT_CONSTRAINT_INVALID"


class Rule(NamedTuple):
    is_operand: Callable[[Any], object]
    allows: Callable[[Any, Any], bool]
    narrows: Callable[[Any, Any], bool]
    # The rules within the operand, for a rule that holds others.
    inner: Callable[[Any], Iterable[tuple[str, Any]]] = lambda _operand: ()


def is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


def is_among(value: Any, items: list[Any]) -> bool:
    return any(same(value, item) for item in items)


def low(bounds: dict[str, float]) -> float:
    return bounds.get("min", -math.inf)


def high(bounds: dict[str, float]) -> float:
    return bounds.get("max", math.inf)


def is_range(bounds: Any) -> bool:
    has_form = isinstance(bounds, dict) and bounds.keys() <= {"min", "max"}
    return has_form and all(map(is_number, bounds.values())) and low(bounds) <= high(bounds)


def alternatives(
    is_one: Callable[[str], object], allows: Callable[[str, str], bool], narrows: Callable[[str, str], bool]
) -> Rule:
    """A rule on strings whose operand is one string or a list of them."""
    return Rule(
        lambda operand: (
            operand != [] and all(isinstance(one, str) and is_one(one) for one in as_list(operand))
        ),
        lambda value, operand: isinstance(value, str) and any(allows(value, one) for one in as_list(operand)),
        lambda child, parent: all(
            any(narrows(own, one) for one in as_list(parent)) for own in as_list(child)
        ),
    )


def read_rules(rules: Any) -> list[tuple[str, Any]]:
    """Refuses malformed rules, and gives the name and operand of each, inner and unknown ones included."""
    has_form = isinstance(rules, dict) and rules.keys() - {"nullable"} and "optional" not in rules
    require(has_form, INVALID, 'an argument needs an object of rules; any value is {"any": true}')
    found = list(rules.items())
    for name in rules.keys() & RULES.keys():
        require(RULES[name].is_operand(rules[name]), INVALID, f'the rule "{name}" is malformed')
        found += RULES[name].inner(rules[name])
    return found


def all_allow(value: Any, rules: JsonObject) -> bool:
    if value is None and rules.get("nullable"):
        return True
    return all(name in RULES and RULES[name].allows(value, operand) for name, operand in rules.items())


def keeps_unknown(name: str, child: Any, parent: Any) -> bool:
    has_fallen = name.startswith("max_") and is_number(child) and is_number(parent) and child < parent
    return has_fallen or same(child, parent)


def listed_values(rules: JsonObject) -> list[Any]:
    """All the values that the rules can allow, or an empty list if they do not list them."""
    values: list[Any] = [rules["equals"]] if "equals" in rules else rules.get("one_of", [])
    return [*values, None] if values and rules.get("nullable") else values


def keeps_all(child: JsonObject, parent: JsonObject) -> bool:
    values = listed_values(child)
    if values and all(all_allow(value, parent) for value in values):
        return True
    if child.get("nullable") and not all_allow(None, parent):
        return False

    def keeps(name: str, operand: Any) -> bool:
        if name not in child:
            return name in ("any", "nullable")
        if name in RULES:
            return RULES[name].narrows(child[name], operand)
        return keeps_unknown(name, child[name], operand)

    return all(keeps(name, operand) for name, operand in parent.items())


# arguments.py adds `fields`, which is made of all the others.
RULES: dict[str, Rule] = {
    "any": Rule(lambda operand: operand is True, lambda _value, _operand: True, same),
    "equals": Rule(lambda _operand: True, same, same),
    "one_of": Rule(
        lambda items: isinstance(items, list) and items != [],
        is_among,
        lambda child, parent: all(is_among(item, parent) for item in child),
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
    "pattern": Rule(patterns.is_pattern, patterns.matches, same),
    "subpath": alternatives(places.read_path, places.is_inside, places.is_inside),
    "files_under": alternatives(places.read_path, places.is_no_file_outside, places.is_inside),
    "url": alternatives(
        places.read_base,
        lambda value, base: places.lies_under(places.read_url(value), places.read_base(base)),
        lambda child, parent: places.lies_under(places.read_base(child), places.read_base(parent)),
    ),
    "each": Rule(
        lambda rules: isinstance(rules, dict),
        lambda value, rules: isinstance(value, list) and all(all_allow(item, rules) for item in value),
        keeps_all,
        read_rules,
    ),
}
