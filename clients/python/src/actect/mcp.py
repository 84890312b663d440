"""Lets a client of the official `mcp` package call a guarded server.

It sits between that package and the network, where bodies are still bytes.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from ._actions import MAX_MESSAGE_BYTES, Call, derive_call, with_nonce
from ._errors import ActectError, require
from ._holding import Pending, send_and_hold
from ._json import JsonObject, compact, object_at, read_loosely, same
from ._messages import decoded_headers
from ._receipts import parts_of, verify_reply
from ._signer import CallSigner, SignedCall

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

__all__ = ["guarded_transport", "refusal_of"]

# A guard's largest message, and room for its receipt. The SDK's own default is 1 MiB.
MAX_EVENT_BYTES = MAX_MESSAGE_BYTES + 2**16


@asynccontextmanager
async def guarded_transport(
    url: str,
    signer: CallSigner,
    *,
    headers: Mapping[str, str] | None = None,
    transport: httpx2.AsyncBaseTransport | None = None,
) -> AsyncIterator["TransportStreams"]:
    """A transport for `mcp.Client`. A reply with a missing or wrong receipt becomes an `MCPError`.

    `transport` sends the signed requests; give one for a proxy or for certificates of your own.
    """
    signing, timeout = McpTransport(signer, transport), httpx2.Timeout(30, read=300)
    async with (
        httpx2.AsyncClient(transport=signing, headers=headers, timeout=timeout) as http,
        streamable_http_client(
            url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=MAX_EVENT_BYTES
        ) as streams,
    ):
        yield streams


def refusal_of(reply: object) -> JsonObject | None:
    """The `code` and details of a refusal in a tool's result or an `MCPError`, or None if it holds none."""
    carrier = getattr(reply, "data" if isinstance(reply, Exception) else "meta", None)
    return object_at(carrier, "actect/refusal") or None


class McpTransport(httpx2.AsyncBaseTransport):
    def __init__(self, signer: CallSigner, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        self._signer = signer
        self._transport = transport or httpx2.AsyncHTTPTransport()
        # By the id of each open request, the scope in which it may be held.
        self._holds: dict[object, anyio.CancelScope] = {}
        # By the id of its stream's last event, each call whose reply is still to come.
        self._resumable: dict[str, Exchange] = {}

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message = object_at(read_loosely(await request.aread()))
        request_id = message.get("id") if "method" in message else None
        try:
            call = derive_call(request.content)
            if message.get("method") == "notifications/cancelled":
                self._cancel_hold(call.arguments.get("requestId"))
            return await self._send_and_hold(request, message, call, request_id)
        except ActectError as error:
            return httpx2.Response(400, json=failure(request_id, "The call failed", error))

    def _cancel_hold(self, request_id: object) -> None:
        # From revision 2026-07-28 on, the SDK cancels the request's task instead.
        if isinstance(request_id, str | float) and request_id in self._holds:
            self._holds[request_id].cancel()

    async def _send_and_hold(
        self, request: httpx2.Request, message: JsonObject, call: Call, request_id: object
    ) -> httpx2.Response:
        scopes: list[anyio.CancelScope] = []

        def new_scope() -> anyio.CancelScope:
            scopes.append(anyio.CancelScope())
            self._holds[request_id] = scopes[-1]
            return scopes[-1]

        async def send(answered: Pending | None) -> tuple[httpx2.Response, Pending | None]:
            mandate, held = (answered.mandate, answered.approval_id) if answered else (None, None)
            signed = self._signer.sign(request, with_nonce(message), call, mandate=mandate, held=held)
            exchange = Exchange(self._signer, signed, request_id)
            return await self._send(exchange), exchange.pending

        try:
            response = await send_and_hold(send, self._transport, self._signer.hold, new_scope)
            # Nobody awaits a withdrawn call's reply, and the SDK fails on one that comes while it closes.
            return httpx2.Response(202) if scopes[-1].cancelled_caught else response
        finally:
            self._holds.pop(request_id, None)

    async def _send(self, exchange: "Exchange") -> httpx2.Response:
        request = exchange.signed.request
        response = await self._transport.handle_async_request(request)
        response.request = request
        if response.is_redirect:
            await response.aclose()
            raise redirected(response)

        headers = httpx2.Headers(decoded_headers(response))
        if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            answered = self._resumable.pop(request.headers.get("last-event-id", ""), exchange)
            # In a charset of the sender's choice, the SDK would read other events than were checked.
            response.encoding = "utf-8"
            headers["content-type"] = "text/event-stream"
            stream = CheckedEvents(response, answered, self._resumable)
            return httpx2.Response(response.status_code, headers=headers, stream=stream)
        body = await response.aread()
        if exchange.request_id is not None:
            body = exchange.checked(body, response)
        elif not response.is_error:
            # No reply is due, and the SDK takes more spellings of the type for a stream than we do.
            body = b""
        return httpx2.Response(response.status_code, headers=headers, content=body)


class Exchange:
    """One signed request, and what its reply proves."""

    def __init__(self, signer: CallSigner, signed: SignedCall, request_id: object) -> None:
        self._signer = signer
        self.signed = signed
        self.request_id = request_id
        self.pending: Pending | None = None

    def checked(self, reply: bytes, response: httpx2.Response) -> bytes:
        """Gives the reply if its receipt holds, and otherwise an error in its place."""
        try:
            receipt = verify_reply(reply, self._signer.keys, self.signed.ect, self._signer.clock())
            # No receipt covers the id, and the SDK would hand the reply to whichever call has it.
            is_own = same(object_at(read_loosely(reply)).get("id"), self.request_id)
            require(is_own, "MCP_RECEIPT_WRONG_CALL", "the reply has the id of another call")
        except ActectError as error:
            if error.code == "MCP_RECEIPT_MISSING" and may_lack_receipt(reply, response):
                return reply
            return compact(
                failure(self.request_id, "The reply cannot be trusted, and the call may have run", error)
            )
        self._signer.record(self.signed, receipt)
        # A tool that has run can put any refusal in its result, so only the receipt says that a call waits.
        if receipt.outcome == "pending":
            approval_id = str(object_at(parts_of(read_loosely(reply))[1], "actect/refusal").get("approvalId"))
            self.pending = Pending(
                approval_id, self.signed.mandate, partial(self._ask, approval_id), state_in
            )
        return reply

    def _ask(self, approval_id: str, seconds: int | None) -> httpx2.Request:
        verb, more = ("withdraw", {}) if seconds is None else ("wait", {"seconds": seconds})
        sent, call, method = self.signed.request, self.signed.call, f"actect/{verb}"
        params = {"approvalId": approval_id, "action": call.action, "arguments": call.arguments, **more}
        body = compact({"jsonrpc": "2.0", "id": 0, "method": method, "params": params})
        headers = [(name, value) for name, value in sent.headers.multi_items() if not name.startswith("mcp-")]
        request = httpx2.Request("POST", sent.url, headers=[*headers, ("mcp-method", method)])
        asking = Call(f"actect.{verb}", {}, spends_budget=False)
        return self._signer.sign(request, body, asking, mandate=self.signed.mandate).request


class CheckedEvents(httpx2.AsyncByteStream):
    """Holds every reply in a stream against the call that opened it, whatever `id` the reply names."""

    def __init__(self, response: httpx2.Response, exchange: Exchange, resumable: dict[str, Exchange]) -> None:
        self._response = response
        self._exchange = exchange
        self._resumable = resumable
        self._last_id = response.request.headers.get("last-event-id", "")

    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._resume_after(self._last_id)
        async for event in httpx2.EventSource(self._response, MAX_EVENT_BYTES):
            data = event.data.encode()
            message = object_at(read_loosely(data))
            is_from_server = "method" in message and not message.keys() & {"result", "error"}
            if data and not is_from_server:
                data = self._exchange.checked(data, self._response)
                self._resume_after("")
            elif event.id:
                self._resume_after(event.id)
            fields = [("event", event.event), ("id", event.id), ("retry", event.retry)]
            lines = [f"{name}: {value}\n".encode() for name, value in fields if value]
            yield b"".join([*lines, *(b"data: %s\n" % line for line in data.split(b"\n")), b"\n"])

    def _resume_after(self, event_id: str) -> None:
        self._resumable.pop(self._last_id, None)
        self._last_id = event_id
        if event_id and self._exchange.request_id is not None:
            self._resumable[event_id] = self._exchange

    async def aclose(self) -> None:
        await self._response.aclose()


def state_in(answer: httpx2.Response) -> object:
    return object_at(read_loosely(answer.content), "result").get("state")


def redirected(response: httpx2.Response) -> ActectError:
    """Leaves out the credentials, query and fragment of the target, any of which may hold a secret."""
    target = "the URL to which it leads"
    with suppress(KeyError, ValueError, httpx2.InvalidURL):
        url = response.request.url.join(response.headers["location"])
        if url.scheme in ("http", "https"):
            target = str(url.copy_with(userinfo=b"", query=None, fragment=None))
    return ActectError(
        "MCP_REDIRECTED", f"a signed request follows no redirect; if you trust it, use {target}"
    )


def may_lack_receipt(reply: bytes, response: httpx2.Response) -> bool:
    message = object_at(read_loosely(reply))
    code = object_at(message, "error", "data", "actect/refusal").get("code")
    return "result" not in message and (response.is_error or code == "MCP_LEDGER_UNAVAILABLE")


def failure(request_id: object, text: str, error: ActectError) -> dict[str, Any]:
    details = {"actect/refusal": {"code": error.code}}
    return {
        "jsonrpc": "2.0",
        "id": request_id,
        "error": {"code": -32603, "message": f"{text}: {error}", "data": details},
    }
