"""Acts on an archive through jep-mcp-wrapper, for python.test.ts."""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from jep_mcp_wrapper import AppendOnlyEventArchive, JEPMCPWrapper, ReplayVerifier

SCOPE = {"whole": 1.0, "big": 2**70, "small": 2.5e-05, "\U0001f600": 1, "\uff5e": 2, "10": 3, "2": 4}


def rewrite(path, copy):
    result = ReplayVerifier(path).replay()
    assert result.verified, result.errors
    archive = AppendOnlyEventArchive(copy)
    for event in result.events:
        archive.append(event)


def append(path, calls):
    wrapper = JEPMCPWrapper(path, default_authority_scope=SCOPE)
    for _ in range(int(calls)):
        wrapper.call_tool("python.tool", lambda: print("called", flush=True))


def hold(path):
    with FileLock(path + ".lock", timeout=0.1):
        print("locked", flush=True)
        time.sleep(30)


def judge(path):
    """Prints the errors of each archive in a JSON list, or null where the verifier crashes."""
    verdicts = []
    scratch = Path(path + ".one")
    for text in json.loads(Path(path).read_bytes()):
        scratch.write_bytes(text.encode())
        try:
            verdicts.append(ReplayVerifier(scratch).replay().errors)
        except (TypeError, UnicodeError):
            verdicts.append(None)
    print(json.dumps(verdicts))


assert version("jep-mcp-wrapper") == "0.1.1"
{"rewrite": rewrite, "append": append, "hold": hold, "judge": judge}[sys.argv[1]](*sys.argv[2:])
