"""Decides a call by the rules of docs/constraints.md."""

from act_arguments import INVALID, check_arguments, read_args
from act_claims import BUDGETS, approvals
from act_rules import RULES, is_count
from tokens import is_object
from verdicts import Refusal, require


def is_rate(rate):
    has_form = is_object(rate) and rate.keys() == {"calls", "seconds"}
    return has_form and all(is_count(number) and number > 0 for number in rate.values())


def budgets_in(members, **place):
    require(is_count(members.get("max_calls", 0)), INVALID)
    require("rate" not in members or is_rate(members["rate"]), INVALID)
    spellings = {"max_calls": "maxCalls", "rate": "rate"}
    budget = {spelling: members[name] for name, spelling in spellings.items() if name in members}
    return [place | budget] if budget else []


def check_capability(constraints, arguments):
    root, unknown = read_args(constraints.get("args", {}))
    require(constraints.keys().isdisjoint(RULES), INVALID)
    require(isinstance(constraints.get("ask", False), bool), INVALID)
    require(not unknown and constraints.keys() <= {"args", "ask", *BUDGETS}, "ACT_CONSTRAINT_UNKNOWN")
    if "args" in constraints:
        check_arguments(arguments, root)


def charge(claims, action, arguments):
    """Gives the budgets of one mandate that the call draws on, and whether that mandate asks for approval."""
    hop, refusals = claims.get("del", {}).get("depth", 0), []
    for index, capability in enumerate(claims["cap"]):
        if capability["action"] != action:
            continue
        constraints = capability.get("constraints", {})
        try:
            budgets = budgets_in(constraints, hop=hop, capability=index)
            check_capability(constraints, arguments)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            asks = constraints.get("ask", False) or action in approvals(claims)
            return budgets + budgets_in(claims.get("limits", {}), hop=hop), asks
    raise refusals[0] if refusals else Refusal("ACT_ACTION_NOT_GRANTED")


def evaluate(given):
    chain, action = given["chain"], given["action"]
    require(chain, "ACT_ACTION_NOT_GRANTED")
    duties = [charge(claims, action, given["arguments"]) for claims in chain]
    return {
        "budgets": [budget for budgets, _ in duties for budget in budgets],
        "approvalRequired": any(asks for _, asks in duties),
    }
