"""The `jep-ledger` suite's archives, on `jep-mcp-wrapper`."""

import json
import re
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

from jep_mcp_wrapper import JEPEvent, ReplayVerifier
from jep_mcp_wrapper.events import _canonical_json, deterministic_hash

from verdicts import Refusal, Unsupported, refusing, require

OPEN_CALL = "LEDGER_OUTCOME_UNKNOWN"

# The package has no error codes, so its messages stand in for them.
CODES = {
    "invalid archive record": "LEDGER_INVALID_RECORD",
    "does not match expected sequence": "LEDGER_SEQUENCE_MISMATCH",
    "prev_hash breaks": "LEDGER_PREV_HASH_MISMATCH",
    "event_hash does not match": "LEDGER_HASH_MISMATCH",
    "missing initial request": "LEDGER_MISSING_INITIAL_REQUEST",
    "changed delegation lineage": "LEDGER_LINEAGE_CHANGED",
    "invalid transition": "LEDGER_INVALID_TRANSITION",
    "did not reach a terminal state": OPEN_CALL,
    "missing parent_event_id": "LEDGER_MISSING_PARENT",
    "parent must precede child": "LEDGER_PARENT_NOT_EARLIER",
    "does not descend from parent": "LEDGER_PARENT_LINEAGE",
}
MEMBERS = {field.name for field in fields(JEPEvent)}
CONTAINERS = {"delegation_lineage": list, "authority_scope": dict, "metadata": dict}


def encode(given):
    with refusing("LEDGER_INVALID_RECORD", ValueError):
        value = json.loads(given["json"])
    with refusing("LEDGER_NOT_ENCODABLE", UnicodeEncodeError):
        digest = deterministic_hash(value)
    line = json.dumps(value, sort_keys=True, ensure_ascii=False)
    return {"hashForm": _canonical_json(value), "lineForm": line, "sha256": digest}


def check_strictly(lines):
    """What actect refuses although the package lets it pass."""

    def without_repeats(members):
        require(len(dict(members)) == len(members), "LEDGER_UNHASHED_CONTENT")
        return dict(members)

    records = [json.loads(line, object_pairs_hook=without_repeats) for line in lines if line.strip()]
    for record in records:
        require(record.keys() <= MEMBERS, "LEDGER_UNHASHED_CONTENT")
        for name in record.keys() & CONTAINERS.keys():
            require(isinstance(record[name], CONTAINERS[name]), "LEDGER_INVALID_RECORD")
    require(len({record["event_id"] for record in records}) == len(records), "LEDGER_DUPLICATE_EVENT_ID")


def replay(given):
    if given.keys() & {"keys", "checkpoints", "heldCheckpoints", "heldEvents"}:
        raise Unsupported("jep-mcp-wrapper has no checkpoints")
    lines, strict = re.split(r"\r\n?|\n", given["archive"]), not given.get("compatible")
    require(
        max(len(line.encode()) for line in lines) <= given.get("maxLineBytes", 2**20), "LEDGER_LINE_TOO_LONG"
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "archive.jsonl")
        path.write_bytes(given["archive"].encode())
        result = ReplayVerifier(str(path)).replay()
    if strict and lines[-1] and any(error.endswith(f"at line {len(lines)}") for error in result.errors):
        raise Unsupported("jep-mcp-wrapper cannot tell a torn tail from damage")

    codes = [next(code for words, code in CODES.items() if words in error) for error in result.errors]
    for code in codes:
        if not (strict and code == OPEN_CALL):
            raise Refusal(code)
    if strict:
        check_strictly(lines)
    last_hash = result.events[-1].event_hash if result.events else None
    return {
        "size": len(result.events),
        "lastHash": last_hash,
        "sealedSize": None,
        "completeSize": None,
        "notices": codes,
    }


OPERATIONS = {"encode": encode, "replay": replay}
