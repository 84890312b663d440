"""The `subpath`, `files_under` and `url` rules. Each reader gives None for text that its rule refuses."""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

from ada_url import URL

from .._json import utf16_length

CONTROL = r"\x00-\x1f\x7f-\x9f"
LABELS = r"[a-z0-9_-][a-z0-9_.-]*"
SPACE = r"\s\ufeff"


def begins_with(segments: list[str], prefix: list[str]) -> bool:
    return segments[: len(prefix)] == prefix


def read_path(text: str) -> list[str] | None:
    """Gives the drive, which may be empty, and then the segments."""
    drive = re.match(r"([A-Za-z]:)/|/(?!/)", text)
    unclear = re.search(rf"""[\\{CONTROL}]|[{SPACE}"'](/\.?)*\Z|%(2e|2f|5c|00)""", text, re.IGNORECASE)
    if not drive or unclear or utf16_length(text) > 4096:
        return None
    segments = [segment for segment in text.split("/")[1:] if segment not in ("", ".")]
    folded = re.split(r"[/\\]", unicodedata.normalize("NFKC", text))
    if any(re.fullmatch(rf"[{SPACE}]*\.\.[{SPACE}.]*", segment) for segment in folded):
        return None
    if drive[1] and any(re.search(r":|[. ]\Z", segment) for segment in segments):
        return None
    return [(drive[1] or "").upper(), *segments]


def is_inside(value: str, folder: str) -> bool:
    segments, prefix = read_path(value), read_path(folder)
    return segments is not None and prefix is not None and begins_with(segments, prefix)


def is_no_file_outside(uri: str, folder: str) -> bool:
    schemes = re.match(r"(?:[A-Za-z][A-Za-z0-9+.-]+:)+", uri)
    if not schemes:
        return False
    if "file" not in re.split(r"[:+]", schemes[0].lower()):
        return True
    local = re.fullmatch(r"file:(?://(?:localhost)?|(?!//))(/[^?#]*)", uri, re.IGNORECASE)
    if not local or re.search("%(2f|(?![0-9a-f]{2}))", local[1], re.IGNORECASE):
        return False
    try:
        path = unquote(local[1], errors="strict")
    except UnicodeDecodeError:
        return False
    return is_inside(re.sub("^/(?=[A-Za-z]:/)", "", path), folder)


class Place(NamedTuple):
    scheme: str
    host: str
    port: str
    segments: list[str]
    is_path_plain: bool
    subdomains: bool = False


def read_url(text: str) -> Place | None:
    written = re.match(r"[^:/]+://(\[[^\]/]*\]|[^:/?#@]+)(:\d+)?(?=[/?#]|\Z)([^?#]*)", text)
    if (
        not written
        or re.search(rf"[{SPACE}\\{CONTROL}]", text)
        or utf16_length(text) > 65536
        or not URL.can_parse(text)
    ):
        return None
    url = URL(text)
    if not written[1].isascii() or written[1].lower() != url.hostname.lower():
        return None
    is_path_plain = not re.search(r"/(\.|%2e){2}([/;]|\Z)|%(2f|5c|00|25)", written[3], re.IGNORECASE)
    segments = url.pathname.removesuffix("/").split("/")[1:]
    return Place(url.protocol, url.hostname.lower(), url.port, segments, is_path_plain)


def read_base(text: str) -> Place | None:
    place = read_url(text)
    if place is None or re.search("[?#]", text) or not place.is_path_plain:
        return None
    host = place.host.removeprefix("*.")
    return (
        place._replace(host=host, subdomains=host != place.host)
        if re.fullmatch(rf"{LABELS}|\[.*\]", host)
        else None
    )


def lies_under(place: Place | None, base: Place | None) -> bool:
    if place is None or base is None or (place.scheme, place.port) != (base.scheme, base.port):
        return False
    is_same_host = (place.host, place.subdomains) == (base.host, base.subdomains)
    is_subdomain = base.subdomains and re.fullmatch(rf"{LABELS}\.{re.escape(base.host)}", place.host)
    is_in_path = not base.segments or (place.is_path_plain and begins_with(place.segments, base.segments))
    return bool(is_same_host or is_subdomain) and is_in_path
