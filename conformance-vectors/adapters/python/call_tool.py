"""Calls tools on a guarded MCP server. Prints each verified receipt and each outcome as a line of JSON."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from mcp import Client, MCPError

from actect_client import CallSigner, guarded_transport


def read(path):
    return Path(path).read_text(encoding="utf-8-sig")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--audience", required=True, help="the server's name")
    parser.add_argument("--mandate", required=True, help="file of the mandate, then its ancestors")
    parser.add_argument("--key", required=True, help="file of the subject's private JWK")
    parser.add_argument("--trust", required=True, help="trust file that holds the server's public key")
    parser.add_argument("--mode", default="auto", help="'legacy' for revision 2025-11-25")
    parser.add_argument("--call", required=True, nargs=2, action="append", metavar=("TOOL", "JSON"))
    return parser.parse_args()


def report(**members):
    print(json.dumps(members))


async def call(client, tool, arguments):
    """Gives whether the call succeeded."""
    try:
        result = await client.call_tool(tool, arguments)
    except MCPError as error:
        report(error=error.error.model_dump(mode="json"))
        return False
    report(result=result.model_dump(mode="json", by_alias=True, exclude_unset=True))
    return not result.is_error


async def main(options):
    signer = CallSigner(
        chain=read(options.mandate).replace(",", " ").split(),
        key=json.loads(read(options.key)),
        audience=options.audience,
        keys=json.loads(read(options.trust))["keys"],
        on_receipt=lambda receipt: report(receipt=receipt.token, claims=receipt.claims),
    )
    async with Client(guarded_transport(options.url, signer), mode=options.mode) as client:
        successes = [await call(client, tool, json.loads(arguments)) for tool, arguments in options.call]
    return 0 if all(successes) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(parse_options())))
