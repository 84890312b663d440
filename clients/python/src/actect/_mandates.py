"""Mandates, and delegating one."""

import time
import uuid
from collections.abc import Iterable, Mapping
from hashlib import sha256

from ._actions import is_plumbing, tool_action
from ._claims import check_claims
from ._constraints.capabilities import check_capability, check_limits, oversized
from ._constraints.inheritance import inherit
from ._constraints.narrowing import check_narrows, widening
from ._errors import require
from ._json import JsonObject, as_list, encode
from ._tokens import SigningKey, open_token

TYPE = "act+jwt"
INHERITED = ("aud", "wid", "task", "limits", "oversight")

# Names alone, or each name with constraints of its own.
Grants = Iterable[str] | Mapping[str, JsonObject]


class Mandate:
    """A mandate and its ancestors, from tokens or from a file's text. The guard verifies it; this does not."""

    def __init__(self, chain: str | Iterable[str]) -> None:
        text = chain if isinstance(chain, str) else " ".join(chain)
        self.tokens = tuple(text.removeprefix("\ufeff").replace(",", " ").split())
        require(self.tokens, "ACT_MANDATE_MISSING", 'the mandate is empty; make one with "actect grant"')
        self.claims, *_ = (open_token(token, "ACT", [TYPE]).claims for token in self.tokens)
        check_claims(self.claims)
        self.subject: str = self.claims["sub"]
        self.audiences: list[str] = as_list(self.claims["aud"])

    @property
    def text(self) -> str:
        """The content of a mandate file."""
        return "".join(f"{token}\n" for token in self.tokens)

    def delegate(
        self,
        key: SigningKey,
        *,
        to: str,
        tools: Grants | None = None,
        actions: Grants | None = None,
        limits: JsonObject | None = None,
        lifetime: int | None = None,
        max_depth: int | None = None,
        audience: str | None = None,
        purpose: str | None = None,
    ) -> "Mandate":
        """Signs a narrower mandate for `to`, with the key of this one's subject.

        What is not stated is inherited. If `tools` (of MCP) or `actions` (of any kind) are named, the child
        has only those, and what it needs to open an MCP session and list. It ends after `lifetime` seconds,
        or with its parent. A child that would be wider raises `ActectError`.
        """
        parent, now = self.claims, int(time.time())
        self.check_holder(key)
        require(
            "del" in parent,
            "ACT_NOT_DELEGABLE",
            'the mandate cannot be delegated; grant it with "--delegable"',
        )
        require(now < parent["exp"], "ACT_EXPIRED", 'the mandate has expired; run "actect renew"')

        claims: JsonObject = {name: parent[name] for name in INHERITED if name in parent} | {
            "iss": self.subject,
            "sub": to,
            "iat": now,
            "exp": parent["exp"] if lifetime is None else min(parent["exp"], now + lifetime),
            "jti": str(uuid.uuid4()),
            "cap": self._capabilities(tools, actions),
            "del": self.link(key) | ({} if max_depth is None else {"max_depth": max_depth}),
        }
        if audience is not None:
            claims["aud"] = audience
        if purpose is not None:
            claims["task"] = parent["task"] | {"purpose": purpose}
        if limits is not None:
            claims["limits"] = parent.get("limits", {}) | limits
            check_limits(claims["limits"])

        check_claims(claims)
        require(not oversized(claims["cap"]), "ACT_CONSTRAINT_INVALID", "the patterns are too large together")
        is_in_depth = claims["del"]["depth"] <= claims["del"]["max_depth"]
        require(is_in_depth, "ACT_DEPTH_EXCEEDED", "the mandate cannot be delegated any further")
        check_narrows(claims, parent)
        return Mandate([key.sign_token(claims, TYPE), *self.tokens])

    def link(self, key: SigningKey) -> JsonObject:
        """The claim `del` of a child, which binds it to this mandate."""
        signature = encode(key.sign(sha256(self.tokens[0].encode()).digest()))
        entry = {"delegator": self.subject, "jti": self.claims["jti"], "sig": signature}
        chain = [*self.claims["del"]["chain"], entry]
        return {"depth": len(chain), "max_depth": self.claims["del"]["max_depth"], "chain": chain}

    def check_holder(self, key: SigningKey) -> None:
        reason = f'the mandate is for "{self.subject}", but the key is that of "{key.owner}"'
        require(key.owner in (None, self.subject), "ACT_KEY_OWNER", reason)

    def choose_audience(self, audience: str | None) -> str:
        names = " or ".join(f'"{name}"' for name in self.audiences)
        if audience is None:
            require(len(self.audiences) == 1, "ACT_AUDIENCE", f"give the audience: {names}")
            return self.audiences[0]
        require(audience in self.audiences, "ACT_AUDIENCE", f'the audience must be {names}, not "{audience}"')
        return audience

    def _capabilities(self, tools: Grants | None, actions: Grants | None) -> list[JsonObject]:
        granted: list[JsonObject] = self.claims["cap"]
        if tools is None and actions is None:
            return granted
        stated = {tool_action(name): own for name, own in by_name(tools).items()} | by_name(actions)
        plumbing = [one for one in granted if is_plumbing(one["action"]) and one["action"] not in stated]
        return [one for action, own in stated.items() for one in narrowed(granted, action, own)] + plumbing


def by_name(grants: Grants | None) -> dict[str, JsonObject]:
    if isinstance(grants, Mapping):
        return dict(grants)
    return {name: {} for name in ([grants] if isinstance(grants, str) else grants or ())}


def narrowed(granted: list[JsonObject], action: str, stated: JsonObject) -> list[JsonObject]:
    """A parent may have several capabilities for one action. The child keeps each that its rules fit within."""
    sources = [one for one in granted if one["action"] == action]
    require(sources, "ACT_WIDENS_ACTION", f'the mandate does not grant "{action}"')
    if not stated:
        return sources
    children, fitting = [], []
    for source in sources:
        inherited = source.get("constraints", {})
        constraints = inherit(stated, inherited)
        check_capability(constraints)
        children.append(source | {"constraints": constraints})
        if widening(constraints, inherited) is None:
            fitting.append(children[-1])
    # If none fits, the comparison of the whole mandates says why.
    return fitting or children
