"""Lets an `httpx2` client call an API that `@actect/guard/http` guards (docs/plain-http.md)."""

import re
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import http_sf
import httpx2
import rfc8785
from anyio.from_thread import start_blocking_portal

from ._actions import Call
from ._claims import is_action
from ._errors import ActectError, require
from ._holding import Pending, send_and_hold
from ._json import JsonObject, compact, digest, digest_json, object_at, read_exact, read_loosely
from ._messages import decoded_headers, normal_url
from ._receipts import WRONG_RESULT, Receipt, verify_receipt
from ._signer import CallSigner, SignedCall

__all__ = ["AsyncHttpTransport", "HttpTransport", "ReadCall"]

# Gives a request's action and arguments exactly as the server's own function does, or None to send it unsigned.
ReadCall = Callable[[httpx2.Request], tuple[str, JsonObject] | None]

# A client copies a request's extensions to the request with which it follows a redirect.
REDIRECT_EXTENSION = "actect.redirect"
MAX_DETAIL_LENGTH = 500


class AsyncHttpTransport(httpx2.AsyncBaseTransport):
    """A transport for `httpx2.AsyncClient` that signs calls to `origin`, and checks their receipts.

    A refusal is a response like any other. A response with a missing or wrong receipt raises `ActectError`.
    Any other request is sent unsigned, and its response is not checked.
    `transport` sends the signed requests; give one for a proxy or for certificates of your own.
    """

    def __init__(
        self,
        origin: str,
        signer: CallSigner,
        read_call: ReadCall,
        *,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        require(
            httpx2.URL(origin).scheme in ("http", "https"),
            "MCP_OPTIONS",
            "the origin needs its scheme, as in https://example.com",
        )
        self._origin = origin_of(normal_url(httpx2.URL(origin)))
        self._signer = signer
        self._read_call = read_call
        self._transport = transport or httpx2.AsyncHTTPTransport()

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        request.url = normal_url(request.url)
        origin = origin_of(request.url)
        # The signature does not cover the host, so another server could pass a signed request on as its own.
        asked = self._read_call(request) if origin == self._origin else None
        redirected, was_call = request.extensions.get(REDIRECT_EXTENSION, (request, False))
        # No receipt covers `Location`, so whoever is on the way could choose the next call, or its answer.
        require(
            redirected is request or (asked is None and not was_call),
            "MCP_REDIRECTED",
            "a redirect cannot lead to or from a signed call; turn follow_redirects off to get it as a response",
        )
        if asked is None:
            response = await self._transport.handle_async_request(request)
        else:
            response = await self._call(request, call_of(*asked))
        if origin != self._origin and response.status_code == 403:
            # A guard tells an unsigned sender nothing, so the mistake is named here.
            response = await read_whole(response)
            require(
                object_at(read_loosely(response.content)).get("code") != "MCP_NOT_AUTHENTICATED",
                "MCP_WRONG_ENDPOINT",
                f"this transport signs requests to {self._origin}, but the client sends to {origin}",
            )
        if response.has_redirect_location:
            request.extensions[REDIRECT_EXTENSION] = (request, asked is not None)
        return response

    async def _call(self, request: httpx2.Request, call: Call) -> httpx2.Response:
        async def send(answered: Pending | None) -> tuple[httpx2.Response, Pending | None]:
            signed = sign_call(self._signer, request, call, answered)
            response = await read_whole(await self._transport.handle_async_request(signed.request))
            receipt = verify_response(response, self._signer.keys, signed.ect, self._signer.clock())
            self._signer.record(signed, receipt)
            return response, self._pending(
                request, signed, response
            ) if receipt.outcome == "pending" else None

        return await send_and_hold(send, self._transport, self._signer.hold)

    def _pending(
        self, request: httpx2.Request, signed: SignedCall, response: httpx2.Response
    ) -> Pending | None:
        approval_id = object_at(read_loosely(response.content)).get("approvalId")

        def ask(seconds: int | None) -> httpx2.Request:
            fresh, described = with_nonce(request, signed.call)
            verb, value = ("withdraw", True) if seconds is None else ("wait", seconds)
            field: Any = (approval_id, {verb: value})
            fresh.headers["actect-hold"] = http_sf.ser(field)
            asking = Call(f"actect.{verb}", {}, spends_budget=False)
            return self._signer.sign(
                fresh, request.content, asking, described=described, mandate=signed.mandate
            ).request

        if not isinstance(approval_id, str):
            return None
        return Pending(approval_id, signed.mandate, ask, lambda answer: answer.headers.get("actect-hold"))


class HttpTransport(httpx2.BaseTransport):
    """The same for `httpx2.Client`. It runs an `AsyncHttpTransport` in a thread, until the client is closed."""

    def __init__(
        self,
        origin: str,
        signer: CallSigner,
        read_call: ReadCall,
        *,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self._transport = AsyncHttpTransport(origin, signer, read_call, transport=transport)
        self._closing = ExitStack()
        self._portal = self._closing.enter_context(start_blocking_portal())

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        sent = self._portal.start_task_soon(self._send, request)
        try:
            return sent.result()
        finally:
            # After an interrupt, this withdraws a call that waits.
            sent.cancel()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        # A synchronous client cannot read a stream of the other thread's.
        return await read_whole(await self._transport.handle_async_request(request))

    def close(self) -> None:
        with self._closing:
            self._portal.call(self._transport.aclose)


def origin_of(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def call_of(action: str, arguments: JsonObject) -> Call:
    is_free = is_action(action) and not action.startswith(("mcp.session.", "actect."))
    require(
        is_free,
        "MCP_MESSAGE_MALFORMED",
        f"{action!r} is not a dotted name that a call may have as its action",
    )
    return Call(action, read_exact(compact(arguments), max_depth=64), spends_budget=True)


def sign_call(
    signer: CallSigner, request: httpx2.Request, call: Call, answered: Pending | None
) -> SignedCall:
    fresh, described = with_nonce(request, call)
    mandate, held = (answered.mandate, answered.approval_id) if answered else (None, None)
    return signer.sign(fresh, request.content, call, described=described, mandate=mandate, held=held)


def with_nonce(request: httpx2.Request, call: Call) -> tuple[httpx2.Request, bytes]:
    """Gives a copy of the request with a fresh nonce, and the input that its ECT is to cover."""
    fresh = httpx2.Request(
        request.method, request.url, headers=request.headers, extensions=request.extensions
    )
    fresh.headers["actect-nonce"] = secrets.token_urlsafe(16)
    path, _, query = request.url.raw_path.decode().partition("?")
    described: JsonObject = {
        "action": call.action,
        "arguments": call.arguments,
        "body": digest(request.content),
        "method": request.method,
        "nonce": fresh.headers["actect-nonce"],
        "target": f"{path}?{query}" if query else path,
    }
    return fresh, rfc8785.dumps(described)


async def read_whole(response: httpx2.Response) -> httpx2.Response:
    content = await response.aread()
    headers = decoded_headers(response) if content else response.headers.raw
    return httpx2.Response(response.status_code, headers=headers, content=content)


def verify_response(
    response: httpx2.Response, keys: list[JsonObject], ect: JsonObject, now: float
) -> Receipt:
    if "actect-receipt" not in response.headers:
        # Anyone on the way could have written this, so it never becomes the error's code.
        problem = object_at(read_loosely(response.content))
        code, detail = str(problem.get("code")), str(problem.get("detail"))[:MAX_DETAIL_LENGTH]
        is_problem = re.fullmatch(r"[A-Z][A-Z0-9_]{0,63}", code)
        says = f", and says {code}: {detail!r}" if is_problem else "; is the server guarded?"
        raise ActectError(
            "MCP_RECEIPT_MISSING", f"the response has the status {response.status_code} and no receipt{says}"
        )
    receipt = verify_receipt(response.headers["actect-receipt"], keys, ect, now)
    output = {
        "status": response.status_code,
        "type": normal_type(response.headers.get("content-type", "")) if response.content else "",
        "body": digest(response.content),
        "nonce": response.headers.get("actect-nonce"),
    }
    require(receipt.claims.get("out_hash") == digest_json(output), *WRONG_RESULT)
    return receipt


def normal_type(field: str) -> str:
    parts = (part.strip() for part in field.lower().replace('"', "").split(";"))
    return ";".join(part for part in parts if part != "charset=utf-8")
