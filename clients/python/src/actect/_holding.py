"""Waits for the answer to a call that needs approval (docs/wire-format.md, "Holding a call")."""

import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import anyio
import httpx2

from ._mandates import Mandate

MAX_SENDS = 16
LONGEST_WAIT = 20
# The seconds that a guard has to answer, beyond those for which it was asked to wait.
GRACE = 5


@dataclass(frozen=True)
class Pending:
    """A call that waits, and how its binding asks the guard about it."""

    approval_id: str
    mandate: Mandate
    # Signs a request to wait for so many seconds or, for None, to withdraw the call.
    ask: Callable[[int | None], httpx2.Request]
    state_in: Callable[[httpx2.Response], object]


# Signs and sends the call. It is given the pending call whose answer is to be applied, if there is one.
Send = Callable[[Pending | None], Awaitable[tuple[httpx2.Response, Pending | None]]]


async def send_and_hold(
    send: Send,
    transport: httpx2.AsyncBaseTransport,
    seconds: float,
    new_scope: Callable[[], anyio.CancelScope] = anyio.CancelScope,
) -> httpx2.Response:
    """Cancelling the task withdraws a call that waits, and so does cancelling the latest `new_scope`."""
    deadline, answered = anyio.current_time() + seconds, None
    for _ in range(MAX_SENDS - 1):
        scope, state = new_scope(), None
        response, pending = await send(answered)
        if pending is not None:
            with scope:
                state = await wait_for_answer(transport, pending, deadline)
        if state not in ("answered", "changed") or scope.cancel_called:
            return response
        answered = pending if state == "answered" else None
    response, _pending = await send(answered)
    return response


async def wait_for_answer(transport: httpx2.AsyncBaseTransport, pending: Pending, deadline: float) -> object:
    try:
        while (left := deadline - anyio.current_time()) > 0:
            seconds = math.ceil(min(left, LONGEST_WAIT))
            response = await exchange(transport, pending.ask(seconds), seconds + GRACE)
            if response is None or response.is_server_error:
                await anyio.sleep(1)
            elif (state := pending.state_in(response)) != "waiting":
                return state
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True):
            await exchange(transport, pending.ask(None), GRACE)
        raise
    return None


async def exchange(
    transport: httpx2.AsyncBaseTransport, request: httpx2.Request, seconds: float
) -> httpx2.Response | None:
    """Gives None if the connection is lost or silent."""
    request.extensions.pop("timeout", None)
    with anyio.move_on_after(seconds), suppress(httpx2.RequestError):
        response = await transport.handle_async_request(request)
        await response.aread()
        return response
    return None
