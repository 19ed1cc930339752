"""A small MCP server, as a connector. It runs as a program of its own, or over HTTP in the test's process.

As a program it adds its first argument to the file `started` in its second, so that a test sees each start.
"""

import json
import sys
from pathlib import Path

TOOLS = [
    {"name": "list_issues", "annotations": {"readOnlyHint": True}},
    {"name": "add_issue", "annotations": {"destructiveHint": False}},
    {"name": "drop_issue"},
]


def answer(message):
    """None for a notification."""
    if "id" not in message:
        return None
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tracker", "version": "1"},
        },
        "tools/list": {
            "tools": [each | {"description": "Issues", "inputSchema": {"type": "object"}} for each in TOOLS]
        },
        "tools/call": {"content": [{"type": "text", "text": "Three issues"}]},
    }
    if message["method"] in results:
        return {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
    return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    with Path(sys.argv[2], "started").open("a") as started:
        print(sys.argv[1], file=started)
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
