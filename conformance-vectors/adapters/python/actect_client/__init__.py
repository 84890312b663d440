"""Signs MCP calls and checks their receipts, as docs/wire-format.md describes. Copy the folder whole."""

from .encoding import BindError
from .receipts import Receipt, verify_reply
from .signer import CallSigner
from .transport import guarded_transport

__all__ = ["BindError", "CallSigner", "Receipt", "guarded_transport", "verify_reply"]
