"""Reads the folder in which the `actect` command keeps keys and trust (docs/command.md, "The home")."""

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from ._errors import ActectError, require
from ._json import JsonObject
from ._mandates import Mandate
from ._receipts import Receipt
from ._signer import CallSigner
from ._tokens import SigningKey

StrPath = str | os.PathLike[str]


class Home:
    """A home that `actect init` has made: by default `ACTECT_HOME`, or the command's own. It is only read."""

    def __init__(self, folder: StrPath | None = None) -> None:
        self.folder = Path(folder or os.environ.get("ACTECT_HOME") or default_folder()).absolute()

    def key(self, name: str = "agent") -> SigningKey:
        """The private key of that name. `agent@laptop` is looked for as `agent`."""
        name = name.partition("@")[0]
        require(re.fullmatch(r"\w[\w.-]*", name), "HOME_FILE", f"{name!r} is not the name of a key in a home")
        return SigningKey(self._read(f"keys/{name}.jwk", f'make it with "actect keygen {name}"'))

    def trusted_keys(self) -> list[JsonObject]:
        return list(self._read("trust.json", 'make the home with "actect init"').get("keys", []))

    def mandate(self, file: StrPath | None = None, *, server: str | None = None) -> Mandate:
        """The mandate in a file, or the one that `actect apply` last signed for a server of `actect.yaml`."""
        if (file is None) == (server is None):
            raise TypeError("give either the file of a mandate or server=NAME")
        if file is not None:
            return Mandate(read_text(Path(file), 'make it with "actect grant --out"'))
        servers = self._read("applied.json", 'run "actect apply"').get("servers", [])
        mandates = {entry["name"]: entry["mandate"] for entry in servers}
        require(server in mandates, "HOME_SERVER", f"no server {server!r} is applied, only {list(mandates)}")
        return Mandate(mandates[server])

    def signer(
        self,
        mandate: Mandate | StrPath | None = None,
        *,
        server: str | None = None,
        audience: str | None = None,
        hold: float = 0,
        on_receipt: Callable[[Receipt], object] | None = None,
    ) -> CallSigner:
        """A `CallSigner` with the key of the mandate's subject. It follows a file or `server` when renewed."""
        given = mandate if isinstance(mandate, Mandate | None) else Path(mandate).absolute()

        def present() -> Mandate:
            return given if isinstance(given, Mandate) else self.mandate(given, server=server)

        keys, key = self.trusted_keys(), self.key(present().subject)
        return CallSigner(present, key, keys, audience=audience, hold=hold, on_receipt=on_receipt)

    def _read(self, name: str, remedy: str) -> JsonObject:
        path = self.folder / name
        try:
            content = json.loads(read_text(path, remedy))
        except ValueError:
            # The parser's error holds the text, which may be a private key.
            content = None
        if not isinstance(content, dict):
            raise ActectError("HOME_FILE", f"{path} is not a JSON object; restore it from a backup")
        require(
            "program" not in content,
            "KEY_INVALID",
            f"{path} names a signing program, which this package cannot run",
        )
        require(
            content.get("version", 1) == 1, "HOME_FILE", f"{path} is of a later version; upgrade this package"
        )
        return content


def read_text(path: Path, remedy: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ActectError("HOME_FILE", f"there is no {path}; {remedy}") from None
    except OSError as error:
        raise ActectError("HOME_FILE", f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ActectError("HOME_FILE", f"{path} is not UTF-8; save it in that encoding") from None


def default_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/actect"
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "actect/Data")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "actect")
