"""Tells a usage limit and a lost login from other failures. ACP has a code for only one of them."""

import re
from typing import TYPE_CHECKING

from agentroom_cli.errors import CommandError
from agentroom_hub.protocol.hiring import HireState

if TYPE_CHECKING:
    from acp.exceptions import RequestError

_AUTH_REQUIRED = -32000
_LIMIT = re.compile(
    r"usage.?limit|rate.?limit|hit your (\w+ )?limit|quota|billing.?error|credit balance", re.IGNORECASE
)
_SIGNED_OUT = re.compile(
    r"authentication.?(failed|required)|not logged in|please run /login|invalid api key", re.IGNORECASE
)
# A host's whole answer, in place of the model's. A model that writes about limits does not begin so.
_NOTICE = re.compile(
    r"You.ve (hit|reached) your|(Claude AI )?usage limit reached|Not logged in|Invalid API key|API Error: 4",
    re.IGNORECASE,
)


class LoginProblem(CommandError):
    """It holds for every agent that uses the same login."""

    def __init__(self, state: HireState, said: str) -> None:
        super().__init__(said)
        self.state = state


class AdapterEnded(CommandError): ...


def of_error(error: "RequestError") -> CommandError:
    data = error.data if isinstance(error.data, dict) else {}
    said = str(data.get("message") or data.get("details") or error).removeprefix("Internal error: ")
    if error.code == _AUTH_REQUIRED:
        return LoginProblem("signed out", said)
    return _login_problem(f"{error} {error.data}", said) or CommandError(f"Its host says: {said}")


def of_reply(reply: str) -> LoginProblem | None:
    """For a turn that ended normally with this reply, and called no tool."""
    return _login_problem(reply, reply.strip()) if len(reply) < 400 and _NOTICE.match(reply.strip()) else None


def _login_problem(evidence: str, said: str) -> LoginProblem | None:
    if _LIMIT.search(evidence):
        return LoginProblem("limit reached", said)
    return LoginProblem("signed out", said) if _SIGNED_OUT.search(evidence) else None
