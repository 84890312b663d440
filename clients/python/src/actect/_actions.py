"""The action that an MCP message needs. What a guard would refuse to read is refused before it is signed."""

import re
import secrets
from typing import NamedTuple

from ._errors import ActectError, require
from ._json import JsonObject, compact, fold, object_at, read_exact, utf16_length, without

MAX_MESSAGE_BYTES = 16 * 2**20
MALFORMED = ("MCP_MESSAGE_MALFORMED", "the message is not one that a guard reads")
AMBIGUOUS = ("MCP_MESSAGE_AMBIGUOUS", "the message can be read in two ways")
TOP_LEVEL = {"jsonrpc", "id", "method", "params", "result", "error"}

REQUESTS = {
    "initialize": "initialize",
    "server/discover": "initialize",
    "ping": "other",
    "tools/list": "list_tools",
    "resources/list": "list_resources",
    "resources/templates/list": "list_resource_templates",
    "resources/read": "read_resource",
    "resources/subscribe": "subscribe_resource",
    "resources/unsubscribe": "unsubscribe_resource",
    "prompts/list": "list_prompts",
    "prompts/get": "get_prompt",
    "completion/complete": "complete",
    "logging/setLevel": "set_log_level",
    "tasks/list": "list_tasks",
    "tasks/get": "get_task",
    "tasks/result": "get_task_result",
    "tasks/update": "update_task",
    "tasks/cancel": "cancel_task",
}
NOTIFICATIONS = {
    "notifications/initialized": "other",
    "notifications/cancelled": "other",
    "notifications/progress": "other",
    "notifications/tasks/status": "other",
    "notifications/roots/list_changed": "roots",
}
SPENDING = {"read_resource", "subscribe_resource", "listen_resources", "get_prompt", "complete", "sampling"}
NOT_ARGUMENTS = {"_meta", "requestState", "inputResponses"}
GUARD_READS = NOT_ARGUMENTS | {
    *("name", "arguments", "uri", "task", "taskId", "requestId", "notifications", "capabilities")
}
GUARD_READS_META = {"io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/related-task"}


class Call(NamedTuple):
    action: str
    arguments: JsonObject
    spends_budget: bool


def derive_call(body: bytes, max_bytes: int = MAX_MESSAGE_BYTES) -> Call:
    if not body:
        return session_call("other", {})
    require(len(body) <= max_bytes, "MCP_MESSAGE_TOO_LARGE", f"the message has more than {max_bytes} bytes")
    message = read_exact(body, max_depth=64)
    require(not isinstance(message, list), "MCP_MESSAGE_BATCH", "send one message at a time")
    require(object_at(message).get("jsonrpc") == "2.0" and message.keys() <= TOP_LEVEL, *MALFORMED)
    if "method" not in message:
        result = object_at(message, "result")
        return session_call(answer_kind(result), without(result, "_meta"))

    method, params = message["method"], object_at(message, "params")
    require(isinstance(method, str) and is_id(message.get("id", "")), *MALFORMED)
    require(
        all(isinstance(part, dict | None) for part in (message.get("params"), params.get("_meta"))),
        *MALFORMED,
    )
    check_spelling(set(params), GUARD_READS)
    for name in object_at(params, "_meta"):
        check_spelling({name}, GUARD_READS_META)
    if "id" not in message:
        kind = NOTIFICATIONS.get(method)
    elif method == "tools/call":
        require(isinstance(params.get("arguments"), dict | None), *MALFORMED)
        return Call(tool_action(params.get("name")), object_at(params, "arguments"), spends_budget=True)
    elif method == "subscriptions/listen":
        kind = (
            "listen_resources" if object_at(params, "notifications").get("resourceSubscriptions") else "other"
        )
    else:
        kind = REQUESTS.get(method)
    if kind is None:
        raise ActectError("MCP_METHOD_UNKNOWN", f"a guard does not pass on the method {method!r}")
    return session_call(kind, without(params, *NOT_ARGUMENTS))


def with_nonce(message: JsonObject) -> bytes:
    """The nonce keeps a reader of the ledger from guessing the message from its hash."""
    part = "params" if "method" in message else "result"
    if "method" in message or "result" in message:
        meta = object_at(message, part, "_meta") | {"actect/nonce": secrets.token_urlsafe(16)}
        message = message | {part: object_at(message, part) | {"_meta": meta}}
    return compact(message) if message else b""


def session_call(kind: str, arguments: JsonObject) -> Call:
    return Call(f"mcp.session.{kind}", arguments, kind in SPENDING)


def is_plumbing(action: str) -> bool:
    """Whether the action only keeps a session going or lists, and so reaches no data by itself."""
    kind = action.removeprefix("mcp.session.")
    return kind != action and kind not in SPENDING and kind not in ("roots", "unsubscribe_resource")


def is_id(value: object) -> bool:
    if isinstance(value, str):
        return utf16_length(value) <= 1024
    return isinstance(value, float) and value.is_integer()


def tool_action(name: object) -> str:
    if not isinstance(name, str) or not 1 <= utf16_length(name) <= 256:
        raise ActectError("MCP_MESSAGE_MALFORMED", "a tool's name must have 1 to 256 characters")
    if re.fullmatch(r"(?!session\.)[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*", name, re.ASCII):
        return f"mcp.{name}"
    escaped = re.sub(rb"[^A-Za-z0-9]", lambda byte: b"_%02x" % ord(byte[0]), name.encode())
    return f"mcp-escaped.x{escaped.decode()}"


def answer_kind(result: JsonObject) -> str:
    names = set(map(fold, result))
    is_sampling = names & {"model", "role"} or ("content" in names and "action" not in names)
    require(not (is_sampling and "roots" in names), *AMBIGUOUS)
    return "sampling" if is_sampling else "roots" if "roots" in names else "other"


def check_spelling(names: set[str], known: set[str]) -> None:
    require(len(set(map(fold, names | known))) == len(names | known), *AMBIGUOUS)
