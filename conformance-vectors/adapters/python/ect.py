"""The `ect` suite."""

import json
import re
from graphlib import CycleError, TopologicalSorter

from act import split_field
from actect import SigningKey
from actect._claims import check_shapes, is_audience, is_integer, is_name, is_object, list_of
from actect._json import as_list, encode, is_digest
from actect._tokens import open_token, read_object
from verdicts import accepted_earlier, refusing, require

DEFAULTS = {
    "minLevel": 2,
    "algorithms": ["ES256"],
    "clockTolerance": 30,
    "maxAge": 900,
    "maxTokenBytes": 65536,
    "maxPredecessors": 256,
    "externalRoots": [],
    "requireUuids": False,
    "allowMissingPred": False,
}
TYPE, OLD_TYPE = "exec+jwt", "wimse-exec+jwt"
REQUIRED = {
    "iat": is_integer,
    "exp": is_integer,
    "jti": is_name,
    "exec_act": is_name,
    "pred": list_of(is_name),
}
OPTIONAL = {"iss": is_name, "aud": is_audience, "nbf": is_integer, "wid": is_name, "ect_ext": is_object}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def upgrade(claims, typ, options):
    for old, new in (("ext", "ect_ext"), ("par", "pred")):
        require(not (old in claims and new in claims), "ECT_CLAIM_CONFLICT")
        if old in claims and (old == "ext" or typ == OLD_TYPE):
            claims[new] = claims.pop(old)
    if options["allowMissingPred"] and "par" not in claims:
        claims.setdefault("pred", [])


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def check_claims(claims, options):
    check_shapes(claims, "ECT", REQUIRED, OPTIONAL)
    require(len(claims["pred"]) <= options["maxPredecessors"], "ECT_TOO_MANY_PREDECESSORS")
    ids = [claims["jti"], claims.get("wid", claims["jti"]), *claims["pred"]]
    require(not options["requireUuids"] or all(map(UUID.fullmatch, ids)), "ECT_NOT_UUID")
    for name in claims.keys() & {"inp_hash", "out_hash"}:
        require(is_digest(claims[name]), "ECT_HASH_FORMAT")
    extension = claims.get("ect_ext", {})
    require(depth(extension) <= 5, "ECT_EXTENSION_TOO_DEEP")
    compact = json.dumps(extension, separators=(",", ":"), ensure_ascii=False)
    require(len(compact.encode()) <= 4096, "ECT_EXTENSION_TOO_LARGE")


def read(text, given, options):
    """Every step that does not depend on other tokens. Gives the claims, with `level` among them."""
    if "." in text:
        token = open_token(text, "ECT", (TYPE, OLD_TYPE), options["algorithms"], options["maxTokenBytes"])
        claims, typ, level = token.claims, token.type, 3 if text in given.get("ledger", []) else 2
        check_shapes(claims, "ECT", {"iss": is_name, "aud": is_audience}, {})
        jwk = token.authenticate(claims["iss"], given["keys"]["keys"], given["now"])
        require(jwk["kid"] not in given.get("revoked", []), "ECT_REVOKED")
    else:
        require(len(text) <= options["maxTokenBytes"], "ECT_TOO_LARGE")
        claims, typ, level = read_object(text, "ECT"), None, 1
    require(level >= options["minLevel"], "ECT_LEVEL_TOO_LOW" if level == 1 else "ECT_NOT_RECORDED")
    upgrade(claims, typ, options)
    check_claims(claims, options)

    now, latest = given["now"], given["now"] + options["clockTolerance"]
    require("aud" not in claims or given["audience"] in as_list(claims["aud"]), "ECT_AUDIENCE")
    require(now < claims["exp"], "ECT_EXPIRED")
    require(now - claims["iat"] <= options["maxAge"], "ECT_TOO_OLD")
    require(claims["iat"] <= latest, "ECT_ISSUED_IN_FUTURE")
    require(claims.get("nbf", now) <= latest, "ECT_NOT_YET_VALID")
    return claims | {"level": level}


def add_tasks(tasks, graph, options):
    """`graph` holds tasks by id, then by workflow."""
    for task in tasks:
        workflows, wid = graph.setdefault(task["jti"], {}), task.get("wid")
        taken = workflows and (wid is None or None in workflows or wid in workflows)
        require(not taken and task["jti"] not in options["externalRoots"], "ECT_DUPLICATE")
        workflows[wid] = task

    links = TopologicalSorter()
    for task in tasks:
        wid = task.get("wid")
        for jti in set(task["pred"]) - set(options["externalRoots"]):
            require(jti in graph, "ECT_PREDECESSOR_UNKNOWN")
            require(wid in graph[jti], "ECT_PREDECESSOR_WORKFLOW")
            require(
                graph[jti][wid]["iat"] <= task["iat"] + options["clockTolerance"], "ECT_PREDECESSOR_ORDER"
            )
            require(graph[jti][wid]["level"] >= options["minLevel"], "ECT_PREDECESSOR_LEVEL")
            links.add((task["jti"], wid), (jti, wid))
    with refusing("ECT_CYCLE", CycleError):
        links.prepare()


def verify_together(texts, given):
    used, graph = set(), {}

    def admit(texts, options):
        tasks = [read(text, given, options) for text in texts]
        identities = {(task.get("iss"), task["jti"]) for task in tasks}
        require(used.isdisjoint(identities), "ECT_REPLAY")
        add_tasks(tasks, graph, options)
        used.update(identities)
        return tasks

    options = DEFAULTS | given.get("options", {})
    with accepted_earlier():
        for text in given.get("earlier", []):
            admit([text], options | {"minLevel": 1})
    return admit(texts, options)


def verify(given):
    [task] = verify_together([given["token"]], given)
    summary = {name: task[name] for name in ("level", "jti", "pred")}
    return summary | {"aud": as_list(task.get("aud", [])), "ect_ext": task.get("ect_ext", {})}


def verify_field(given):
    value = ", ".join(given["lines"])
    require(len(value) <= 16384, "ECT_FIELD_TOO_LARGE")
    texts = split_field(value)
    require(texts, "ECT_FIELD_MISSING")
    for text in texts:
        require(len(text) <= 8192, "ECT_TOO_LARGE")
        require(re.fullmatch(r"[\w.-]+", text, re.ASCII), "ECT_FIELD_MALFORMED")
    return [task["jti"] for task in verify_together(texts, given)]


def check_graph(given):
    add_tasks([task | {"level": 2} for task in given["tasks"]], {}, DEFAULTS | given.get("options", {}))


def create(given):
    if "key" in given:
        return {"token": SigningKey(given["key"]).sign_token(given["claims"], TYPE)}
    return {"token": encode(json.dumps(given["claims"]).encode())}


OPERATIONS = {"verify": verify, "verifyField": verify_field, "checkGraph": check_graph, "create": create}
