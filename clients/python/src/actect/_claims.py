"""The shapes of a mandate's claims."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import require
from ._json import JsonObject

Shape = Callable[[Any], object]

APPROVAL_LISTS = ("requires_approval_for", "requires_human_approval_for")


def is_name(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def is_integer(value: Any) -> bool:
    return type(value) is int


def is_object(value: Any) -> bool:
    return isinstance(value, dict)


def list_of(has_shape: Shape) -> Shape:
    return lambda value: isinstance(value, list) and all(map(has_shape, value))


def having(**members: Shape) -> Shape:
    return lambda value: is_object(value) and all(test(value.get(name)) for name, test in members.items())


def is_audience(value: Any) -> object:
    return is_name(value) or (value != [] and list_of(is_name)(value))


def is_action(value: Any) -> object:
    return is_name(value) and re.fullmatch(r"[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*", value, re.ASCII)


def is_capability(value: Any) -> object:
    return having(action=is_action)(value) and is_object(value.get("constraints", {}))


def is_delegation(value: Any) -> object:
    entries = list_of(having(delegator=is_name, jti=is_name, sig=is_name))
    return having(max_depth=is_integer, chain=entries)(value) and value.get("depth") == len(value["chain"])


def is_oversight(value: Any) -> bool:
    return is_object(value) and all(list_of(is_action)(value.get(name, [])) for name in APPROVAL_LISTS)


REQUIRED: dict[str, Shape] = {
    **dict.fromkeys(("iss", "sub", "jti"), is_name),
    **dict.fromkeys(("iat", "exp"), is_integer),
    "aud": is_audience,
    "task": having(purpose=lambda value: isinstance(value, str)),
    "cap": lambda value: value and list_of(is_capability)(value),
}
OPTIONAL: dict[str, Shape] = {
    "nbf": is_integer,
    "wid": is_name,
    "limits": lambda value: is_object(value) and value.keys() <= {"max_calls", "rate", "marks_last"},
    "oversight": is_oversight,
    "del": is_delegation,
}


def check_shapes(
    claims: JsonObject, prefix: str, required: Mapping[str, Shape], optional: Mapping[str, Shape]
) -> None:
    for name, has_shape in {**required, **optional}.items():
        if name in claims:
            require(has_shape(claims[name]), f"{prefix}_CLAIM_INVALID", f'the claim "{name}" is malformed')
        else:
            require(name in optional, f"{prefix}_CLAIM_MISSING", f'the claim "{name}" is missing')


def check_claims(claims: JsonObject) -> None:
    check_shapes(claims, "ACT", REQUIRED, OPTIONAL)
    require(claims["exp"] > claims["iat"], "ACT_CLAIM_INVALID", "the mandate must last for a second or more")


def actions(claims: JsonObject) -> set[str]:
    return {capability["action"] for capability in claims["cap"]}


def approvals(claims: JsonObject) -> set[str]:
    return {action for name in APPROVAL_LISTS for action in claims.get("oversight", {}).get(name, [])}
