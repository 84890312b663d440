"""The `http-sig` suite: Workload Identity Tokens, and revision -09 of the WIMSE signature profile."""

import re
import secrets

import jwt

import http_messages as messages
import http_sig
import tokens
from verdicts import Unsupported, refusing, require

TAG = "wimse-workload-to-workload"
WIT_FIELD = "workload-identity-token"
ASYMMETRIC = [
    "EdDSA",
    "Ed25519",
    *(family + bits for family in ("ES", "PS", "RS") for bits in ("256", "384", "512")),
]
TARGET = ["@method", "@path", "@query"]
CONTENT_FIELDS = ["content-type", "content-digest"]
REQUEST_FIELDS = [*CONTENT_FIELDS, "authorization", "txn-token"]


def read_wit(text, given):
    token = tokens.open_token(text, "WIT", ("wit+jwt",), ASYMMETRIC, 8192)
    claims, header = token.claims, token.header
    if header["alg"] == "Ed25519":
        raise Unsupported("PyJWT lacks the algorithm name Ed25519")
    subject = re.fullmatch(r"[A-Za-z][\w+.-]*://([^/:@?#\s]+)(/[^?#\s]*)?", str(claims.get("sub")))
    require(subject, "WIT_SUBJECT")
    name = subject[1].lower()
    require(name in given["trustDomains"], "WIT_TRUST_DOMAIN")
    domain = given["trustDomains"][name]
    allowed = domain.get("algorithms", ASYMMETRIC)

    named = [key for key in domain["keys"] if header.get("kid") in (None, key.get("kid"))]
    fitting = [key for key in named if key["alg"] == header["alg"]]
    require(named and len(fitting) <= 1, "WIT_KEY_UNKNOWN")
    require(fitting and header["alg"] in allowed, "WIT_ALGORITHM")
    token.verify(fitting[0])

    require(type(claims.get("exp")) in (int, float), "WIT_CLAIM")
    require(domain.get("issuer") in (None, claims.get("iss")), "WIT_ISSUER")
    jwk = claims.get("cnf", {}).get("jwk")
    require(jwk and "d" not in jwk, "WIT_CONFIRMATION_KEY")
    require(jwk.get("alg") in ASYMMETRIC and jwk["alg"] in allowed, "WIT_CONFIRMATION_ALGORITHM")
    with refusing("WIT_CONFIRMATION_KEY", jwt.PyJWTError):
        key = jwt.PyJWK(jwk, "EdDSA" if jwk["alg"] == "Ed25519" else None)
        key.Algorithm.prepare_key(key.key)
    require(given["now"] < claims["exp"] + 30, "WIT_EXPIRED")
    require(max(claims.get("iat", 0), claims.get("nbf", 0)) <= given["now"] + 30, "WIT_NOT_YET_VALID")
    return claims, name


def verify_wit(given):
    claims, name = read_wit(given["token"], given)
    return {"sub": claims["sub"], "trustDomain": name}


def select(message):
    tagged = [entry for entry in messages.signatures_of(message) if entry[1].params.get("tag") == TAG]
    require(tagged, "SIG_NO_MATCH")
    require(len(tagged) == 1, "WIMSE_AMBIGUOUS")
    return tagged[0][1:]


def verify_message(given, message, nonces):
    options, request = given["options"], given.get("request")
    if options.get("revision", "09") != "09" or (request or message)["method"] == "CONNECT":
        raise Unsupported("CONNECT, or a revision before -09")
    signature_input, signature = select(message)
    parameters = signature_input.params
    require(messages.field(message, WIT_FIELD), "WIT_MISSING")
    wit, _ = read_wit(messages.field(message, WIT_FIELD), given)

    require(not parameters.keys() & {"keyid", "alg"}, "WIMSE_PARAMETER_FORBIDDEN")
    binding = "wimse-req-nonce" if request else "wimse-aud"
    http_sig.check_types(parameters, {binding: str})
    own = ["@status", *(f"{name};req" for name in TARGET)] if request else TARGET
    policy = {
        "components": [*own, WIT_FIELD, *options.get("components", [])],
        "componentsIfPresent": CONTENT_FIELDS if request else REQUEST_FIELDS,
        "requiredParameters": [binding],
        "maxAge": "unchecked",
        "maxLifetime": options.get("maxLifetime", 900),
    }
    http_sig.check_policy(message, signature_input, http_sig.DEFAULTS | policy, given["now"])
    messages.check_signature(given, message, signature_input, signature, wit["cnf"]["jwk"])
    messages.check_content(message, signature_input)

    if request:
        require(parameters[binding] == select(request)[0].params["nonce"], "WIMSE_REQUEST_NONCE")
        require(wit["sub"] == options["subject"], "WIMSE_SUBJECT")
    else:
        require(parameters[binding] == options["audience"], "WIMSE_AUDIENCE")
    http_sig.use_once(parameters["nonce"], nonces)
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
