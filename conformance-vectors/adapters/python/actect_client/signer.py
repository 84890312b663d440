"""Signs requests under the `standard` profile."""

import json
import secrets
import time
import uuid
from collections import deque
from typing import NamedTuple

import httpx2
import jwt
from http_message_signatures import ContentDigest, HTTPSignatureComponentResolver, algorithms
from http_sf.compat import Dictionary, InnerList

from .actions import derive_call
from .encoding import digest, require, unverified_claims
from .receipts import verify_reply

LIFETIME = 60
MAX_HEADER_BYTES = 16384
ALGORITHMS = {"ES256": algorithms.ECDSA_P256_SHA256, "EdDSA": algorithms.ED25519}
ALWAYS_COVERED = ("@method", "@path", "@query", "act-mandate", "execution-context")
COVERED_IF_PRESENT = ("content-type", "content-digest", "authorization", "txn-token")


class SignedRequest(NamedTuple):
    request: httpx2.Request
    ect: dict
    spends_budget: bool


class CallSigner:
    """One run of one subject against one server.

    `chain` is the mandate and then its ancestors, and `key` the subject's private JWK. `keys` are public JWKs
    as in a trust file, the server's among them. `on_receipt` is given each receipt that passes, to keep.
    """

    def __init__(self, *, chain, key, audience, keys, on_receipt=None, clock=time.time):
        self._chain = [token.strip() for token in chain]
        self._mandate = unverified_claims(self._chain[0])
        self._key = jwt.PyJWK(key)
        self._audience = audience
        self._keys = keys
        self._on_receipt = on_receipt
        self._clock = clock
        self._predecessors = deque(maxlen=32)

    def sign(self, unsigned):
        """Gives a signed copy of an `httpx2.Request` whose body has been read. It can be sent once."""
        now, body = int(self._clock()), with_nonce(unsigned.content)
        call = derive_call(body)
        ect = self._claims(call, body, now)

        headers = unsigned.headers.copy()
        headers["act-mandate"] = ",".join(self._chain)
        headers["execution-context"] = jwt.encode(
            ect, self._key.key, self._key.algorithm_name, {"typ": "exec+jwt", "kid": self._key.key_id}
        )
        if body:
            headers["content-length"] = str(len(body))
            headers["content-digest"] = ContentDigest.create(body)
        request = httpx2.Request(
            unsigned.method, unsigned.url, headers=headers, content=body, extensions=unsigned.extensions
        )
        self._add_signature(request, now)
        size = sum(len(name) + len(value) + len(": \r\n") for name, value in request.headers.raw)
        require(size <= MAX_HEADER_BYTES, "MCP_HEADERS_TOO_LARGE")
        if call.spends_budget:
            self._predecessors.clear()
        return SignedRequest(request, ect, call.spends_budget)

    def accept(self, reply, signed):
        """Raises `BindError` unless the reply's bytes hold the server's receipt for this request."""
        receipt = verify_reply(reply, self._keys, ect=signed.ect, now=self._clock())
        if signed.spends_budget:
            self._predecessors.append(signed.ect["jti"])
        if self._on_receipt:
            self._on_receipt(receipt)

    def _claims(self, call, body, now):
        return {
            "iss": self._mandate["sub"],
            "aud": self._audience,
            "iat": now,
            "exp": now + LIFETIME,
            "jti": str(uuid.uuid4()),
            **({"wid": self._mandate["wid"]} if "wid" in self._mandate else {}),
            "exec_act": call.action,
            "inp_hash": digest(body),
            "pred": [self._mandate["jti"], *(self._predecessors if call.spends_budget else ())],
            "ect_ext": {"actect.chain": digest(",".join(self._chain).encode())},
        }

    def _add_signature(self, request, now):
        # The library's own `sign` has no room for `wimse-aud`, so its parts are put together here.
        present = [name for name in request.headers if name in COVERED_IF_PRESENT or name.startswith("mcp-")]
        covered = InnerList([*ALWAYS_COVERED, *present])
        covered.params.update(
            {
                "created": now,
                "expires": now + LIFETIME,
                "nonce": secrets.token_urlsafe(16),
                "keyid": self._key.key_id,
                "tag": "actect-mcp",
                "wimse-aud": self._audience,
            }
        )
        resolver = HTTPSignatureComponentResolver(request)
        lines = [f"{component}: {resolver.resolve(component)}" for component in covered]
        base = "\n".join([*lines, f'"@signature-params": {covered}'])
        signature = ALGORITHMS[self._key.algorithm_name](private_key=self._key.key).sign(base.encode("ascii"))
        request.headers["signature-input"] = str(Dictionary({"call": covered}))
        request.headers["signature"] = str(Dictionary({"call": signature}))


def with_nonce(body):
    message = json.loads(body) if body else {}
    if "method" not in message and "result" not in message:
        return body
    part = "params" if "method" in message else "result"
    holder = message[part] = message.get(part) or {}
    holder["_meta"] = {**(holder.get("_meta") or {}), "actect/nonce": secrets.token_urlsafe(16)}
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()
