"""Finds a signer's key: in the keyring, in a `did:key`, in a `did:web` document, or in a certificate."""

import math
import re
from datetime import datetime

import base58
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from jwt.algorithms import ECAlgorithm, OKPAlgorithm

import act_x509
from verdicts import Refusal, refusing, require

FIELD = 2**255 - 19
ORDER_EIGHT = 2707385501144840649318225287225658788936804267575313519463743609750303402022
# The y coordinates of the eight points of Ed25519 for which anyone can sign.
SMALL_ORDER = {0, 1, FIELD - 1, ORDER_EIGHT, FIELD - ORDER_EIGHT}
DID_WEB = re.compile(
    r"did:web:((?:[a-z0-9-]+\.)*[a-z][a-z0-9-]*(?:%3A[0-9]+)?)((?::(?!\.\.?(?::|$))[\w.-]+)*)", re.IGNORECASE
)


def authenticate(token, signer, given):
    """Gives the JWK that signed the token."""
    keyring, kid = given["keys"]["keys"], token.header.get("kid")
    found = None if any(key["kid"] == kid for key in keyring) else resolve(token, signer, given)
    if found is None:
        return token.authenticate(signer, keyring, given["now"])
    is_compromised = any(key.get("compromised") and key["x"] == found["x"] for key in keyring)
    return token.authenticate(signer, [found | {"kid": kid, "compromised": is_compromised}], given["now"])


def resolve(token, signer, given):
    did, _, fragment = str(token.header.get("kid")).partition("#")
    if given.get("didKey") and did == f"did:key:{fragment}":
        return from_multibase(fragment, "ACT_DID_MALFORMED") | {"owner": did}
    if "didWeb" in given and did == signer and did.startswith("did:web:"):
        return from_document(document_of(did, given["didWeb"]), did, fragment)
    if "x509" in given and "x5c" in token.header:
        key, names, validity = act_x509.validate(token.header["x5c"], given["x509"], given["now"])
        return jwk_of(key) | validity | {"owner": signer if signer in names else None}
    return None


def jwk_of(key):
    if isinstance(key, ed25519.Ed25519PublicKey):
        return OKPAlgorithm.to_jwk(key, as_dict=True) | {"alg": "EdDSA"}
    return ECAlgorithm.to_jwk(key, as_dict=True) | {"alg": "ES256"}


def from_multibase(text, code):
    with refusing(code, ValueError):
        data = base58.b58decode(text[1:]) if text.startswith("z") else b""
        codec, point = data[:2], data[2:]
        if codec == b"\x80\x24" and len(point) == 33:
            return jwk_of(ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point))
        y = int.from_bytes(point, "little") % 2**255 % FIELD
        require(codec == b"\xed\x01" and y not in SMALL_ORDER, code)
        return jwk_of(ed25519.Ed25519PublicKey.from_public_bytes(point))


def document_of(did, web):
    parts = DID_WEB.fullmatch(did)
    require(parts, "ACT_DID_MALFORMED")
    host, path = re.sub("(?i)%3A", ":", parts[1]), parts[2].replace(":", "/") or "/.well-known"
    require(host in web["hosts"], "ACT_DID_HOST")
    document = web["documents"].get(f"https://{host}{path}/did.json")
    require(document is not None, "ACT_DID_UNAVAILABLE")
    require(document.get("id") == did, "ACT_DID_DOCUMENT")
    return document


def from_document(document, did, fragment):
    ids, listed = (f"{did}#{fragment}", f"#{fragment}"), document.get("assertionMethod", [])
    methods = [one for one in listed if isinstance(one, dict)]
    if any(one in ids for one in listed):
        methods += document.get("verificationMethod", [])
    method = next((one for one in methods if one.get("id") in ids), None)
    if method is None:
        return None
    if "publicKeyMultibase" in method:
        jwk = from_multibase(method["publicKeyMultibase"], "ACT_DID_DOCUMENT")
    elif (jwk := method.get("publicKeyJwk")) and "d" not in jwk:
        jwk = {"alg": "EdDSA" if jwk.get("kty") == "OKP" else "ES256"} | jwk
    else:
        raise Refusal("ACT_DID_DOCUMENT")
    with refusing("ACT_DID_DOCUMENT", TypeError, ValueError):
        ends = [
            datetime.fromisoformat(method[name]).timestamp()
            for name in method.keys() & {"expires", "revoked"}
        ]
    return jwk | {"owner": did, "notAfter": min(ends, default=math.inf)}
