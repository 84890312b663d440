"""The two ways in which an operation can end without accepting its input."""

from contextlib import contextmanager

from actect._errors import ActectError as Refusal
from actect._errors import require

__all__ = ["Refusal", "Unsupported", "accepted_earlier", "refusing", "require"]


class Unsupported(Exception):
    """The input needs something that this adapter or its libraries lack."""


@contextmanager
def refusing(code, *errors):
    """Turns a library's own refusal into ours."""
    try:
        yield
    except errors as error:
        raise Refusal(code) from error


@contextmanager
def accepted_earlier():
    """A refusal while a case is being set up must not pass for the one that it expects."""
    try:
        yield
    except Refusal as refusal:
        raise RuntimeError(f"an earlier input was refused with {refusal.code}") from refusal
