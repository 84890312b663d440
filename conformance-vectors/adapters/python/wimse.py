"""The `http-sig` suite: Workload Identity Tokens, and revisions -03 to -09 of the WIMSE signature profile."""

import re
import secrets

import jwt

import http_messages as messages
import http_sig
from actect._tokens import open_token
from verdicts import refusing, require

TAG = "wimse-workload-to-workload"
WIT_FIELD = "workload-identity-token"
ASYMMETRIC = [
    "EdDSA",
    "Ed25519",
    *(family + bits for family in ("ES", "PS", "RS") for bits in ("256", "384", "512")),
]
ALIASES = {"Ed25519": "EdDSA"}
TARGET = ["@method", "@path", "@query"]
CONTENT_FIELDS = ["content-type", "content-digest"]
REQUEST_FIELDS = [*CONTENT_FIELDS, "authorization", "txn-token"]


def read_wit(text, given):
    token = open_token(text, "WIT", ("wit+jwt",), ASYMMETRIC, 8192)
    claims, header = token.claims, token.header
    subject = re.fullmatch(r"[A-Za-z][\w+.-]*://([^/:@?#\s]+)(/[^?#\s]*)?", str(claims.get("sub")))
    require(subject, "WIT_SUBJECT")
    name = subject[1].lower()
    require(name in given["trustDomains"], "WIT_TRUST_DOMAIN")
    domain = given["trustDomains"][name]
    allowed = domain.get("algorithms", ASYMMETRIC)

    named = [key for key in domain["keys"] if header.get("kid") in (None, key.get("kid"))]
    fitting = [
        key
        for key in named
        if ALIASES.get(key["alg"], key["alg"]) == ALIASES.get(header["alg"], header["alg"])
    ]
    require(named and len(fitting) <= 1, "WIT_KEY_UNKNOWN")
    require(fitting and header["alg"] in allowed, "WIT_ALGORITHM")
    token.verify(fitting[0])

    require(type(claims.get("exp")) in (int, float), "WIT_CLAIM")
    require(domain.get("issuer") in (None, claims.get("iss")), "WIT_ISSUER")
    jwk = claims.get("cnf", {}).get("jwk")
    require(jwk and "d" not in jwk, "WIT_CONFIRMATION_KEY")
    require(jwk.get("alg") in ASYMMETRIC and jwk["alg"] in allowed, "WIT_CONFIRMATION_ALGORITHM")
    with refusing("WIT_CONFIRMATION_KEY", jwt.PyJWTError):
        key = messages.key_of(jwk)
        key.Algorithm.prepare_key(key.key)
    require(given["now"] < claims["exp"] + 30, "WIT_EXPIRED")
    require(max(claims.get("iat", 0), claims.get("nbf", 0)) <= given["now"] + 30, "WIT_NOT_YET_VALID")
    return claims, name


def verify_wit(given):
    claims, name = read_wit(given["token"], given)
    return {"sub": claims["sub"], "trustDomain": name}


def select(message, revision):
    tagged = [entry for entry in messages.signatures_of(message) if entry[1].params.get("tag") == TAG]
    require(tagged, "SIG_NO_MATCH")
    if revision < 7 and len(tagged) > 1:
        tagged = [entry for entry in tagged if entry[0] == "wimse"]
    require(len(tagged) == 1, "WIMSE_AMBIGUOUS")
    return tagged[0][1:]


def target_of(request, revision):
    if revision < 7:
        return ["@method", "@request-target"]
    return ["@method", "@authority"] if revision >= 8 and request["method"] == "CONNECT" else TARGET


def verify_message(given, message, nonces):
    options, request = given["options"], given.get("request")
    revision = int(options.get("revision", "09"))
    signature_input, signature = select(message, revision)
    parameters = signature_input.params
    require(messages.field(message, WIT_FIELD), "WIT_MISSING")
    wit, _ = read_wit(messages.field(message, WIT_FIELD), given)

    require(not parameters.keys() & {"keyid", "alg"}, "WIMSE_PARAMETER_FORBIDDEN")
    binding = "wimse-req-nonce" if request else "wimse-aud"
    http_sig.check_types(parameters, {binding: str})
    target, covered = target_of(request or message, revision), {item.value for item in signature_input}
    require(
        "@authority" not in target or covered.isdisjoint({"@path", "@query"}), "WIMSE_COMPONENT_FORBIDDEN"
    )
    own = ["@status", *(f"{name};req" for name in target)] if request else target
    asked = select(request, revision)[0].params if request else {}
    is_bound = not request or (asked.get("wimse-sign-response") if revision == 6 else revision >= 4)
    policy = {
        "components": [*own, WIT_FIELD, *options.get("components", [])],
        "componentsIfPresent": CONTENT_FIELDS if request else REQUEST_FIELDS,
        "requiredParameters": [binding] if is_bound else [],
        "maxAge": "unchecked",
        "maxLifetime": options.get("maxLifetime", 900),
    }
    http_sig.check_policy(message, signature_input, http_sig.DEFAULTS | policy, given["now"])
    messages.check_signature(given, message, signature_input, signature, wit["cnf"]["jwk"])
    messages.check_content(message, signature_input)

    if request:
        require(parameters.get(binding, asked["nonce"]) == asked["nonce"], "WIMSE_REQUEST_NONCE")
        require(wit["sub"] == options["subject"], "WIMSE_SUBJECT")
    else:
        require(parameters[binding] == options["audience"], "WIMSE_AUDIENCE")
    http_sig.use_once((wit["sub"] if revision < 7 else None, parameters["nonce"]), nonces)
    return {"sub": wit["sub"]}


def sign(given):
    wit_line = [WIT_FIELD, given["wit"]]
    message = given["message"] | {"headers": [*given["message"]["headers"], wit_line]}
    fields = [name for name in REQUEST_FIELDS if messages.field(message, name) is not None]
    if messages.content(message) and "content-digest" not in fields:
        fields.append("content-digest")
    parameters = {
        "created": given["now"],
        "expires": given["now"] + 300,
        "nonce": secrets.token_urlsafe(16),
        "tag": TAG,
        "wimse-aud": given["audience"],
    }
    lines = messages.sign_lines(given, message, "wimse", [*TARGET, WIT_FIELD, *fields], parameters)
    return {"headers": [wit_line, *lines]}


OPERATIONS = {
    "verifyWit": verify_wit,
    "verifyWimse": http_sig.after_earlier(verify_message),
    "signWimse": sign,
}
