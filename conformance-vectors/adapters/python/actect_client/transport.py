"""Sits between the `mcp` package and the network, where bodies are still bytes."""

import json
from contextlib import asynccontextmanager, suppress

import httpx2
from mcp.client.streamable_http import streamable_http_client

from .encoding import BindError, object_at
from .receipts import read_loosely


@asynccontextmanager
async def guarded_transport(url, signer):
    """A transport for `mcp.Client`. A reply with a missing or wrong receipt becomes an `MCPError`."""
    timeout = httpx2.Timeout(30, read=300)
    async with (
        httpx2.AsyncClient(transport=SigningTransport(signer), timeout=timeout) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


class SigningTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, signer):
        super().__init__()
        self._signer = signer

    async def handle_async_request(self, request):
        sent = read_loosely(await request.aread()) or {}
        request_id = sent.get("id") if "method" in sent else None
        try:
            signed = self._signer.sign(request)
        except BindError as error:
            return httpx2.Response(400, json=failure(request_id, "The call was not sent", error))
        response = await super().handle_async_request(signed.request)
        response.request = signed.request
        if response.is_redirect:
            await response.aclose()
            text = f"A signed request follows no redirect; if you trust it, use {target_of(response)}"
            return httpx2.Response(400, json=failure(request_id, text, BindError("MCP_REDIRECTED")))

        def checked(data):
            try:
                self._signer.accept(data, signed)
            except BindError as error:
                if error.code != "MCP_RECEIPT_MISSING" or not may_lack_receipt(data, response):
                    text = "The reply cannot be trusted, and the call may have run"
                    return json.dumps(failure(request_id, text, error)).encode()
            return data

        # What is passed on is decoded.
        dropped = ("content-length", "content-encoding")
        headers = [(name, value) for name, value in response.headers.multi_items() if name not in dropped]
        if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            stream = CheckedEvents(response, checked)
            return httpx2.Response(response.status_code, headers=headers, stream=stream)
        body = await response.aread()
        content = body if request_id is None else checked(body)
        return httpx2.Response(response.status_code, headers=headers, content=content)


class CheckedEvents(httpx2.AsyncByteStream):
    """Holds every reply in a stream against the request that opened it, whatever `id` the reply names."""

    def __init__(self, response, checked):
        self._response = response
        self._checked = checked

    async def __aiter__(self):
        async for event in httpx2.EventSource(self._response):
            data = event.data.encode()
            message = object_at(read_loosely(data))
            is_from_server = "method" in message and not message.keys() & {"result", "error"}
            if data and not is_from_server:
                data = self._checked(data)
            fields = [("event", event.event), ("id", event.id), ("retry", event.retry)]
            lines = [f"{name}: {value}\n".encode() for name, value in fields if value]
            yield b"".join([*lines, *(b"data: %s\n" % line for line in data.split(b"\n")), b"\n"])

    async def aclose(self):
        await self._response.aclose()


def target_of(redirect):
    """Leaves out the credentials, query and fragment, any of which may hold a secret."""
    with suppress(KeyError, ValueError, httpx2.InvalidURL):
        url = redirect.request.url.join(redirect.headers["location"])
        if url.scheme in ("http", "https"):
            return str(url.copy_with(userinfo=b"", query=None, fragment=None))
    return "the URL to which it leads"


def may_lack_receipt(data, response):
    message = object_at(read_loosely(data))
    code = object_at(message, "error", "data", "actect/refusal").get("code")
    return "result" not in message and (response.is_error or code == "MCP_LEDGER_UNAVAILABLE")


def failure(request_id, text, error):
    details = {"actect/refusal": {"code": error.code}}
    return {
        "jsonrpc": "2.0",
        "id": request_id,
        "error": {"code": -32603, "message": f"{text} ({error.code})", "data": details},
    }
