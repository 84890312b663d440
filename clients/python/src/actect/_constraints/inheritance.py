"""Fills in what a delegator leaves unstated from the parent's constraints."""

from typing import Any

from .._json import JsonObject, without
from .arguments import path_of
from .rules import is_among

REPLACING = {"any", "equals", "one_of"}


def inherit(stated: JsonObject, parent: JsonObject) -> JsonObject:
    constraints = parent | stated
    if "args" in stated and "args" in parent:
        constraints["args"] = inherit_args(stated["args"], parent["args"])
    if isinstance(stated.get("marks"), list):
        constraints["marks"] = joined(parent.get("marks", []), stated["marks"])
    return constraints


def inherit_args(stated: Any, parent: Any) -> Any:
    """What is malformed is left as it is, to be refused by name afterwards."""
    if not (isinstance(stated, dict) and isinstance(parent, dict)):
        return stated
    # `a` and `/a` name one argument.
    unstated = {tuple(path_of(key)): (key, rules) for key, rules in parent.items()}
    args = {}
    for key, rules in stated.items():
        _, inherited = unstated.pop(tuple(path_of(key)), (key, {}))
        args[key] = inherit_rules(rules, inherited)
    return {key: rules for key, rules in unstated.values() if not rules.get("optional")} | args


def inherit_rules(stated: Any, parent: Any) -> Any:
    if not (isinstance(stated, dict) and isinstance(parent, dict)):
        return stated
    if REPLACING & stated.keys():
        return ({"optional": parent["optional"]} if "optional" in parent else {}) | stated
    rules = (without(parent, "any") if stated.keys() - {"optional", "nullable"} else parent) | stated
    for name, complete in (("each", inherit_rules), ("fields", inherit_args)):
        if name in stated and name in parent:
            rules[name] = complete(stated[name], parent[name])
    if isinstance(stated.get("none_of"), list):
        rules["none_of"] = joined(parent.get("none_of", []), stated["none_of"])
    return rules


def joined(first: list[Any], second: list[Any]) -> list[Any]:
    return first + [item for item in second if not is_among(item, first)]
