"""The `act` suite."""

import re
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256

import jwt

from act_calls import evaluate
from act_keys import authenticate
from actect import Mandate, SigningKey
from actect._claims import (
    actions,
    check_claims,
    check_shapes,
    having,
    is_action,
    is_integer,
    is_name,
    list_of,
)
from actect._constraints.narrowing import check_narrows
from actect._json import as_list, decode, encode, is_digest
from actect._tokens import open_token
from verdicts import refusing, require

TYPE = "act+jwt"
DEFAULTS = {
    "clockTolerance": 30,
    "maxTokenBytes": 65536,
    "maxChainDepth": 10,
    "algorithms": ["EdDSA", "ES256"],
}
RECORD = {
    "exec_act": is_action,
    "pred": list_of(is_name),
    "exec_ts": is_integer,
    "status": lambda value: value in ("completed", "failed", "partial"),
}
RECORD_OPTIONAL = {"inp_hash": is_digest, "out_hash": is_digest, "err": having(code=is_name)}
EXECUTION_CLAIMS = RECORD.keys() | RECORD_OPTIONAL.keys()


def options_of(given):
    return DEFAULTS | given.get("options", {})


def read(text, options, is_record=False):
    token = open_token(text, "ACT", [TYPE], options["algorithms"], options["maxTokenBytes"])
    claims = token.claims
    require(("exec_act" in claims) == is_record, "ACT_PHASE")
    require("par" not in claims, "ACT_CLAIM_OBSOLETE")
    check_claims(claims)
    if is_record:
        check_shapes(claims, "ACT", RECORD, RECORD_OPTIONAL)
        require("err" not in claims or claims["status"] != "completed", "ACT_CLAIM_INVALID")
    else:
        require(EXECUTION_CLAIMS.isdisjoint(claims), "ACT_CLAIM_INVALID")
    return token


def entries(claims):
    return claims.get("del", {}).get("chain", [])


def digest(text):
    return sha256(text.encode()).digest()


def check_link(child, ancestors):
    chain = entries(child)
    if not ancestors:
        require(not chain, "ACT_CHAIN_INCOMPLETE")
        return
    parent = ancestors[-1].claims
    require("del" in parent, "ACT_NOT_DELEGABLE")
    require(
        chain and chain[:-1] == entries(parent) and chain[-1]["jti"] == parent["jti"], "ACT_CHAIN_MISMATCH"
    )
    require(child["iss"] == chain[-1]["delegator"] == parent["sub"], "ACT_CHAIN_DELEGATOR")
    require(len(chain) <= min(parent["del"]["max_depth"], child["del"]["max_depth"]), "ACT_DEPTH_EXCEEDED")
    identities = [(token.claims["iss"], token.claims["jti"]) for token in ancestors]
    require((child["iss"], child["jti"]) not in identities, "ACT_CHAIN_DUPLICATE")


def check_parties(claims, given, options):
    require(given["audience"] in as_list(claims["aud"]), "ACT_AUDIENCE")
    require(options.get("subject", claims["sub"]) == claims["sub"], "ACT_SUBJECT")


def verify_chain(texts, given, options):
    """Everything but time. Gives the claims of each link, root first."""
    require(texts, "ACT_MANDATE_MISSING")
    require(len(texts) - 1 <= options["maxChainDepth"], "ACT_CHAIN_TOO_LONG")
    chain = []
    for text in reversed(texts):
        token = read(text, options)
        check_link(token.claims, chain)
        chain.append(token)
    require(chain[0].claims["iss"] in given["trustedIssuers"], "ACT_ISSUER_UNTRUSTED")

    for parent, token in zip([None, *chain], chain, strict=False):
        key = jwt.PyJWK(authenticate(token, token.claims["iss"], given))
        if parent:
            signature = decode(entries(token.claims)[-1]["sig"]) or b""
            require(key.Algorithm.verify(digest(parent.text), key.key, signature), "ACT_CHAIN_SIGNATURE")
            check_narrows(token.claims, parent.claims)
    # Each link's audience lies within its parent's, so the leaf's speaks for all.
    check_parties(chain[-1].claims, given, options)
    return [token.claims for token in chain]


def start_of(claims):
    return max(claims["iat"], claims.get("nbf", 0))


def verify_mandate(given):
    options = options_of(given)
    chain = verify_chain(given["chain"], given, options)
    for claims in chain:
        require(given["now"] - options["clockTolerance"] < claims["exp"], "ACT_EXPIRED")
        require(given["now"] + options["clockTolerance"] >= start_of(claims), "ACT_NOT_YET_VALID")
    return chain[-1]


def verify_record(given):
    options = options_of(given)
    token = read(given["token"], options, is_record=True)
    claims, tolerance = token.claims, options["clockTolerance"]
    chain = verify_chain(given["mandate"], given, options) if "mandate" in given else [claims]
    if "mandate" in given:
        repeated = {name: value for name, value in claims.items() if name not in EXECUTION_CLAIMS}
        require(repeated == chain[-1], "ACT_RECORD_MISMATCH")
    else:
        require(claims["iss"] in given["trustedIssuers"], "ACT_ISSUER_UNTRUSTED")
        check_parties(claims, given, options)
    authenticate(token, claims["sub"], given)

    require(claims["exec_act"] in actions(claims), "ACT_ACTION_NOT_GRANTED")
    require(claims["exec_ts"] + tolerance >= max(map(start_of, chain)), "ACT_RECORD_EARLY")
    require(claims["jti"] not in claims["pred"], "ACT_CYCLE")
    require(len(set(claims["pred"])) == len(claims["pred"]), "ACT_PREDECESSOR_REPEATED")
    require(claims["exec_ts"] <= given["now"] + tolerance, "ACT_RECORD_FUTURE")
    late = claims["exec_ts"] - tolerance >= claims["exp"]
    require(not (late and options.get("refuseLate")), "ACT_RECORD_LATE")
    for data, claim in (("input", "inp_hash"), ("output", "out_hash")):
        if data in given:
            require(claims.get(claim) == encode(digest(given[data])), f"ACT_{data.upper()}_HASH")
    return {"claims": claims, "late": late}


def check_graph(given):
    options, records = options_of(given), {record["jti"]: record for record in given["records"]}
    require(len(records) == len(given["records"]), "ACT_DUPLICATE")
    for record in records.values():
        require(len(set(record["pred"])) == len(record["pred"]), "ACT_PREDECESSOR_REPEATED")
        for earlier in map(records.get, record["pred"]):
            require(earlier, "ACT_PREDECESSOR_UNKNOWN")
            is_apart = options.get("sameWorkflow") and earlier.get("wid") != record.get("wid")
            require(not is_apart, "ACT_PREDECESSOR_WORKFLOW")
            lead = earlier["exec_ts"] - record["exec_ts"]
            require(lead <= 0 or lead < options["clockTolerance"], "ACT_PREDECESSOR_ORDER")
    with refusing("ACT_CYCLE", CycleError):
        TopologicalSorter({jti: record["pred"] for jti, record in records.items()}).prepare()


def split_field(value):
    return [element.strip() for element in value.split(",") if element.strip()]


def parse_field(given):
    options = {"maxTokenBytes": 8192, "maxFieldBytes": 65536} | given.get("options", {})
    value = ",".join(given["lines"])
    require(len(value) <= options["maxFieldBytes"], "ACT_FIELD_TOO_LARGE")
    for text in split_field(value):
        require(len(text) <= options["maxTokenBytes"], "ACT_TOO_LARGE")
        require(re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", text, re.ASCII), "ACT_FIELD_MALFORMED")
    return split_field(value)


def sign(claims, given):
    return {"token": SigningKey(given["key"]).sign_token(claims, TYPE)}


def issue(given):
    return sign(given["claims"], given)


def delegate(given):
    return sign(given["claims"] | {"del": Mandate(given["chain"]).link(SigningKey(given["key"]))}, given)


def record(given):
    return sign(Mandate(given["chain"]).claims | given["execution"], given)


OPERATIONS = {
    "verifyMandate": verify_mandate,
    "verifyRecord": verify_record,
    "evaluate": evaluate,
    "checkGraph": check_graph,
    "parseField": parse_field,
    "issue": issue,
    "delegate": delegate,
    "record": record,
}
