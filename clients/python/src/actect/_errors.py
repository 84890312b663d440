"""The one error of this package."""


class ActectError(Exception):
    """Something breaks the rule that `code` names. The code is stable, and the message is not."""

    def __init__(self, code: str, reason: str = "") -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} ({self.code})" if self.reason else self.code


def require(condition: object, code: str, reason: str = "") -> None:
    if not condition:
        raise ActectError(code, reason)
