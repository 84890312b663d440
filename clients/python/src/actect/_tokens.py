"""Keys, and the compact JWS that mandates, ECTs and receipts all are. PyJWT does the cryptography."""

import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import jwt

from ._errors import ActectError, require
from ._json import JsonObject, compact, decode, encode, without_repeats

ALGORITHMS = ("ES256", "EdDSA")
CLOCK_TOLERANCE = 30


class SigningKey:
    """A private key, from a JWK with `kid` and `alg`, such as a file in a home's `keys` folder."""

    def __init__(self, jwk: JsonObject) -> None:
        is_complete = "d" in jwk and isinstance(jwk.get("kid"), str) and jwk.get("alg") in ALGORITHMS
        require(
            is_complete, "KEY_INVALID", 'the key must be a private JWK with "kid", and "alg" ES256 or EdDSA'
        )
        try:
            self._key = jwt.PyJWK(jwk)
        except (jwt.PyJWTError, ValueError, TypeError):
            # PyJWT's messages can quote the key.
            raise ActectError("KEY_INVALID", "the JWK does not hold a key for its algorithm") from None
        self.kid: str = jwk["kid"]
        self.owner: str | None = jwk.get("owner")

    def sign(self, data: bytes) -> bytes:
        """Gives an ECDSA signature as `r` then `s`, the form of both JWS and RFC 9421."""
        return bytes(self._key.Algorithm.sign(data, self._key.key))

    def sign_token(self, claims: JsonObject, typ: str) -> str:
        header = {"typ": typ, "alg": self._key.algorithm_name, "kid": self.kid}
        signed = f"{encode(compact(header))}.{encode(compact(claims))}"
        return f"{signed}.{encode(self.sign(signed.encode()))}"


@dataclass(frozen=True)
class Token:
    """A token that has been read, and not yet verified. `prefix` begins the code of each of its refusals."""

    text: str = field(repr=False)
    prefix: str
    header: JsonObject
    claims: JsonObject

    @property
    def type(self) -> str:
        return str(self.header.get("typ")).lower().removeprefix("application/")

    def require(self, condition: object, rule: str, reason: str) -> None:
        require(condition, f"{self.prefix}_{rule}", reason)

    def verify(self, jwk: JsonObject) -> None:
        # RFC 9864 renames EdDSA.
        own, named = (alg.replace("Ed25519", "EdDSA") for alg in (jwk["alg"], self.header["alg"]))
        self.require(own == named, "ALGORITHM", "its key is for another algorithm")
        signed, _, signature = self.text.rpartition(".")
        key = jwt.PyJWK(jwk, own)
        is_valid = key.Algorithm.verify(signed.encode(), key.key, decode(signature) or b"")
        self.require(is_valid, "SIGNATURE", "its signature is wrong")

    def authenticate(self, owner: object, keys: Iterable[JsonObject], now: float) -> JsonObject:
        """Gives the key that signed. `keys` are public JWKs as in a trust file."""
        jwk = next((key for key in keys if key["kid"] == self.header.get("kid")), {})
        self.require(jwk, "KEY_UNKNOWN", "its key is not trusted")
        self.require(jwk["owner"] == owner, "KEY_OWNER", "its key belongs to someone else")
        self.require(not jwk.get("compromised"), "KEY_COMPROMISED", "its key is compromised")
        self.require(now >= jwk.get("notBefore", 0), "KEY_NOT_YET_VALID", "its key is not yet valid")
        self.require(now < jwk.get("notAfter", math.inf), "KEY_RETIRED", "its key is retired")
        self.verify(jwk)
        return jwk


def read_object(part: str, prefix: str) -> JsonObject:
    try:
        value = json.loads((decode(part) or b"").decode(), object_pairs_hook=without_repeats)
    except (ActectError, ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ActectError(f"{prefix}_MALFORMED", "a part of the token is not a JSON object")
    return value


def open_token(
    text: str,
    prefix: str,
    types: Collection[str],
    algorithms: Collection[str] = ALGORITHMS,
    max_bytes: int = 65536,
) -> Token:
    """Reads the parts itself, since PyJWT allows padding and repeated members."""
    require(len(text) <= max_bytes, f"{prefix}_TOO_LARGE", f"the token has more than {max_bytes} bytes")
    parts = text.split(".")
    require(
        len(parts) == 3 and decode(parts[2]) is not None, f"{prefix}_MALFORMED", "the text is not a token"
    )
    token = Token(text, prefix, read_object(parts[0], prefix), read_object(parts[1], prefix))
    token.require("crit" not in token.header, "CRITICAL_HEADER", 'the token has a "crit" header')
    token.require(token.type in types, "TYPE", f"the token is not of the type {' or '.join(types)}")
    token.require(token.header.get("alg") in algorithms, "ALGORITHM", "the token's algorithm is not allowed")
    return token


def verify_statement(text: str, typ: str, keys: Iterable[JsonObject], now: float, code: str) -> JsonObject:
    """Gives the claims of a token that a key of its `iss` signed. Every fault has the one `code`."""
    try:
        token = open_token(text, "TOKEN", [typ])
        token.authenticate(token.claims.get("iss"), keys, now)
    except ActectError as error:
        raise ActectError(code, error.reason) from error
    require(type(token.claims.get("iat")) is int, code, 'it has no "iat"')
    return token.claims


def is_current(claims: JsonObject, now: float) -> bool:
    return type(claims.get("exp")) is int and bool(claims["iat"] - CLOCK_TOLERANCE <= now < claims["exp"])
