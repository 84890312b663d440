"""Signature fields, algorithms and digests, on `http-message-signatures`, `http-sf` and PyJWT."""

import hashlib
import re
from types import SimpleNamespace

import http_sf
import jwt
from http_message_signatures import ContentDigest, HTTPMessageSigner, algorithms
from http_sf.compat import Dictionary, InnerList, Item

from http_base import field, signature_base
from verdicts import refusing, require

# The names that RFC 9421 §6.2.2 registers, by JWS name.
ALGORITHM_NAMES = {
    "EdDSA": "ed25519",
    "ES256": "ecdsa-p256-sha256",
    "ES384": "ecdsa-p384-sha384",
    "HS256": "hmac-sha256",
    "PS512": "rsa-pss-sha512",
    "RS256": "rsa-v1_5-sha256",
}
DIGESTS = {"sha-256": hashlib.sha256, "sha-512": hashlib.sha512}


def content(message):
    return (message["body"] or "").encode()


def parse_component(text):
    item = Item()
    item.parse(re.sub(r"^[^;]+", r'"\g<0>"', text).encode())
    return item


def components_of(signature_input):
    return [str(item).replace('"', "", 2) for item in signature_input]


def signatures_of(message, max_bytes=16384):
    """Gives (label, Signature-Input member, signature) for each signature."""
    part = "headers" if field(message, "signature-input") else "trailers"
    fields = [field(message, name, part) for name in ("signature-input", "signature")]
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
    base = signature_base(given, message, signature_input)
    if (other := library_base(given, message, signature_input)) not in (None, base):
        raise RuntimeError(f"http-message-signatures builds another base: {other!r}")
    return base


def library_base(given, message, signature_input):
    """A second opinion, for the messages that `http-message-signatures` can represent."""
    request = given.get("request") if "status" in message else message
    has_more = any({"sf", "tr"} & item.params.keys() for item in signature_input)
    if has_more or request is None or "target" in request or not request["method"].isupper():
        return None
    view = SimpleNamespace(headers=headers_of(request), method=request["method"], url=request["url"])
    if "status" in message:
        view = SimpleNamespace(headers=headers_of(message), status_code=message["status"], request=view)
    # The public methods read the system's clock and refuse WIMSE's parameters; this is what they call.
    base, _, _ = HTTPMessageSigner(signature_algorithm=algorithms.ED25519)._build_signature_base(
        view, covered_component_ids=list(signature_input), signature_params=signature_input.params
    )
    return base


def headers_of(message):
    return SimpleNamespace(items=lambda: message["headers"])


def key_of(jwk):
    """Each algorithm of RFC 9421 §3.3 is that of JWS under another name."""
    return jwt.PyJWK(jwk, jwk["alg"].replace("Ed25519", "EdDSA"))


def check_algorithm(parameters, key):
    name = ALGORITHM_NAMES.get(key.algorithm_name)
    require(parameters.get("alg", name) == name, "SIG_ALGORITHM")


def check_signature(given, message, signature_input, signature, jwk):
    key = key_of(jwk)
    check_algorithm(signature_input.params, key)
    base = base_of(given, message, signature_input).encode()
    require(key.Algorithm.verify(base, key.key, signature), "SIG_SIGNATURE")


def check_digests(value, body, only=None):
    """Gives the names of the members that were checked."""
    members = parse_labels(value)
    names = [name for name in members if name in DIGESTS and only in (None, name)]
    require(names, "SIG_DIGEST_UNSUPPORTED")
    for name in names:
        require(isinstance(getattr(members[name], "value", None), bytes), "SIG_FIELD_MALFORMED")
        require(members[name].value == DIGESTS[name](body).digest(), "SIG_DIGEST_MISMATCH")
    return names


def check_content(message, signature_input):
    covered = [
        item for item in signature_input if item.value == "content-digest" and "req" not in item.params
    ]
    require(covered or not content(message), "SIG_BODY_NOT_COVERED")
    for item in covered:
        part = "trailers" if "tr" in item.params else "headers"
        check_digests(field(message, "content-digest", part), content(message), item.params.get("key"))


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
    key = key_of(given["key"])
    check_algorithm(parameters, key)
    signature = key.Algorithm.sign(base.encode(), key.key)
    return [*lines, input_line, ["signature", str(Dictionary({label: signature}))]]
