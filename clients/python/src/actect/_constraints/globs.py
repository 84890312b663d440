"""The `glob` rule. One matcher serves values and, for narrowing, the pieces of another pattern."""

import re
from collections.abc import Iterable
from enum import Enum

from .._json import utf16_length

Wildcard = Enum("Wildcard", "ONE SEGMENT ANY FOLDERS FOLDER_END")
Piece = Wildcard | str
WILDCARDS = {"?": Wildcard.ONE, "*": Wildcard.SEGMENT, "**": Wildcard.ANY, "**/": Wildcard.FOLDERS}
PIECE = re.compile(r"\\.|(?<![^/])\*\*/|\*\*|.", re.DOTALL)


def is_pattern(text: str) -> bool:
    return utf16_length(text) <= 1024 and {"[", "{", "\\"}.isdisjoint(PIECE.findall(text))


def pieces(pattern: str) -> list[Piece]:
    return [WILDCARDS.get(piece, piece[-1]) for piece in PIECE.findall(pattern)]


def matches(value: str, pattern: str) -> bool:
    return ".." not in value.split("/") and accepts(pattern, value)


def is_within(child: str, parent: str) -> bool:
    return accepts(parent, pieces(child))


def accepts(pattern: str, symbols: Iterable[Piece]) -> bool:
    # `**/` becomes three states: a choice to skip the next two, `**`, and a `/` that leads back to the choice.
    states = [
        state
        for piece in pieces(pattern)
        for state in ((piece, Wildcard.ANY, Wildcard.FOLDER_END) if piece is Wildcard.FOLDERS else (piece,))
    ]

    def with_empty_matches(reached: set[int]) -> set[int]:
        for index, state in enumerate(states):
            if index in reached and state in (Wildcard.SEGMENT, Wildcard.ANY, Wildcard.FOLDERS):
                reached |= {index + 1, index + 3} if state is Wildcard.FOLDERS else {index + 1}
        return reached

    reached = with_empty_matches({0})
    for symbol in symbols:
        moves = [(index, advance(states[index], symbol)) for index in reached if index < len(states)]
        reached = with_empty_matches({index + move for index, move in moves if move is not None})
    return len(states) in reached


def advance(state: Piece, symbol: Piece) -> int | None:
    """How far a symbol moves the match on from a state, or None if the state does not take it."""
    stays_in_segment = symbol not in ("/", Wildcard.ANY, Wildcard.FOLDERS)
    match state:
        case Wildcard.ANY:
            return 0
        case Wildcard.FOLDERS:
            return 0 if symbol is Wildcard.FOLDERS else None
        case Wildcard.FOLDER_END:
            return -2 if symbol == "/" else None
        case Wildcard.SEGMENT:
            return 0 if stays_in_segment else None
        case Wildcard.ONE:
            return 1 if stays_in_segment and symbol is not Wildcard.SEGMENT else None
    return 1 if symbol == state else None
