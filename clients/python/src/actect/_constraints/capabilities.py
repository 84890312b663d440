"""The form of the constraints that stand beside `args`."""

import re
from itertools import accumulate
from typing import Any

from .._claims import Shape, list_of
from .._errors import ActectError, require
from .._json import JsonObject, is_count, is_digest, is_number
from .arguments import path_of, read_args
from .patterns import size_of
from .rules import INVALID, RULES

MAX_PATTERNS_SIZE = 32768


def is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def is_positive(value: Any) -> bool:
    return is_count(value) and value > 0


def is_rate(rate: Any) -> bool:
    return (
        isinstance(rate, dict)
        and rate.keys() == {"calls", "seconds"}
        and all(map(is_positive, rate.values()))
    )


def is_total(total: Any) -> object:
    has_form = isinstance(total, dict) and total.keys() == {"argument", "max"}
    has_max = has_form and is_number(total["max"]) and total["max"] >= 0
    return has_max and isinstance(total["argument"], str) and path_of(total["argument"])


def is_marks(names: Any) -> object:
    are_names = list_of(lambda name: isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name))
    return are_names(names) and 1 <= len(names) <= 16


LIMITS: dict[str, Shape] = {"max_calls": is_count, "rate": is_rate, "marks_last": is_positive}
CONSTRAINTS: dict[str, Shape] = {
    "args": lambda args: read_args(args) is not None,
    "max_calls": is_count,
    "rate": is_rate,
    "total": is_total,
    "pin": is_digest,
    **dict.fromkeys(("ask", "ask_over_total"), is_flag),
    **dict.fromkeys(("marks", "ask_after", "refuse_after"), is_marks),
}


def is_well_formed(name: str, value: Any) -> bool:
    try:
        return bool(CONSTRAINTS[name](value))
    except ActectError:
        return False


def check_limits(limits: JsonObject) -> None:
    for name, value in limits.items():
        require(
            name in LIMITS and LIMITS[name](value), INVALID, f'the limit "{name}" is unknown or malformed'
        )


def unknown_in(constraints: JsonObject) -> set[str]:
    """Refuses malformed constraints, and gives the names of those that are not known."""
    for name, value in constraints.items():
        require(name not in RULES, INVALID, f'the rule "{name}" belongs under an argument in "args"')
        require(name not in CONSTRAINTS or CONSTRAINTS[name](value), INVALID, f'"{name}" is malformed')
    require(
        "total" in constraints or "ask_over_total" not in constraints,
        INVALID,
        '"ask_over_total" needs a "total"',
    )
    rules = {name for name, _ in read_args(constraints.get("args", {}))}
    return (constraints.keys() - CONSTRAINTS.keys()) | (rules - RULES.keys())


def check_capability(constraints: JsonObject) -> None:
    unknown = unknown_in(constraints)
    require(not unknown, "ACT_CONSTRAINT_UNKNOWN", f"these constraints are not known: {sorted(unknown)}")


def oversized(capabilities: list[JsonObject]) -> list[int]:
    """The indexes of the capabilities whose patterns lie past the limit for a whole mandate."""
    sizes = [patterns_size(capability.get("constraints", {}).get("args", {})) for capability in capabilities]
    return [
        index for index, total in enumerate(accumulate(sizes)) if sizes[index] and total > MAX_PATTERNS_SIZE
    ]


def patterns_size(args: Any) -> int:
    rules = read_args(args) if is_well_formed("args", args) else []
    return sum(size_of(operand) for name, operand in rules if name == "pattern")
