"""Takes the actect conformance suite: one JSON request a line in, one JSON answer a line out."""

import json
import sys
import traceback

import act
import ect
import http_sig
import ledger
import mcp_bind
import wimse
from verdicts import Refusal, Unsupported

SUITES = {
    "act": act.OPERATIONS,
    "ect": ect.OPERATIONS,
    "http-sig": http_sig.OPERATIONS | wimse.OPERATIONS,
    "jep-ledger": ledger.OPERATIONS,
    "mcp-bind": mcp_bind.OPERATIONS,
}


def answer(request):
    operation = SUITES.get(request["suite"], {}).get(request["operation"])
    if request["version"] != 1 or operation is None:
        return {"unsupported": f"no {request['suite']} operation {request['operation']}"}
    try:
        return {"valid": True, "output": operation(request["input"])}
    except Refusal as refusal:
        return {"valid": False, "code": refusal.code}
    except Unsupported as reason:
        return {"unsupported": str(reason)}
    except Exception as error:  # noqa: BLE001 (a bug must be reported as one, never as a refusal)
        traceback.print_exc()
        return {"error": repr(error)}


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **answer(request)}), flush=True)
