"""`args`: which arguments a call may and must have, and whether one `args` lies within another."""

import re
from dataclasses import dataclass, field

from act_rules import all_allow, keeps_all, listed_values, unknown_rules
from tokens import is_object
from verdicts import Refusal, require

INVALID = "ACT_CONSTRAINT_INVALID"


@dataclass
class Node:
    """A listed argument, which has rules, or a container on the way to one."""

    rules: dict | None = None
    is_optional: bool = False
    children: dict = field(default_factory=dict)

    @property
    def is_required(self):
        if self.rules is None:
            return any(child.is_required for child in self.children.values())
        return not self.is_optional


def path_of(key):
    if not key.startswith("/"):
        return [key]
    require(not re.search("~(?![01])", key) and key.count("/") <= 64, INVALID)
    return [part.replace("~1", "/").replace("~0", "~") for part in key.split("/")[1:]]


def read_args(args):
    """Gives the tree of arguments, and the names of the unknown rules in it."""
    require(is_object(args), INVALID)
    root, unknown = Node(), set()
    for key, entry in args.items():
        require(is_object(entry) and isinstance(entry.get("optional", False), bool), INVALID)
        node = root
        for name in path_of(key):
            node = node.children.setdefault(name, Node())
        require(node.rules is None, INVALID)
        node.rules = {name: operand for name, operand in entry.items() if name != "optional"}
        node.is_optional = entry.get("optional", False)
        unknown |= unknown_rules(node.rules)
    return root, unknown


def members_of(value):
    require(isinstance(value, dict | list), "ACT_ARGUMENT_REFUSED")
    return value if is_object(value) else {str(index): item for index, item in enumerate(value)}


def fold(name):
    return re.sub("[_-]", "", name).casefold()


def check_arguments(value, node):
    require(all_allow(value, node.rules or {}), "ACT_ARGUMENT_REFUSED")
    if node.rules and (not node.children or (value is None and node.rules.get("nullable"))):
        return
    members = members_of(value)
    require(admits(node, members.keys()), "ACT_ARGUMENT_UNLISTED")
    for name, child in node.children.items():
        if name in members:
            check_arguments(members[name], child)
        else:
            require(not child.is_required, "ACT_ARGUMENT_MISSING")


def admits(node, names):
    others = names - node.children.keys()
    return not others or (node.rules and set(map(fold, others)).isdisjoint(map(fold, node.children)))


def allows(node, value):
    try:
        check_arguments(value, node)
    except Refusal:
        return False
    return True


def is_within(child, parent):
    values = listed_values(child.rules or {})
    if values and all(allows(parent, value) for value in values):
        return True
    if (child.rules or {}).get("nullable") and not allows(parent, None):
        return False
    is_open = child.rules is not None
    if parent.rules is None and is_open:
        return False
    if not keeps_all(child.rules or {}, parent.rules or {}) or not admits(parent, child.children.keys()):
        return False

    def keeps(name, member):
        if name not in child.children:
            # An open container would let the member through unchecked.
            return not is_open and not member.is_required
        own = child.children[name]
        return (own.is_required or not member.is_required) and is_within(own, member)

    return all(keeps(name, member) for name, member in parent.children.items())
