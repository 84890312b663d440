"""The `http-sig` suite: RFC 9421 and RFC 9530."""

import math

import http_base
import http_messages as messages
from verdicts import Refusal, accepted_earlier, require

DEFAULTS = {
    "maxAge": 300,
    "clockTolerance": 30,
    "maxFieldBytes": 16384,
    "maxSignatures": 8,
    "maxComponents": 64,
}
PARAMETER_TYPES = {"created": int, "expires": int, "nonce": str, "alg": str, "keyid": str, "tag": str}


def check_types(parameters, types):
    for name in parameters.keys() & types.keys():
        require(type(parameters[name]) is types[name], "SIG_PARAMETER_TYPE")


def check_policy(message, signature_input, options, now):
    parameters, covered = signature_input.params, messages.components_of(signature_input)
    require(len(covered) <= options["maxComponents"], "SIG_TOO_MANY_COMPONENTS")
    check_types(parameters, PARAMETER_TYPES)
    present = [
        name for name in options.get("componentsIfPresent", []) if messages.field(message, name) is not None
    ]
    require({*options["components"], *present} <= set(covered), "SIG_NOT_COVERED")

    required = set(options.get("requiredParameters", []))
    if options["maxAge"] != "unchecked":
        required.add("created")
    if "maxLifetime" in options:
        required |= {"created", "expires"}
    if "replay" not in options:
        required.add("nonce")
    require(required <= parameters.keys(), "SIG_PARAMETER_MISSING")

    created, expires = parameters.get("created", -math.inf), parameters.get("expires", math.inf)
    tolerance = options["clockTolerance"]
    require(created <= now + tolerance, "SIG_NOT_YET_VALID")
    require(0 <= expires - created <= options.get("maxLifetime", math.inf), "SIG_LIFETIME")
    require(now <= expires + tolerance, "SIG_EXPIRED")
    require(options["maxAge"] == "unchecked" or now <= created + options["maxAge"] + tolerance, "SIG_TOO_OLD")


def verify_message(given, message, nonces):
    options = DEFAULTS | given["options"]
    signatures = messages.signatures_of(message, options["maxFieldBytes"])
    require(len(signatures) <= options["maxSignatures"], "SIG_TOO_MANY_SIGNATURES")
    selected = [
        (label, signature_input, signature)
        for label, signature_input, signature in signatures
        if options.get("label") in (None, label)
        and options.get("tag") in (None, signature_input.params.get("tag"))
    ]
    require(selected, "SIG_NO_MATCH")
    refusals = []
    for label, signature_input, signature in selected:
        parameters = signature_input.params
        jwk = next((key for key in given["keys"] if key.get("kid") == parameters.get("keyid")), None)
        try:
            check_policy(message, signature_input, options, given["now"])
            if jwk is None:
                continue
            require(jwk["alg"] in options.get("algorithms", [jwk["alg"]]), "SIG_ALGORITHM")
            messages.check_signature(given, message, signature_input, signature, jwk)
            if "content" not in options:
                messages.check_content(message, signature_input)
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        if "replay" not in options:
            use_once((parameters.get("keyid"), parameters["nonce"]), nonces)
        return {"label": label, "components": messages.components_of(signature_input)}
    raise refusals[0] if refusals else Refusal("SIG_KEY_UNKNOWN")


def use_once(nonce, nonces):
    require(nonce not in nonces, "SIG_REPLAY")
    nonces.add(nonce)


def after_earlier(verify):
    def operation(given):
        nonces = set()
        with accepted_earlier():
            for message in given.get("earlier", []):
                verify(given, message, nonces)
        return verify(given, given["message"], nonces)

    return operation


def reserialize(given):
    return http_base.reserialize(given["value"], given["type"])


def signature_base(given):
    _, signature_input, _ = messages.signatures_of(given["message"])[0]
    return messages.base_of(given, given["message"], signature_input)


def verify_digest(given):
    return messages.check_digests(given["value"], given["content"].encode())


def sign(given):
    message, label = given["message"], given["label"]
    if taken := messages.field(message, "signature-input"):
        require(label not in messages.parse_labels(taken), "SIG_LABEL_TAKEN")
    return {"headers": messages.sign_lines(given, message, label, given["components"], given["parameters"])}


def fulfill(given):
    requested = messages.parse_labels(given["acceptSignature"]) if given["acceptSignature"] else {}
    require(len(requested) == 1, "SIG_CANNOT_FULFILL")
    [(label, asked)] = requested.items()
    times, kid = {"created": given["now"], "expires": given["now"] + 300}, given["key"]["kid"]
    require(asked.params.keys() <= PARAMETER_TYPES.keys(), "SIG_CANNOT_FULFILL")
    require(asked.params.get("keyid", kid) == kid, "SIG_CANNOT_FULFILL")
    check_types(asked.params, PARAMETER_TYPES | dict.fromkeys(times, bool))
    parameters = {name: times.get(name, value) for name, value in asked.params.items()}
    components = messages.components_of(asked)
    return {"headers": messages.sign_lines(given, given["message"], label, components, parameters)}


OPERATIONS = {
    "reserialize": reserialize,
    "signatureBase": signature_base,
    "verifyDigest": verify_digest,
    "verify": after_earlier(verify_message),
    "sign": sign,
    "fulfill": fulfill,
}
