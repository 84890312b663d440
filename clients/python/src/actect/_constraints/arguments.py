"""`args` and `fields`: which members a call may and must have, and whether one list lies within another."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from .._errors import ActectError, require
from .._json import JsonObject, fold, without
from .rules import INVALID, RULES, Rule, all_allow, keeps_all, listed_values, read_rules


@dataclass
class Node:
    """A listed argument, which has rules, or a container on the way to one, which has none."""

    rules: JsonObject = field(default_factory=dict)
    is_optional: bool = False
    children: dict[str, "Node"] = field(default_factory=dict)

    @property
    def is_required(self) -> bool:
        if self.rules:
            return not self.is_optional
        return any(child.is_required for child in self.children.values())

    def admits(self, names: Collection[str]) -> bool:
        others = set(names) - self.children.keys()
        return not others or (
            bool(self.rules) and set(map(fold, others)).isdisjoint(map(fold, self.children))
        )


def path_of(key: str) -> list[str]:
    if not key.startswith("/"):
        return [key]
    require(not re.search("~(?![01])", key) and key.count("/") <= 64, INVALID, f'"{key}" is no JSON Pointer')
    return [part.replace("~1", "/").replace("~0", "~") for part in key.split("/")[1:]]


def read_args(args: Any) -> list[tuple[str, Any]]:
    """Refuses malformed `args`, and gives the name and operand of every rule in them."""
    require(isinstance(args, dict), INVALID, '"args" and "fields" take an object')
    found = []
    for key, entry in args.items():
        is_entry = isinstance(entry, dict) and isinstance(entry.get("optional", False), bool)
        require(is_entry, INVALID, f'the rules of "{key}" are malformed')
        found += read_rules(without(entry, "optional"))
    require(len({tuple(path_of(key)) for key in args}) == len(args), INVALID, "an argument is listed twice")
    return found


def tree_of(args: JsonObject) -> Node:
    root = Node()
    for key, entry in args.items():
        node = root
        for name in path_of(key):
            node = node.children.setdefault(name, Node())
        node.rules, node.is_optional = without(entry, "optional"), entry.get("optional", False)
    return root


def members_of(value: Any) -> JsonObject:
    require(isinstance(value, dict | list), "ACT_ARGUMENT_REFUSED")
    return value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}


def check_arguments(value: Any, node: Node) -> None:
    require(all_allow(value, node.rules), "ACT_ARGUMENT_REFUSED")
    if node.rules and (not node.children or (value is None and node.rules.get("nullable"))):
        return
    members = members_of(value)
    require(node.admits(members.keys()), "ACT_ARGUMENT_UNLISTED")
    for name, child in node.children.items():
        if name in members:
            check_arguments(members[name], child)
        else:
            require(not child.is_required, "ACT_ARGUMENT_MISSING")


def allows(node: Node, value: Any) -> bool:
    try:
        check_arguments(value, node)
    except ActectError:
        return False
    return True


def is_within(child: Node, parent: Node) -> bool:
    values = listed_values(child.rules)
    if values and all(allows(parent, value) for value in values):
        return True
    if child.rules.get("nullable") and not allows(parent, None):
        return False
    if child.rules and not parent.rules:
        return False
    if not keeps_all(child.rules, parent.rules) or not parent.admits(child.children.keys()):
        return False

    def keeps(name: str, member: Node) -> bool:
        if name not in child.children:
            # A listed container is open, and would let the member through unchecked.
            return not child.rules and not member.is_required
        own = child.children[name]
        return (own.is_required or not member.is_required) and is_within(own, member)

    return all(keeps(name, member) for name, member in parent.children.items())


RULES["fields"] = Rule(
    lambda fields: isinstance(fields, dict),
    lambda value, fields: isinstance(value, dict) and allows(tree_of(fields), value),
    lambda child, parent: is_within(tree_of(child), tree_of(parent)),
    read_args,
)
