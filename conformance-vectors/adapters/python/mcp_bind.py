"""The `mcp-bind` suite: a caller's and an overseer's side, on the code of `actect_client`."""

import httpx2

import actect_client
from actect_client.actions import MAX_MESSAGE_BYTES, derive_call
from actect_client.encoding import (
    digest_json,
    is_current,
    object_at,
    unverified_claims,
    verify_token,
)
from verdicts import Refusal, require


def derive_action(given):
    call = derive_call(given["body"].encode(), given.get("maxMessageBytes", MAX_MESSAGE_BYTES))
    return {"action": call.action, "arguments": call.arguments}


def sign_request(given):
    signer = actect_client.CallSigner(
        chain=given["chain"],
        key=given["key"],
        audience=given["audience"],
        keys=given["trust"]["keys"],
        clock=lambda: given["now"],
    )
    method, url, headers, body = map(given["request"].get, ("method", "url", "headers", "body"))
    signed = signer.sign(httpx2.Request(method, url, headers=headers, content=body)).request
    return {"headers": signed.headers.multi_items(), "body": signed.content.decode()}


def verify_reply(given):
    receipt = actect_client.verify_reply(
        given["reply"].encode(), given["trust"]["keys"], ect=unverified_claims(given["ect"]), now=given["now"]
    )
    return {name: receipt.statement[name] for name in ("outcome", "enforced", "hashed")}


def read_statement(given, kind):
    """Gives the statement's claims, the chain's, and whether the statement names the chain's first mandate."""
    code = f"MCP_{kind.upper()}_INVALID"
    claims = verify_token(
        given["token"], given["trust"]["keys"], typ=f"actect-{kind}+jwt", now=given["now"], code=code
    )
    chain = [unverified_claims(token) for token in given["chain"]]
    named = object_at(claims, "mandate")
    require(
        all(isinstance(name, str) for name in (claims.get("jti"), named.get("iss"), named.get("jti"))), code
    )
    return claims, chain, (named["iss"], named["jti"]) == (chain[0]["iss"], chain[0]["jti"])


def verify_approval(given):
    claims, chain, names_mandate = read_statement(given, "approval")
    require(type(claims.get("approved")) is bool and type(claims.get("exp")) is int, "MCP_APPROVAL_INVALID")
    approvers = {chain[-1]["iss"], *given["trust"].get("approvers", [])} - {link["sub"] for link in chain}
    require(claims["iss"] in approvers, "MCP_APPROVAL_WRONG_APPROVER")
    call = {
        "jti": given["id"],
        "aud": given["audience"],
        "action": given["action"],
        "args_hash": digest_json([given["salt"], given["arguments"]]),
    }
    require(names_mandate and call.items() <= claims.items(), "MCP_APPROVAL_WRONG_CALL")
    require(is_current(claims, given["now"]), "MCP_APPROVAL_EXPIRED")
    return {"approved": claims["approved"]}


def verify_revocation(given):
    claims, chain, names_mandate = read_statement(given, "revocation")
    require(names_mandate, "MCP_REVOCATION_WRONG_MANDATE")
    revokers = {*(link["iss"] for link in chain), *given["trust"].get("operators", [])}
    require(claims["iss"] in revokers, "MCP_REVOCATION_WRONG_REVOKER")


def with_refusals(operation):
    def perform(given):
        try:
            return operation(given)
        except actect_client.BindError as error:
            raise Refusal(error.code) from error

    return perform


OPERATIONS = {
    "deriveAction": with_refusals(derive_action),
    "signRequest": with_refusals(sign_request),
    "verifyReply": with_refusals(verify_reply),
    "verifyApproval": with_refusals(verify_approval),
    "verifyRevocation": with_refusals(verify_revocation),
}
