"""Decides a call by the rules of docs/constraints.md."""

from actect._claims import approvals
from actect._constraints.arguments import check_arguments, members_of, path_of, tree_of
from actect._constraints.capabilities import (
    check_capability,
    check_limits,
    is_well_formed,
    oversized,
)
from actect._constraints.patterns import OutOfSteps
from actect._json import fold, is_number
from verdicts import Refusal, refusing, require

DUTIES = {"ask", "total", "marks", "ask_after", "refuse_after", "pin"}


def budgets_in(members, arguments, **place):
    spellings = {"max_calls": "maxCalls", "rate": "rate"}
    budget = {spelling: members[name] for name, spelling in spellings.items() if name in members}
    if total := members.get("total"):
        path = path_of(total["argument"])
        name = path[0] if len(path) == 1 and not path[0].startswith("/") else total["argument"]
        budget["total"] = total | {"argument": name, "asks": members.get("ask_over_total", False)}
        budget["amount"] = amount_in(arguments, path)
    return [place | budget] if budget else []


def amount_in(value, path):
    for name in path:
        members = members_of(value)
        require(fold(name) not in map(fold, members.keys() - {name}), "ACT_ARGUMENT_UNLISTED")
        require(name in members, "ACT_ARGUMENT_MISSING")
        value = members[name]
    require(is_number(value) and value >= 0, "ACT_ARGUMENT_REFUSED")
    return value


def has_duty(constraints):
    return any(constraints.get(name) and is_well_formed(name, constraints[name]) for name in DUTIES)


def first_that_fits(capabilities, action, arguments):
    refusals = []
    for index, capability in enumerate(capabilities):
        if capability["action"] != action:
            continue
        constraints = capability.get("constraints", {})
        try:
            check_capability(constraints)
            require(index not in oversized(capabilities), "ACT_CONSTRAINT_INVALID")
            if "args" in constraints:
                check_arguments(arguments, tree_of(constraints["args"]))
        except Refusal as refusal:
            refusals.append(refusal)
            if refusal.code.startswith("ACT_CONSTRAINT") and has_duty(constraints):
                raise
        else:
            return index, constraints
    raise refusals[0] if refusals else Refusal("ACT_ACTION_NOT_GRANTED")


def charge(claims, action, arguments):
    """Gives the budgets of one mandate that the call draws on, and whether that mandate asks for approval."""
    hop, limits = claims.get("del", {}).get("depth", 0), claims.get("limits", {})
    with refusing("ACT_ARGUMENT_REFUSED", OutOfSteps):
        index, constraints = first_that_fits(claims["cap"], action, arguments)
    check_limits(limits)
    budgets = budgets_in(constraints, arguments, hop=hop, capability=index) + budgets_in(limits, {}, hop=hop)
    return budgets, constraints.get("ask", False) or action in approvals(claims)


def evaluate(given):
    chain, action = given["chain"], given["action"]
    require(chain, "ACT_ACTION_NOT_GRANTED")
    duties = [charge(claims, action, given["arguments"]) for claims in chain]
    return {
        "budgets": [budget for budgets, _ in duties for budget in budgets],
        "approvalRequired": any(asks for _, asks in duties),
    }
