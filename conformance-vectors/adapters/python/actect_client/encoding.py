"""Digests, exact JSON and signed tokens."""

import json
import math
from decimal import Decimal
from hashlib import sha256

import jwt
import rfc8785
from jwt.utils import base64url_encode

CLOCK_TOLERANCE = 30


class BindError(Exception):
    """A message or token breaks the rule that has this code."""

    def __init__(self, code):
        super().__init__(code)
        self.code = code


def require(condition, code):
    if not condition:
        raise BindError(code)


def digest(data):
    return base64url_encode(sha256(data).digest()).decode()


def digest_json(value):
    return digest(rfc8785.dumps(value))


def read_exact(data, max_depth):
    """Parses JSON that JCS can carry exactly. Every number becomes a float, as JCS wants."""

    def number(text):
        value = float(text)
        require(math.isfinite(value) and Decimal(repr(value)) == Decimal(text), "JSON_INEXACT_NUMBER")
        return value

    def members(pairs):
        require(len(dict(pairs)) == len(pairs), "JSON_DUPLICATE_MEMBER")
        return dict(pairs)

    def check_depth(value, levels):
        if isinstance(value, dict | list):
            require(levels > 0, "JSON_TOO_DEEP")
            for item in value.values() if isinstance(value, dict) else value:
                check_depth(item, levels - 1)

    hooks = dict.fromkeys(("parse_int", "parse_float", "parse_constant"), number)
    try:
        value = json.loads(data.decode(), object_pairs_hook=members, **hooks)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise BindError("JSON_LONE_SURROGATE") from error
    except RecursionError as error:
        raise BindError("JSON_TOO_DEEP") from error
    except ArithmeticError as error:
        raise BindError("JSON_INEXACT_NUMBER") from error
    except ValueError as error:
        raise BindError("JSON_SYNTAX") from error
    check_depth(value, max_depth)
    return value


def object_at(value, *names):
    """The object under these members, or an empty one if there is none."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def unverified_claims(token):
    return jwt.decode(token, options={"verify_signature": False})


def verify_token(token, keys, *, typ, now, code):
    """Gives the claims of a token signed by a key of its `iss`. The caller judges its times and the rest."""
    try:
        header, claims = jwt.get_unverified_header(token), unverified_claims(token)
        jwk = next((key for key in keys if key["kid"] == header.get("kid")), None)
        require(header.get("typ") == typ and jwk and jwk["owner"] == claims.get("iss"), code)
        jwt.PyJWS().decode(token, jwt.PyJWK(jwk), algorithms=["ES256", "EdDSA"])
    except jwt.PyJWTError as error:
        raise BindError(code) from error
    require(jwk.get("notBefore", 0) <= now < jwk.get("notAfter", math.inf), code)
    require(not jwk.get("compromised"), code)
    require(type(claims.get("iat")) is int, code)
    return claims


def is_current(claims, now):
    return type(claims.get("exp")) is int and claims["iat"] - CLOCK_TOLERANCE <= now < claims["exp"]
