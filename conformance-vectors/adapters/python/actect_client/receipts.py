"""Checks the receipt in a reply."""

import json
import logging
import re
from typing import NamedTuple

from .encoding import BindError, digest, digest_json, is_current, object_at, read_exact, require, verify_token

INVALID = "MCP_RECEIPT_INVALID"
OUTCOMES = ("succeeded", "failed", "input_required", "refused", "pending", "interrupted")
STRING_OR_SPACE = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")|[ \t\n\r]+')


class Receipt(NamedTuple):
    token: str
    claims: dict
    statement: dict


def verify_reply(reply, keys, *, ect, now):
    """`reply` is a JSON-RPC reply's bytes as they arrived, and `ect` the claims sent with the call."""
    try:
        message, is_exact = read_exact(reply, max_depth=256), True
    except BindError:
        message, is_exact = read_loosely(reply), False
    payload, carrier = parts_of(message)
    token = carrier.pop("actect/receipt", None)
    require(isinstance(token, str), "MCP_RECEIPT_MISSING")

    claims = verify_token(token, keys, typ="exec+jwt", now=now, code=INVALID)
    require(claims["iss"] in as_list(ect["aud"]) and ect["iss"] in as_list(claims.get("aud")), INVALID)
    require(is_current(claims, now), INVALID)
    statement = object_at(claims, "ect_ext", "actect.receipt")
    require(statement.get("outcome") in OUTCOMES, INVALID)
    require(all(isinstance(statement.get(name), bool) for name in ("enforced", "hashed")), INVALID)
    require(not (statement["hashed"] and "textHash" in statement), INVALID)

    repeats_call = all(claims.get(name) == ect.get(name) for name in ("exec_act", "inp_hash", "wid"))
    require(claims.get("pred") == [ect["jti"]] and repeats_call, "MCP_RECEIPT_WRONG_CALL")
    out_hash = digest_json(payload) if is_exact else None
    require((statement["hashed"], claims.get("out_hash")) == (is_exact, out_hash), "MCP_RECEIPT_WRONG_RESULT")
    if "textHash" in statement:
        text = STRING_OR_SPACE.sub(rb"\1", reply.replace(token.encode(), b"", 1))
        require(statement["textHash"] == digest(text), "MCP_RECEIPT_WRONG_RESULT")
    elif not is_exact:
        logging.getLogger(__name__).warning(
            "The receipt has no hash of the reply; upgrade the guard from 0.1.0 (MCP_RECEIPT_UNCOVERED)"
        )
    return Receipt(token, claims, statement)


def read_loosely(data):
    """Gives None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def parts_of(message):
    """Gives the `result` or `error`, and the object in it that carries the receipt."""
    names = object_at(message).keys() & {"result", "error"}
    if len(names) != 1:
        return {}, {}
    payload = object_at(message, *names)
    in_data = "error" in names and isinstance(payload.get("data", {}), dict)
    return payload, object_at(payload, "data" if in_data else "_meta")


def as_list(audience):
    return audience if isinstance(audience, list) else [audience]
