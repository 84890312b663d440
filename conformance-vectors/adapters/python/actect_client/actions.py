"""The action that a message needs. What a guard would refuse to read is refused before it is signed."""

import re
from typing import NamedTuple

from .encoding import object_at, read_exact, require

MAX_MESSAGE_BYTES = 16 * 2**20
MALFORMED = "MCP_MESSAGE_MALFORMED"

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
    arguments: dict
    spends_budget: bool


def derive_call(body, max_bytes=MAX_MESSAGE_BYTES):
    if not body:
        return session_call("other", {})
    require(len(body) <= max_bytes, "MCP_MESSAGE_TOO_LARGE")
    message = read_exact(body, max_depth=64)
    require(not isinstance(message, list), "MCP_MESSAGE_BATCH")
    require(isinstance(message, dict) and message.get("jsonrpc") == "2.0", MALFORMED)
    if "method" not in message:
        result = object_at(message, "result")
        return session_call(answer_kind(result), without(result, {"_meta"}))

    method, params = message["method"], object_at(message, "params")
    require(
        all(isinstance(given, dict | None) for given in (message.get("params"), params.get("_meta"))),
        MALFORMED,
    )
    check_spelling(params, GUARD_READS)
    for name in object_at(params, "_meta"):
        check_spelling({name: None}, GUARD_READS_META)
    if "id" not in message:
        kind = NOTIFICATIONS.get(method)
    elif method == "tools/call":
        require(isinstance(params.get("arguments"), dict | None), MALFORMED)
        return Call(tool_action(params.get("name")), object_at(params, "arguments"), spends_budget=True)
    elif method == "subscriptions/listen":
        kind = listen_kind(object_at(params, "notifications"))
    else:
        kind = REQUESTS.get(method)
    require(kind, "MCP_METHOD_UNKNOWN")
    return session_call(kind, without(params, NOT_ARGUMENTS))


def session_call(kind, arguments):
    return Call(f"mcp.session.{kind}", arguments, kind in SPENDING)


def tool_action(name):
    require(isinstance(name, str) and 1 <= len(name.encode("utf-16-le")) // 2 <= 256, MALFORMED)
    if re.fullmatch(r"(?!session\.)[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*", name, re.ASCII):
        return f"mcp.{name}"
    escaped = re.sub(rb"[^A-Za-z0-9]", lambda byte: b"_%02x" % ord(byte[0]), name.encode())
    return f"mcp-escaped.x{escaped.decode()}"


def listen_kind(topics):
    return "listen_resources" if topics.get("resourceSubscriptions") else "other"


def answer_kind(result):
    names = set(map(fold, result))
    is_sampling = names & {"model", "role"} or ("content" in names and "action" not in names)
    require(not (is_sampling and "roots" in names), "MCP_MESSAGE_AMBIGUOUS")
    return "sampling" if is_sampling else "roots" if "roots" in names else "other"


def check_spelling(members, known):
    names = members.keys() | known
    require(len(set(map(fold, names))) == len(names), "MCP_MESSAGE_AMBIGUOUS")


def fold(name):
    return re.sub("[_-]", "", name).casefold()


def without(members, names):
    return {name: value for name, value in members.items() if name not in names}
