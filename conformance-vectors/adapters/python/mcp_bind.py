"""The `mcp-bind` suite: a caller's and an overseer's side."""

import httpx2

from actect import CallSigner, Mandate, SigningKey, _receipts, http
from actect._actions import MAX_MESSAGE_BYTES, derive_call, with_nonce
from actect._json import digest_json, object_at, read_loosely
from actect._tokens import is_current, read_object, verify_statement
from verdicts import require


def unverified_claims(token):
    return read_object(token.split(".")[1], "TOKEN")


def derive_action(given):
    call = derive_call(given["body"].encode(), given.get("maxMessageBytes", MAX_MESSAGE_BYTES))
    return {"action": call.action, "arguments": call.arguments}


def signer_of(given):
    return CallSigner(
        Mandate(given["chain"]),
        SigningKey(given["key"]),
        given["trust"]["keys"],
        audience=given["audience"],
        clock=lambda: given["now"],
    )


def sign_request(given):
    method, url, headers, body = map(given["request"].get, ("method", "url", "headers", "body"))
    call, sent = derive_call(body.encode()), with_nonce(object_at(read_loosely(body.encode())))
    signed = signer_of(given).sign(httpx2.Request(method, url, headers=headers), sent, call).request
    return {"headers": signed.headers.multi_items(), "body": signed.content.decode()}


def verify_reply(given):
    receipt = _receipts.verify_reply(
        given["reply"].encode(), given["trust"]["keys"], ect=unverified_claims(given["ect"]), now=given["now"]
    )
    return {name: receipt.statement[name] for name in ("outcome", "enforced", "hashed")}


def sign_http_request(given):
    method, url, headers, body = map(given["request"].get, ("method", "url", "headers", "body"))
    request = httpx2.Request(method, url, headers=headers, content=body)
    call = http.call_of(given["call"]["action"], given["call"].get("arguments", {}))
    return {"headers": http.sign_call(signer_of(given), request, call, None).request.headers.multi_items()}


def verify_http_response(given):
    status, headers, body = map(given["response"].get, ("status", "headers", "body"))
    response, ect = httpx2.Response(status, headers=headers, content=body), unverified_claims(given["ect"])
    return {"outcome": http.verify_response(response, given["trust"]["keys"], ect, given["now"]).outcome}


def read_statement(given, kind):
    """Gives the statement's claims, the chain's, and whether the statement names the chain's first mandate."""
    code = f"MCP_{kind.upper()}_INVALID"
    claims = verify_statement(
        given["token"], f"actect-{kind}+jwt", given["trust"]["keys"], given["now"], code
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


OPERATIONS = {
    "deriveAction": derive_action,
    "signRequest": sign_request,
    "verifyReply": verify_reply,
    "signHttpRequest": sign_http_request,
    "verifyHttpResponse": verify_http_response,
    "verifyApproval": verify_approval,
    "verifyRevocation": verify_revocation,
}
