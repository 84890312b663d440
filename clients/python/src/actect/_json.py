"""Digests, and JSON as the wire format reads and compares it."""

import json
import math
import re
from decimal import Decimal
from hashlib import sha256
from typing import Any, TypeGuard

import rfc8785
from jwt.utils import base64url_decode, base64url_encode

from ._errors import ActectError, require

JsonObject = dict[str, Any]


def encode(data: bytes) -> str:
    return base64url_encode(data).decode()


def decode(text: str) -> bytes | None:
    """Gives None unless the text is the one unpadded base64url form of its bytes."""
    try:
        data = base64url_decode(text)
    except ValueError:
        return None
    return data if encode(data) == text else None


def digest(data: bytes) -> str:
    return encode(sha256(data).digest())


def digest_json(value: Any) -> str:
    return digest(rfc8785.dumps(value))


def compact(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


def without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    members = dict(pairs)
    require(len(members) == len(pairs), "JSON_DUPLICATE_MEMBER", "an object repeats a member")
    return members


def exact_number(text: str) -> float:
    value = float(text)
    is_exact = math.isfinite(value) and Decimal(repr(value)) == Decimal(text)
    require(is_exact, "JSON_INEXACT_NUMBER", "a double would round a number; send it as a string")
    return value


def check_depth(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        require(levels > 0, "JSON_TOO_DEEP", "the JSON is nested too deeply")
        for item in value.values() if isinstance(value, dict) else value:
            check_depth(item, levels - 1)


def read_exact(data: bytes, max_depth: int) -> Any:
    """Parses JSON that RFC 8785 can carry exactly. Every number becomes a float, as that wants."""
    try:
        value = json.loads(
            data.decode(),
            object_pairs_hook=without_repeats,
            parse_int=exact_number,
            parse_float=exact_number,
            parse_constant=exact_number,
        )
        compact(value)
    except UnicodeEncodeError as error:
        raise ActectError("JSON_LONE_SURROGATE", "a string holds half of a character") from error
    except RecursionError as error:
        raise ActectError("JSON_TOO_DEEP", "the JSON is nested too deeply") from error
    except ArithmeticError as error:
        raise ActectError("JSON_INEXACT_NUMBER", "a number is out of range") from error
    except ValueError as error:
        raise ActectError("JSON_SYNTAX", "the text is not JSON in UTF-8") from error
    check_depth(value, max_depth)
    return value


def read_loosely(data: bytes) -> Any:
    """Gives None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def object_at(value: Any, *names: str) -> JsonObject:
    """The object under these members, or an empty one if there is none."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def without(members: JsonObject, *names: str) -> JsonObject:
    return {name: value for name, value in members.items() if name not in names}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def same(left: Any, right: Any) -> bool:
    """Equality in JSON, where `true` is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[name], right[name]) for name in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and is_number(left) == is_number(right)


def is_number(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float)


def is_count(value: Any) -> bool:
    return is_number(value) and 0 <= value < 2**53 and value == int(value)


def is_digest(value: Any) -> bool:
    return isinstance(value, str) and len(decode(value) or b"") == 32


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def fold(name: str) -> str:
    """Names that fold alike are one name to a forgiving JSON reader."""
    return re.sub("[_-]", "", name).casefold()
