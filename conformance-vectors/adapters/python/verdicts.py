"""The two ways in which an operation can end without accepting its input."""

from contextlib import contextmanager


class Refusal(Exception):
    """The input breaks the rule that has this code."""

    def __init__(self, code):
        super().__init__(code)
        self.code = code


class Unsupported(Exception):
    """The input needs something that this adapter or its libraries lack."""


def require(condition, code):
    if not condition:
        raise Refusal(code)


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
