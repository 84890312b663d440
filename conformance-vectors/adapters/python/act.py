"""The `act` suite, with pre-shared keys."""

from hashlib import sha256

import jwt

import tokens
from act_calls import evaluate
from act_claims import EXECUTION_CLAIMS, actions, check_claims, check_narrows
from verdicts import Unsupported, require

TYPE = "act+jwt"
DEFAULTS = {
    "clockTolerance": 30,
    "maxTokenBytes": 65536,
    "maxChainDepth": 10,
    "algorithms": ["EdDSA", "ES256"],
}


def options_of(given):
    if given.get("didKey") or "didWeb" in given or "x509" in given:
        raise Unsupported("keys from DIDs or certificates")
    return DEFAULTS | given.get("options", {})


def read(text, options, is_record=False):
    token = tokens.open_token(text, "ACT", (TYPE,), options["algorithms"], options["maxTokenBytes"])
    check_claims(token.claims, is_record)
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
    require(given["audience"] in tokens.audiences(claims), "ACT_AUDIENCE")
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
        key = jwt.PyJWK(token.authenticate(token.claims["iss"], given))
        if parent:
            signature = tokens.decode(entries(token.claims)[-1]["sig"]) or b""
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
    token.authenticate(claims["sub"], given)

    require(claims["exec_act"] in actions(claims), "ACT_ACTION_NOT_GRANTED")
    require(claims["exec_ts"] + tolerance >= max(map(start_of, chain)), "ACT_RECORD_EARLY")
    require(claims["jti"] not in claims["pred"], "ACT_CYCLE")
    require(len(set(claims["pred"])) == len(claims["pred"]), "ACT_PREDECESSOR_REPEATED")
    require(claims["exec_ts"] <= given["now"] + tolerance, "ACT_RECORD_FUTURE")
    late = claims["exec_ts"] - tolerance >= claims["exp"]
    require(not (late and options.get("refuseLate")), "ACT_RECORD_LATE")
    for data, claim in (("input", "inp_hash"), ("output", "out_hash")):
        if data in given:
            require(claims.get(claim) == tokens.encode(digest(given[data])), f"ACT_{data.upper()}_HASH")
    return {"claims": claims, "late": late}


def issue(given):
    return tokens.sign(given["claims"], given["key"], TYPE)


def delegate(given):
    parent, key = read(given["chain"][0], DEFAULTS), jwt.PyJWK(given["key"])
    signature = tokens.encode(key.Algorithm.sign(digest(parent.text), key.key))
    entry = {"delegator": parent.claims["sub"], "jti": parent.claims["jti"], "sig": signature}
    chain = [*entries(parent.claims), entry]
    delegation = parent.claims["del"] | {"depth": len(chain), "chain": chain}
    return tokens.sign(given["claims"] | {"del": delegation}, given["key"], TYPE)


def record(given):
    return tokens.sign(read(given["chain"][0], DEFAULTS).claims | given["execution"], given["key"], TYPE)


OPERATIONS = {
    "verifyMandate": verify_mandate,
    "verifyRecord": verify_record,
    "evaluate": evaluate,
    "issue": issue,
    "delegate": delegate,
    "record": record,
}
