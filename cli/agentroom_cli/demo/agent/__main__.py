"""`python -m agentroom_cli.demo.agent PACE` speaks ACP on its input and output."""

import json
import sys
import threading
import uuid

from agentroom_cli.demo.agent import roles
from agentroom_cli.demo.agent.session import Cancelled, Session, send

_NO_SUCH_METHOD, _INTERNAL_ERROR = -32601, -32603


def _take_turn(session: Session, id: object, prompt: str) -> None:
    try:
        roles.take_turn(session, prompt)
    except Cancelled:
        send(id=id, result={"stopReason": "cancelled"})
    except Exception as error:
        # Without an answer, the runner would wait for this turn for half an hour.
        send(id=id, error={"code": _INTERNAL_ERROR, "message": f"The script failed: {error!r}"})
    else:
        send(id=id, result={"stopReason": "end_turn"})


def _serve(pace: float) -> None:
    session = None
    for message in map(json.loads, sys.stdin):
        id, params = message.get("id"), message.get("params", {})
        match message.get("method"):
            case "initialize":
                # The script keeps nothing between turns, so any session can be loaded.
                send(id=id, result={"protocolVersion": 1, "agentCapabilities": {"loadSession": True}})
            case "session/new" | "session/load":
                session_id = params.get("sessionId", uuid.uuid4().hex)
                session = Session(session_id, params["mcpServers"][0], pace)
                send(id=id, result={"sessionId": session_id})
            case "session/prompt" if session:
                session.cancelled.clear()
                turn = session, id, params["prompt"][0]["text"]
                threading.Thread(target=_take_turn, args=turn, daemon=True).start()
            case "session/cancel" if session:
                session.cancelled.set()
            case str() if id is not None:
                send(id=id, error={"code": _NO_SUCH_METHOD, "message": "Method not found"})


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
