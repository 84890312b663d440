"""Receipts: a guard's signed word on what became of a call (docs/wire-format.md, "Receipts")."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ._errors import ActectError, require
from ._json import JsonObject, as_list, digest, digest_json, object_at, read_exact, read_loosely
from ._tokens import is_current, verify_statement

Outcome = Literal["succeeded", "failed", "input_required", "refused", "pending", "interrupted"]

INVALID = "MCP_RECEIPT_INVALID"
WRONG_RESULT = ("MCP_RECEIPT_WRONG_RESULT", "the reply is not the one that its receipt covers")
STRING_OR_SPACE = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")|[ \t\n\r]+')


@dataclass(frozen=True)
class Receipt:
    """A receipt that has been verified. Keep `token`: it proves a later cut or rewrite of the ledger."""

    token: str = field(repr=False)
    claims: JsonObject

    @property
    def statement(self) -> JsonObject:
        return object_at(self.claims, "ect_ext", "actect.receipt")

    @property
    def outcome(self) -> Outcome:
        outcome: Outcome = self.statement["outcome"]
        return outcome


def verify_receipt(token: object, keys: Iterable[JsonObject], ect: JsonObject, now: float) -> Receipt:
    """Checks all but what the receipt says of the reply. `ect` has the claims sent with the call."""
    if not isinstance(token, str):
        raise ActectError("MCP_RECEIPT_MISSING", "the reply has no receipt; is the server guarded?")
    receipt = Receipt(token, verify_statement(token, "exec+jwt", keys, now, INVALID))
    claims, statement = receipt.claims, receipt.statement
    is_between_us = claims["iss"] in as_list(ect["aud"]) and ect["iss"] in as_list(claims.get("aud"))
    require(is_between_us, INVALID, "the receipt is from another server, or for another caller")
    require(is_current(claims, now), INVALID, "the receipt is not current; check both clocks")
    require(
        statement.get("outcome") in get_args(Outcome)
        and all(isinstance(statement.get(name), bool) for name in ("enforced", "hashed"))
        and not (statement["hashed"] and "textHash" in statement),
        INVALID,
        "the receipt's statement is malformed",
    )
    repeats_call = all(claims.get(name) == ect.get(name) for name in ("exec_act", "inp_hash", "wid"))
    is_for_call = claims.get("pred") == [ect["jti"]] and repeats_call
    require(is_for_call, "MCP_RECEIPT_WRONG_CALL", "the receipt is for another call")
    return receipt


def verify_reply(reply: bytes, keys: Iterable[JsonObject], ect: JsonObject, now: float) -> Receipt:
    """`reply` is a JSON-RPC reply as it arrived."""
    try:
        message, is_exact = read_exact(reply, max_depth=256), True
    except ActectError:
        message, is_exact = read_loosely(reply), False
    payload, carrier = parts_of(message)
    receipt = verify_receipt(carrier.pop("actect/receipt", None), keys, ect, now)

    statement, out_hash = receipt.statement, digest_json(payload) if is_exact else None
    require((statement["hashed"], receipt.claims.get("out_hash")) == (is_exact, out_hash), *WRONG_RESULT)
    if "textHash" in statement:
        text = STRING_OR_SPACE.sub(rb"\1", reply.replace(receipt.token.encode(), b"", 1))
        require(statement["textHash"] == digest(text), *WRONG_RESULT)
    elif not is_exact:
        logging.getLogger("actect").warning(
            "The receipt has no hash of the reply; upgrade the guard from 0.1.0 (MCP_RECEIPT_UNCOVERED)"
        )
    return receipt


def parts_of(message: Any) -> tuple[JsonObject, JsonObject]:
    """Gives the `result` or `error`, and the object in it that carries the receipt and any refusal."""
    names = object_at(message).keys() & {"result", "error"}
    if len(names) != 1:
        return {}, {}
    payload = object_at(message, *names)
    in_data = "error" in names and isinstance(payload.get("data", {}), dict)
    return payload, object_at(payload, "data" if in_data else "_meta")
