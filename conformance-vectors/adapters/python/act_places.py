"""The `subpath` and `url` rules. Each reader gives None for text that its rule refuses."""

import re
import unicodedata
from typing import NamedTuple

from ada_url import URL

CONTROL = r"\x00-\x1f\x7f-\x9f"
SPACE = r"\s\ufeff"


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def begins_with(segments, prefix):
    return segments[: len(prefix)] == prefix


def read_path(text):
    """Gives the drive, which may be empty, and then the segments."""
    drive = re.match(r"([A-Za-z]:)/|/(?!/)", text)
    unclear = re.search(rf"""[\\{CONTROL}]|[{SPACE}"'](/\.?)*\Z|%(2e|2f|5c|00)""", text, re.IGNORECASE)
    if not drive or unclear or units(text) > 4096:
        return None
    segments = [segment for segment in text.split("/")[1:] if segment not in ("", ".")]
    folded = re.split(r"[/\\]", unicodedata.normalize("NFKC", text))
    if any(re.fullmatch(rf"[{SPACE}]*\.\.[{SPACE}.]*", segment) for segment in folded):
        return None
    if drive[1] and any(re.search(r":|[. ]\Z", segment) for segment in segments):
        return None
    return [(drive[1] or "").upper(), *segments]


def is_inside(value, folder):
    segments = read_path(value)
    return segments is not None and begins_with(segments, read_path(folder))


class Place(NamedTuple):
    scheme: str
    host: str
    port: str
    segments: list
    is_path_plain: bool
    subdomains: bool = False


def read_url(text):
    written = re.match(r"[^:/]+://(\[[^\]/]*\]|[^:/?#@]+)(:\d+)?(?=[/?#]|\Z)([^?#]*)", text)
    if (
        not written
        or re.search(rf"[{SPACE}\\{CONTROL}]", text)
        or units(text) > 65536
        or not URL.can_parse(text)
    ):
        return None
    url = URL(text)
    if not written[1].isascii() or written[1].lower() != url.hostname.lower():
        return None
    is_path_plain = not re.search(r"/(\.|%2e){2}([/;]|\Z)|%(2f|5c|00|25)", written[3], re.IGNORECASE)
    segments = url.pathname.removesuffix("/").split("/")[1:]
    return Place(url.protocol, url.hostname.lower(), url.port, segments, is_path_plain)


def read_base(text):
    place = read_url(text)
    if place is None or re.search("[?#]", text) or not place.is_path_plain:
        return None
    host = place.host.removeprefix("*.")
    return None if "*" in host else place._replace(host=host, subdomains=host != place.host)


def lies_under(place, base):
    if place is None or (place.scheme, place.port) != (base.scheme, base.port):
        return False
    is_same_host = (place.host, place.subdomains) == (base.host, base.subdomains)
    is_subdomain = base.subdomains and re.fullmatch(
        rf"[a-z0-9_-][a-z0-9_.-]*\.{re.escape(base.host)}", place.host
    )
    is_in_path = not base.segments or (place.is_path_plain and begins_with(place.segments, base.segments))
    return bool(is_same_host or is_subdomain) and is_in_path
