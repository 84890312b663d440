"""The shapes of ACT claims, and the rule that a child mandate may only narrow its parent."""

import math
import re

from act_arguments import is_within, read_args
from act_rules import keeps_unknown, same
from tokens import audiences, check_shapes, is_audience, is_digest, is_integer, is_name, is_object, list_of
from verdicts import Refusal, require

BUDGETS = {"max_calls", "rate"}
APPROVAL_LISTS = ("requires_approval_for", "requires_human_approval_for")


def is_action(value):
    return is_name(value) and re.fullmatch(r"[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*", value, re.ASCII)


def having(**members):
    return lambda value: is_object(value) and all(test(value.get(name)) for name, test in members.items())


def is_delegation(value):
    entries = list_of(having(delegator=is_name, jti=is_name, sig=is_name))
    return having(max_depth=is_integer, chain=entries)(value) and value.get("depth") == len(value["chain"])


def is_oversight(value):
    return is_object(value) and all(list_of(is_action)(value.get(name, [])) for name in APPROVAL_LISTS)


MANDATE = {
    **dict.fromkeys(("iss", "sub", "jti"), is_name),
    **dict.fromkeys(("iat", "exp"), is_integer),
    "aud": is_audience,
    "task": having(purpose=lambda value: isinstance(value, str)),
    "cap": lambda value: value and list_of(having(action=is_action))(value),
}
MANDATE_OPTIONAL = {
    "nbf": is_integer,
    "wid": is_name,
    "limits": lambda value: is_object(value) and value.keys() <= BUDGETS,
    "oversight": is_oversight,
    "del": is_delegation,
}
RECORD = {
    "exec_act": is_action,
    "pred": list_of(is_name),
    "exec_ts": is_integer,
    "status": lambda value: value in ("completed", "failed", "partial"),
}
RECORD_OPTIONAL = {"inp_hash": is_digest, "out_hash": is_digest, "err": having(code=is_name)}
EXECUTION_CLAIMS = RECORD.keys() | RECORD_OPTIONAL.keys()


def check_claims(claims, is_record):
    require(("exec_act" in claims) == is_record, "ACT_PHASE")
    require("par" not in claims, "ACT_CLAIM_OBSOLETE")
    check_shapes(claims, "ACT", MANDATE, MANDATE_OPTIONAL)
    require(claims["exp"] > claims["iat"], "ACT_CLAIM_INVALID")
    if is_record:
        check_shapes(claims, "ACT", RECORD, RECORD_OPTIONAL)
        require("err" not in claims or claims["status"] != "completed", "ACT_CLAIM_INVALID")
    else:
        require(EXECUTION_CLAIMS.isdisjoint(claims), "ACT_CLAIM_INVALID")


def actions(claims):
    return {capability["action"] for capability in claims["cap"]}


def approvals(claims):
    return {action for name in APPROVAL_LISTS for action in claims.get("oversight", {}).get(name, [])}


def within_budget(child, parent):
    if child.get("max_calls", math.inf) > parent.get("max_calls", math.inf):
        return False
    if "rate" not in parent or "rate" not in child:
        return "rate" not in parent
    periods = math.ceil(parent["rate"]["seconds"] / child["rate"]["seconds"])
    return child["rate"]["calls"] * periods <= parent["rate"]["calls"]


def keeps(name, child, parent):
    if name != "args" or same(child, parent):
        return keeps_unknown(name, child, parent)
    try:
        return is_within(read_args(child)[0], read_args(parent)[0])
    except Refusal:
        return False


def widening(child, parent):
    """The code for how one capability's constraints exceed another's, if they do."""
    for name in parent.keys() - BUDGETS - {"ask"}:
        if name not in child:
            return "ACT_WIDENS_CONSTRAINT"
        if not keeps(name, child[name], parent[name]):
            return "ACT_WIDENS_CONSTRAINT"
    if parent.get("ask") and not child.get("ask"):
        return "ACT_WIDENS_APPROVAL"
    return None if within_budget(child, parent) else "ACT_WIDENS_BUDGET"


def check_narrows(child, parent):
    require(set(audiences(child)) <= set(audiences(parent)), "ACT_WIDENS_AUDIENCE")
    require(child["exp"] <= parent["exp"], "ACT_WIDENS_LIFETIME")
    require(child["del"]["max_depth"] <= parent["del"]["max_depth"], "ACT_WIDENS_DEPTH")
    require(actions(child) <= actions(parent), "ACT_WIDENS_ACTION")
    for capability in child["cap"]:
        faults = [
            widening(capability.get("constraints", {}), source.get("constraints", {}))
            for source in parent["cap"]
            if source["action"] == capability["action"]
        ]
        require(None in faults, faults[0])
    require(within_budget(child.get("limits", {}), parent.get("limits", {})), "ACT_WIDENS_BUDGET")
    require(approvals(parent) & actions(child) <= approvals(child), "ACT_WIDENS_APPROVAL")
