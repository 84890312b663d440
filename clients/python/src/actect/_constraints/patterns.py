"""The `pattern` rule: RE2's syntax, within a size that bounds the cost of compiling and matching."""

import re

import re2

from .._json import utf16_length

MAX_SIZE = 2048
MAX_STEPS = 2**22
ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\."
PIECE = re.compile(
    rf"(?P<quoted>\\Q.*?(?:\\E|\Z))|{ESCAPE}|\[\^?\]?(?:\[:\^?[a-z]+:\]|{ESCAPE}|[^\]])*\]"
    r"|\{(?P<least>[0-9]+)(?:,(?P<most>[0-9]*))?\}|.",
    re.DOTALL,
)
OPTIONS = re2.Options()
OPTIONS.log_errors = False


class OutOfSteps(Exception):
    """A match would cost more than a whole decision may. This ends the decision, not only the rule."""


def size_of(pattern: str) -> int:
    # The size so far of each open group, and that of what a count would repeat.
    groups, last = [0], 0
    for piece in PIECE.finditer(pattern):
        if piece["least"]:
            times = max(1, int(piece["most"] or piece["least"]))
            groups[-1] += last * (times - 1) + 1
            last *= times
        elif piece[0] == "(":
            groups.append(1)
        elif piece[0] == ")" and len(groups) > 1:
            last = groups.pop() + 1
            groups[-1] += last
        else:
            groups[-1] += utf16_length(piece[0]) if piece["quoted"] else 1
            last = 1
    ignores_case = re.search(r"\(\?[a-zA-Z-]*i", pattern)
    wide_ranges = re.findall(r"-(?:[^\x00-\x7f]|\\x\{)", pattern) if ignores_case else []
    return sum(groups) + 50 * len(re.findall(r"\\[pP]", pattern)) + 500 * len(wide_ranges)


def is_pattern(pattern: object) -> bool:
    if not isinstance(pattern, str) or not 1 <= utf16_length(pattern) <= 512 or size_of(pattern) > MAX_SIZE:
        return False
    try:
        re2.compile(pattern, OPTIONS)
    except (re2.error, UnicodeEncodeError):
        return False
    # Only RE2's own library has this escape, which matches one byte.
    return all(piece[0] != r"\C" for piece in PIECE.finditer(pattern))


def matches(value: object, pattern: str) -> bool:
    if not isinstance(value, str):
        return False
    if size_of(pattern) * (utf16_length(value) + 1) > MAX_STEPS:
        raise OutOfSteps
    return re2.fullmatch(pattern.encode(), value.encode(errors="surrogatepass"), OPTIONS) is not None
