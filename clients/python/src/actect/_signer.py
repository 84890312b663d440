"""Signs requests under the `standard` profile (docs/wire-format.md, "Making a request")."""

import secrets
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from threading import Lock
from typing import Any

import http_sf
import httpx2

from ._actions import Call
from ._errors import require
from ._json import JsonObject, digest
from ._mandates import Mandate
from ._messages import normal_url
from ._receipts import Receipt
from ._tokens import SigningKey

LIFETIME = 60
MAX_TOKEN_BYTES = 8192
MAX_PREDECESSORS = 32
MAX_HEADER_BYTES = 16384
COVERED_FIELDS = {
    *("act-mandate", "execution-context", "content-type", "content-digest"),
    *("authorization", "txn-token", "workload-identity-token"),
}


@dataclass(frozen=True)
class SignedCall:
    request: httpx2.Request
    call: Call
    ect: JsonObject
    mandate: Mandate


class CallSigner:
    """One run of one agent against one server. `Home.signer` makes one from a home's files.

    `mandate` may be a function, which is asked before each request so that a renewal is taken up. `key` is
    that of the mandate's subject. `keys` are public JWKs as in a trust file, the server's among them.
    `audience` is the server's name, and is needed only if the mandate names several. A call that needs
    approval waits for it for `hold` seconds. `on_receipt` is given each receipt that passes, to keep.
    """

    def __init__(
        self,
        mandate: Mandate | Callable[[], Mandate],
        key: SigningKey,
        keys: Iterable[JsonObject],
        *,
        audience: str | None = None,
        hold: float = 0,
        on_receipt: Callable[[Receipt], object] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._mandate: Callable[[], Mandate] = (lambda: mandate) if isinstance(mandate, Mandate) else mandate
        self._key = key
        self._on_receipt = on_receipt
        self._latest: list[JsonObject] = []
        self._lock = Lock()
        self.keys = list(keys)
        self.hold = hold
        self.clock = clock

        # A guard tells a caller whom it cannot authenticate nothing more, so these slips are named here.
        first = self._mandate()
        self.audience = first.choose_audience(audience)
        first.check_holder(key)
        require(
            any(jwk.get("owner") == self.audience for jwk in self.keys),
            "KEY_UNKNOWN",
            f'no trusted key belongs to "{self.audience}", so its receipts cannot be checked;'
            ' add it with "actect trust add"',
        )

    def sign(
        self,
        unsigned: httpx2.Request,
        body: bytes,
        call: Call,
        *,
        described: bytes | None = None,
        mandate: Mandate | None = None,
        held: str | None = None,
    ) -> SignedCall:
        """For transports: gives a signed copy of the request with this body. It can be sent once.

        A call in plain HTTP has `described`, the input that its ECT covers in place of the body.
        """
        now, mandate = int(self.clock()), mandate or self._mandate()
        chain = ",".join(mandate.tokens)
        ect = {
            "iss": mandate.subject,
            "aud": self.audience,
            "iat": now,
            "exp": now + LIFETIME,
            "jti": str(uuid.uuid4()),
            **({"wid": mandate.claims["wid"]} if "wid" in mandate.claims else {}),
            "exec_act": call.action,
            "inp_hash": digest(body if described is None else described),
            "pred": [
                mandate.claims["jti"],
                *(self._predecessors_under(mandate) if call.spends_budget else ()),
            ],
            "ect_ext": {"actect.chain": digest(chain.encode()), **({"actect.held": held} if held else {})},
        }
        headers = unsigned.headers.copy()
        headers["act-mandate"] = chain
        headers["execution-context"] = self._key.sign_token(ect, "exec+jwt")
        headers.pop("transfer-encoding", None)
        if body:
            headers["content-length"] = str(len(body))
            headers["content-digest"] = http_sf.ser({"sha-256": (sha256(body).digest(), {})})
        request = httpx2.Request(
            unsigned.method,
            normal_url(unsigned.url),
            headers=headers,
            content=body,
            extensions=unsigned.extensions,
        )
        tag, prefix = ("actect-mcp", "mcp-") if described is None else ("actect-http", "actect-")
        self._add_signature(request, now, tag, prefix)
        size = sum(len(name) + len(value) + len(": \r\n") for name, value in request.headers.raw)
        require(
            size <= MAX_HEADER_BYTES and max(map(len, mandate.tokens)) <= MAX_TOKEN_BYTES,
            "MCP_HEADERS_TOO_LARGE",
            "the mandate does not fit in a request's header fields; grant less, or shorten its chain",
        )
        return SignedCall(request, call, ect, mandate)

    def record(self, signed: SignedCall, receipt: Receipt) -> None:
        """For transports: notes a verified receipt. Later calls name this one, not its predecessors."""
        if signed.call.spends_budget:
            with self._lock:
                others = [ect for ect in self._latest if ect["jti"] not in signed.ect["pred"]]
                self._latest = [*others, signed.ect][-MAX_PREDECESSORS:]
        if self._on_receipt:
            self._on_receipt(receipt)

    def _predecessors_under(self, mandate: Mandate) -> list[str]:
        """A mandate that replaces another may begin a new workflow, which cannot name the old one's calls."""
        return [ect["jti"] for ect in self._latest if ect.get("wid") == mandate.claims.get("wid")]

    def _add_signature(self, request: httpx2.Request, now: int, tag: str, prefix: str) -> None:
        """RFC 9421 §2.5 and §3.1."""
        path, _, query = request.url.raw_path.decode().partition("?")
        values = {"@method": request.method, "@path": path, "@query": f"?{query}"} | {
            name: value.strip()
            for name, value in request.headers.items()
            if name in COVERED_FIELDS or name.startswith(prefix)
        }
        parameters = {
            "created": now,
            "expires": now + LIFETIME,
            "nonce": secrets.token_urlsafe(16),
            "keyid": self._key.kid,
            "tag": tag,
            "wimse-aud": self.audience,
        }
        covered: Any = ([(name, {}) for name in values], parameters)
        values["@signature-params"] = http_sf.ser([covered])
        base = "\n".join(f'"{name}": {value}' for name, value in values.items())
        request.headers["signature-input"] = http_sf.ser({"call": covered})
        request.headers["signature"] = http_sf.ser({"call": (self._key.sign(base.encode()), {})})
