"""What all signed tokens share, on PyJWT. `prefix` begins each error code."""

import json
import math
from dataclasses import dataclass

import jwt
from jwt.utils import base64url_decode, base64url_encode

from verdicts import refusing, require


def encode(data):
    return base64url_encode(data).decode()


def decode(text):
    """Gives None unless the text is the one unpadded base64url form of its bytes."""
    try:
        data = base64url_decode(text)
    except ValueError:
        return None
    return data if encode(data) == text else None


def read_object(part, prefix):
    def without_repeats(members):
        require(len(dict(members)) == len(members), f"{prefix}_MALFORMED")
        return dict(members)

    with refusing(f"{prefix}_MALFORMED", ValueError):
        value = json.loads((decode(part) or b"").decode(), object_pairs_hook=without_repeats)
    require(isinstance(value, dict), f"{prefix}_MALFORMED")
    return value


@dataclass
class Token:
    text: str
    prefix: str
    header: dict
    claims: dict

    @property
    def type(self):
        return str(self.header.get("typ")).lower().removeprefix("application/")

    def require(self, condition, rule):
        require(condition, f"{self.prefix}_{rule}")

    def verify(self, jwk):
        self.require(jwk["alg"] == self.header["alg"], "ALGORITHM")
        with refusing(f"{self.prefix}_SIGNATURE", jwt.InvalidSignatureError):
            jwt.PyJWS().decode(self.text, jwt.PyJWK(jwk), algorithms=[jwk["alg"]])

    def authenticate(self, owner, verifier):
        """Gives the signer's entry in the verifier's keyring."""
        jwk = next((key for key in verifier["keys"]["keys"] if key["kid"] == self.header.get("kid")), None)
        self.require(jwk, "KEY_UNKNOWN")
        self.require(jwk["owner"] == owner, "KEY_OWNER")
        self.require(not jwk.get("compromised"), "KEY_COMPROMISED")
        self.require(verifier["now"] >= jwk.get("notBefore", 0), "KEY_NOT_YET_VALID")
        self.require(verifier["now"] < jwk.get("notAfter", math.inf), "KEY_RETIRED")
        self.verify(jwk)
        return jwk


def open_token(text, prefix, types, algorithms, max_bytes):
    """Reads the parts itself, since PyJWT allows padding and repeated members."""
    require(len(text) <= max_bytes, f"{prefix}_TOO_LARGE")
    parts = text.split(".")
    require(len(parts) == 3 and decode(parts[2]) is not None, f"{prefix}_MALFORMED")
    token = Token(text, prefix, read_object(parts[0], prefix), read_object(parts[1], prefix))
    token.require("crit" not in token.header, "CRITICAL_HEADER")
    token.require(token.type in types, "TYPE")
    token.require(token.header.get("alg") in algorithms, "ALGORITHM")
    return token


def sign(claims, jwk, typ):
    return {"token": jwt.encode(claims, jwt.PyJWK(jwk).key, jwk["alg"], {"typ": typ, "kid": jwk["kid"]})}


def check_shapes(claims, prefix, required, optional):
    for name, has_shape in (required | optional).items():
        require(name in claims or name in optional, f"{prefix}_CLAIM_MISSING")
        require(name not in claims or has_shape(claims[name]), f"{prefix}_CLAIM_INVALID")


def is_name(value):
    return isinstance(value, str) and value != ""


def is_integer(value):
    return type(value) is int


def is_object(value):
    return isinstance(value, dict)


def is_digest(value):
    return isinstance(value, str) and len(decode(value) or b"") == 32


def list_of(has_shape):
    return lambda value: isinstance(value, list) and all(map(has_shape, value))


def is_audience(value):
    return is_name(value) or (value != [] and list_of(is_name)(value))


def audiences(claims):
    aud = claims.get("aud", [])
    return [aud] if isinstance(aud, str) else aud


def split_field(value):
    return [element.strip() for element in value.split(",") if element.strip()]
