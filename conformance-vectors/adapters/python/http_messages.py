"""Signature bases, algorithms and digests, on `http-message-signatures` and `http-sf`."""

import re
from types import SimpleNamespace

import cryptography.exceptions
import http_sf
import jwt
from http_message_signatures import (
    ContentDigest,
    HTTPMessageSignaturesException,
    HTTPMessageSigner,
    algorithms,
)
from http_sf.compat import Dictionary, InnerList, Item

from verdicts import Refusal, Unsupported, refusing, require

ALGORITHMS = {
    "EdDSA": algorithms.ED25519,
    "Ed25519": algorithms.ED25519,
    "ES256": algorithms.ECDSA_P256_SHA256,
    "ES384": algorithms.ECDSA_P384_SHA384,
    "HS256": algorithms.HMAC_SHA256,
    "PS512": algorithms.RSA_PSS_SHA512,
    "RS256": algorithms.RSA_V1_5_SHA256,
}

# The library has no error codes, so its messages stand in for them. Any other message is a crash.
CODES = {
    r"not found in the message|has no member": "SIG_COMPONENT_ABSENT",
    r"with multiple values": "SIG_COMPONENT_AMBIGUOUS",
    r"appeared multiple times": "SIG_COMPONENT_REPEATED",
    r"newline character|control characters|non-ASCII": "SIG_COMPONENT_VALUE",
    r"in a (request|response) signature": "SIG_COMPONENT_CONTEXT",
    r"Unknown covered derived|not all lowercase|names must be": "SIG_COMPONENT_NAME",
    r"Unknown parameter|Boolean flag|cannot be combined|are not supported": "SIG_COMPONENT_PARAMETER",
    r"does not match the message body|digest length": "SIG_DIGEST_MISMATCH",
    r"must be Structured Field byte": "SIG_FIELD_MALFORMED",
}


def coded(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except HTTPMessageSignaturesException as error:
        for pattern, code in CODES.items():
            if re.search(pattern, str(error)):
                raise Refusal(code) from error
        raise


def field(message, name):
    values = [value.strip() for line_name, value in message["headers"] if line_name.lower() == name]
    return ", ".join(values) if values else None


def content(message):
    return (message["body"] or "").encode()


def to_library(message, request=None):
    if "target" in message:
        raise Unsupported("a request target apart from the URL")
    headers = SimpleNamespace(items=lambda: message["headers"])
    if "status" in message:
        if request is None:
            raise Unsupported("a response without its request")
        return SimpleNamespace(headers=headers, status_code=message["status"], request=to_library(request))
    if not message["method"].isupper():
        raise Unsupported("a method that is not in upper case")
    return SimpleNamespace(headers=headers, method=message["method"], url=message["url"])


def parse_component(text):
    item = Item()
    item.parse(re.sub(r"^[^;]+", r'"\g<0>"', text).encode())
    return item


def components_of(signature_input):
    return [str(item).replace('"', "", 2) for item in signature_input]


def signatures_of(message, max_bytes=16384):
    """Gives (label, Signature-Input member, signature) for each signature."""
    if message.get("trailers"):
        raise Unsupported("trailers")
    fields = [field(message, name) for name in ("signature-input", "signature")]
    require(fields[0], "SIG_MISSING")
    require(all(len(value or "") <= max_bytes for value in fields), "SIG_FIELD_TOO_LARGE")
    inputs, signatures = (parse_labels(value) if value else {} for value in fields)
    require(inputs.keys() == signatures.keys(), "SIG_LABEL_UNPAIRED")
    for label, member in inputs.items():
        is_bytes = isinstance(signatures[label], Item) and isinstance(signatures[label].value, bytes)
        require(isinstance(member, InnerList) and is_bytes, "SIG_FIELD_MALFORMED")
    return [(label, member, signatures[label].value) for label, member in inputs.items()]


def parse_labels(value):
    def on_duplicate_key(_key, context):
        require(context != "dictionary", "SIG_LABEL_REPEATED")

    members = Dictionary()
    with refusing("SIG_FIELD_MALFORMED", ValueError):
        http_sf.parse(value.encode(), tltype="dictionary", on_duplicate_key=on_duplicate_key)
        members.parse(value.encode())
    return members


def base_of(given, message, signature_input):
    if any({"sf", "tr"} & item.params.keys() for item in signature_input) or "structuredFields" in given:
        raise Unsupported("trailers, or field types that the application declares")
    for item in signature_input:
        # The library crashes on these where it should refuse.
        require(item.value != "@signature-params", "SIG_COMPONENT_NAME")
        if str(item.value).startswith("@"):
            expected = {"name"} if item.value == "@query-param" else set()
            require(item.params.keys() - {"req"} == expected, "SIG_COMPONENT_PARAMETER")
    # The public methods read the system's clock and refuse WIMSE's parameters; this is what they call.
    base, _, _ = coded(
        HTTPMessageSigner(signature_algorithm=algorithms.ED25519)._build_signature_base,
        to_library(message, given.get("request")),
        covered_component_ids=list(signature_input),
        signature_params=signature_input.params,
    )
    return base


def algorithm_of(jwk):
    if jwk["alg"] not in ALGORITHMS:
        raise Unsupported("a JWS algorithm that RFC 9421 does not register")
    return ALGORITHMS[jwk["alg"]]


def key_of(jwk):
    return jwt.PyJWK(jwk, "EdDSA" if jwk["kty"] == "OKP" else None).key


def check_signature(given, message, signature_input, signature, jwk):
    algorithm = algorithm_of(jwk)
    require(
        signature_input.params.get("alg", algorithm.algorithm_id) == algorithm.algorithm_id, "SIG_ALGORITHM"
    )
    base = base_of(given, message, signature_input).encode()
    with refusing("SIG_SIGNATURE", cryptography.exceptions.InvalidSignature, HTTPMessageSignaturesException):
        algorithm(public_key=key_of(jwk)).verify(signature=signature, message=base)


def check_digests(value, body, only=None):
    """Gives the names of the members that were checked. The library takes no unknown member."""
    members = parse_labels(value)
    names = [name for name in members if name in ("sha-256", "sha-512") and only in (None, name)]
    require(names, "SIG_DIGEST_UNSUPPORTED")
    for name in names:
        coded(ContentDigest.verify, str(members[name]), body, key=name)
    return names


def check_content(message, signature_input):
    covered = [
        item for item in signature_input if item.value == "content-digest" and "req" not in item.params
    ]
    require(covered or not content(message), "SIG_BODY_NOT_COVERED")
    for item in covered:
        check_digests(field(message, "content-digest"), content(message), item.params.get("key"))


def sign_lines(given, message, label, components, parameters):
    """Gives the header lines to append."""
    lines = []
    if "content-digest" in components and field(message, "content-digest") is None:
        lines.append(["content-digest", ContentDigest.create(content(message))])
    signature_input = InnerList(map(parse_component, components))
    signature_input.params.update(parameters)
    with refusing("SIG_FIELD_UNSERIALIZABLE", ValueError):
        input_line = ["signature-input", str(Dictionary({label: signature_input}))]
    base = base_of(given, message | {"headers": message["headers"] + lines}, signature_input)
    signature = algorithm_of(given["key"])(private_key=key_of(given["key"])).sign(base.encode())
    return [*lines, input_line, ["signature", str(Dictionary({label: signature}))]]
