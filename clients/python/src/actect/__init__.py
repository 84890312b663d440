"""Calls servers that actect guards. `actect.mcp` and `actect.http` hold the transports."""

from ._errors import ActectError
from ._home import Home
from ._mandates import Mandate
from ._receipts import Receipt
from ._signer import CallSigner
from ._tokens import SigningKey

__all__ = ["ActectError", "CallSigner", "Home", "Mandate", "Receipt", "SigningKey"]
