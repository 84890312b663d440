"""The rule that a child mandate may only narrow its parent (docs/constraints.md, "Narrowing")."""

import math
from collections.abc import Callable
from typing import Any

from .._claims import actions, approvals
from .._errors import require
from .._json import JsonObject, as_list, same
from .arguments import is_within, path_of, tree_of
from .capabilities import CONSTRAINTS, is_well_formed
from .patterns import OutOfSteps
from .rules import keeps_unknown


def is_within_rate(own: JsonObject, most: JsonObject) -> bool:
    """Compares the most calls that the child's rate admits within one of the parent's periods."""
    return bool(own["calls"] * math.ceil(most["seconds"] / own["seconds"]) <= most["calls"])


BUDGETS = {"max_calls", "rate"}
NARROWS: dict[str, Callable[[Any, Any], bool]] = {
    "args": lambda own, most: is_within(tree_of(own), tree_of(most)),
    "max_calls": lambda own, most: own <= most,
    "rate": is_within_rate,
    "total": lambda own, most: (
        path_of(own["argument"]) == path_of(most["argument"]) and own["max"] <= most["max"]
    ),
    "marks": lambda own, most: set(own) >= set(most),
    "ask_after": lambda own, most: set(own) <= set(most),
    "refuse_after": lambda own, most: set(own) <= set(most),
    "pin": same,
}


def check_narrows(child: JsonObject, parent: JsonObject) -> None:
    def require_kept(condition: bool, what: str, subject: str) -> None:
        require(condition, f"ACT_WIDENS_{what}", f"the child would be wider than its parent in {subject}")

    require_kept(set(as_list(child["aud"])) <= set(as_list(parent["aud"])), "AUDIENCE", "its audience")
    require_kept(child["exp"] <= parent["exp"], "LIFETIME", "its lifetime")
    require_kept(child["del"]["max_depth"] <= parent["del"]["max_depth"], "DEPTH", "its depth of delegation")
    require_kept(actions(child) <= actions(parent), "ACTION", "its actions")
    for capability in child["cap"]:
        faults = [
            widening(capability.get("constraints", {}), source.get("constraints", {}))
            for source in parent["cap"]
            if source["action"] == capability["action"]
        ]
        require_kept(None in faults, str(faults[0]), f'what it allows of "{capability["action"]}"')
    require_kept(keeps_budgets(child.get("limits", {}), parent.get("limits", {})), "BUDGET", "its limits")
    require_kept(approvals(parent) & actions(child) <= approvals(child), "APPROVAL", "what needs approval")


def widening(child: JsonObject, parent: JsonObject) -> str | None:
    """How one capability's constraints exceed another's, if they do: the end of an `ACT_WIDENS_` code."""
    asks_over_anew = child.get("ask_over_total") is True and parent.get("ask_over_total") is not True
    rules = parent.keys() - BUDGETS - {"ask"}
    if ("total" in parent and asks_over_anew) or not all(keeps(name, child, parent) for name in rules):
        return "CONSTRAINT"
    if not keeps_budgets(child, parent):
        return "BUDGET"
    return "APPROVAL" if parent.get("ask") is True and child.get("ask") is not True else None


def keeps_budgets(child: JsonObject, parent: JsonObject) -> bool:
    return all(keeps(name, child, parent) for name in BUDGETS & parent.keys())


def keeps(name: str, child: JsonObject, parent: JsonObject) -> bool:
    """Whether the child keeps the parent's constraint of that name."""
    most = parent[name]

    def narrows(own: Any) -> bool:
        try:
            return is_well_formed(name, own) and NARROWS[name](own, most)
        except OutOfSteps:
            return False

    if name in child and same(child[name], most):
        return True
    if name not in CONSTRAINTS:
        return name in child and keeps_unknown(name, child[name], most)
    if not is_well_formed(name, most):
        return False
    if name == "ask_after" and (child.get("ask") is True or narrows(child.get("refuse_after"))):
        return True
    return name == "ask_over_total" or narrows(child.get(name))
