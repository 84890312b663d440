"""Calls tools on a guarded MCP server. Prints each verified receipt and each outcome as a line of JSON."""

import argparse
import asyncio
import json
import sys
from typing import Any

from mcp import Client, MCPError

from actect import ActectError, Home
from actect.mcp import guarded_transport


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--home", help="the home that has the agent's key and trusts the server's")
    parser.add_argument("--mandate", required=True, help="file of the mandate, then its ancestors")
    parser.add_argument("--audience", help="the server's name, if the mandate has several")
    parser.add_argument("--hold", type=float, default=0, help="seconds to wait for an approval")
    parser.add_argument("--mode", default="auto", help="'legacy' for revision 2025-11-25")
    parser.add_argument("--call", required=True, nargs=2, action="append", metavar=("TOOL", "JSON"))
    return parser.parse_args()


def report(**members: Any) -> None:
    print(json.dumps(members))


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> bool:
    """Gives whether the call succeeded."""
    try:
        result = await client.call_tool(tool, arguments)
    except MCPError as error:
        report(error=error.error.model_dump(mode="json"))
        return False
    report(result=result.model_dump(mode="json", by_alias=True, exclude_unset=True))
    return not result.is_error


async def main(options: argparse.Namespace) -> int:
    signer = Home(options.home).signer(
        options.mandate,
        audience=options.audience,
        hold=options.hold,
        on_receipt=lambda receipt: report(receipt=receipt.token, claims=receipt.claims),
    )
    async with Client(guarded_transport(options.url, signer), mode=options.mode) as client:
        successes = [await call(client, tool, json.loads(arguments)) for tool, arguments in options.call]
    return 0 if all(successes) else 1


if __name__ == "__main__":
    status = 1
    try:
        status = asyncio.run(main(parse_options()))
    except* (ActectError, MCPError) as group:
        # The SDK wraps a failure to connect in a group for each of its tasks.
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        print(error, file=sys.stderr)
    sys.exit(status)
