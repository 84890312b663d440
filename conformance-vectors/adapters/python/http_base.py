"""The signature base of RFC 9421 §2, on `http-sf`."""

import re
from urllib.parse import parse_qsl, quote

import http_sf
from http_sf.compat import Dictionary

from verdicts import Refusal, refusing, require

URL = re.compile(r"([A-Za-z][\w+.-]*)://([^/?#]*)([^?#]*)(\?[^#]*)?")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}
DERIVED = {"@method", "@target-uri", "@authority", "@scheme", "@request-target", "@path", "@query"}
DICTIONARIES = (
    "signature",
    "signature-input",
    "accept-signature",
    "content-digest",
    "repr-digest",
    "priority",
)


def lines_of(message, name, part="headers"):
    values = [value for line_name, value in message.get(part, []) if line_name.lower() == name]
    return [re.sub(r"[ \t]*\r\n[ \t]+", " ", value).strip(" \t") for value in values]


def field(message, name, part="headers"):
    lines = lines_of(message, name, part)
    return ", ".join(lines) if lines else None


def signature_base(given, message, signature_input):
    identities = {(str(item.value), frozenset(item.params.items())) for item in signature_input}
    require(len(identities) == len(signature_input), "SIG_COMPONENT_REPEATED")
    lines = []
    for item in signature_input:
        check_identifier(item.value, item.params)
        value = value_of(given, message, item.value, item.params)
        require(re.fullmatch(r"[\t -~]*", value), "SIG_COMPONENT_VALUE")
        lines.append(f"{item}: {value}\n")
    return f'{"".join(lines)}"@signature-params": {signature_input}'


def check_identifier(name, parameters):
    require(type(name) is str, "SIG_COMPONENT_NAME")
    if name == "@query-param":
        allowed = {"req", "name"}
        require("name" in parameters, "SIG_COMPONENT_PARAMETER")
    elif name in DERIVED or name == "@status":
        allowed = {"req"}
    else:
        require(re.fullmatch(r"[a-z0-9!#$%&'*+.^_`|~-]+", name), "SIG_COMPONENT_NAME")
        allowed = {"req", "tr", "bs"} if "bs" in parameters else {"req", "tr", "sf", "key"}
    for key, value in parameters.items():
        has_type = type(value) is str if key in ("name", "key") else value is True
        require(key in allowed and has_type, "SIG_COMPONENT_PARAMETER")


def value_of(given, message, name, parameters):
    if "req" in parameters:
        require("status" in message and "request" in given, "SIG_COMPONENT_CONTEXT")
        message = given["request"]
    if not name.startswith("@"):
        return field_value(message, name, parameters, given.get("structuredFields", {}))
    require((name == "@status") == ("status" in message), "SIG_COMPONENT_CONTEXT")
    if name == "@status":
        return str(message["status"])
    values = derived_values(message)
    return query_parameter(values["@query"], parameters["name"]) if name == "@query-param" else values[name]


def derived_values(request):
    scheme, authority, path, query = URL.match(request["url"]).groups("")
    target = request.get("target", (path or "/") + query)
    if target.startswith("/"):
        path, query = re.fullmatch(r"([^?]*)(.*)", target).groups()
    elif absolute := URL.fullmatch(target):
        path, query = absolute.groups("")[2:]
    elif target == "*" or request["method"] == "CONNECT":
        path = query = ""
    else:
        raise Refusal("SIG_URL")
    return {
        "@method": request["method"],
        "@target-uri": f"{scheme}://{authority}{path}{query}",
        "@authority": authority.lower().removesuffix(DEFAULT_PORTS.get(scheme.lower(), "")),
        "@scheme": scheme.lower(),
        "@request-target": target,
        "@path": path or "/",
        "@query": query or "?",
    }


def query_parameter(query, name):
    def encode(text):
        return quote(text, safe="*").replace("~", "%7E")

    values = [value for key, value in parse_qsl(query[1:], keep_blank_values=True) if encode(key) == name]
    require(values, "SIG_COMPONENT_ABSENT")
    require(len(values) == 1, "SIG_COMPONENT_AMBIGUOUS")
    return encode(values[0])


def field_value(message, name, parameters, declared):
    lines = lines_of(message, name, "trailers" if "tr" in parameters else "headers")
    require(lines, "SIG_COMPONENT_ABSENT")
    if "bs" in parameters:
        return http_sf.ser([(line.encode("latin-1"), {}) for line in lines])
    value, kind = ", ".join(lines), (dict.fromkeys(DICTIONARIES, "dictionary") | declared).get(name)
    if "key" in parameters:
        require(kind in (None, "dictionary"), "SIG_FIELD_TYPE")
        members = Dictionary()
        with refusing("SIG_FIELD_MALFORMED", ValueError):
            members.parse(value.encode())
        require(parameters["key"] in members, "SIG_COMPONENT_ABSENT")
        return str(members[parameters["key"]])
    if "sf" in parameters:
        require(kind, "SIG_FIELD_TYPE")
        return reserialize(value, kind)
    return value


def reserialize(value, kind):
    with refusing("SIG_FIELD_MALFORMED", ValueError):
        return http_sf.ser(http_sf.parse(value.encode(), tltype=kind))
