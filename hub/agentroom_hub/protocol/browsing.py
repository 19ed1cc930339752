"""A hired agent's browser. Its pictures cross the hub on demand, and are never stored there."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import Arguments
from agentroom_hub.protocol.results import Result

# The tool of a permission prompt for another site.
SITE = "Site"
ADDRESS_CHARACTERS = 2000

_Profile = Annotated[str, Meta(max_length=limits.PROFILE_CHARACTERS)]
_Version = Annotated[str, Meta(max_length=64)]


def profile_name(typed: str) -> str:
    """It becomes the name of a file and of an MCP server."""
    name = "-".join(typed.lower().split())
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", name) or len(name) > limits.PROFILE_CHARACTERS:
        raise Refusal(
            Code.INVALID,
            f"{quoting.inline(typed, 40)} cannot name a profile. "
            f"Use up to {limits.PROFILE_CHARACTERS} letters from a to z, digits and hyphens.",
            field="profiles",
        )
    return name


class BrowserOffer(Struct):
    # Why no agent can have a browser on this machine, with the cure.
    problem: Annotated[str, Meta(max_length=limits.DECISION_CHARACTERS)] = ""
    profiles: Annotated[list[_Profile], Meta(max_length=limits.BROWSER_PROFILES)] = []


class ReadBrowser(Arguments):
    agent: str
    # A `version` that the caller has. The call waits a few seconds for another, and else sends no pages.
    since: _Version | None = None


class BrowserPage(Struct):
    # Empty for the agent's own.
    profile: _Profile
    address: Annotated[str, Meta(max_length=ADDRESS_CHARACTERS)]
    # A JPEG. Empty if the page gave none in time.
    picture: Annotated[bytes, Meta(max_length=limits.PICTURE_BYTES)] = b""


class BrowserPages(Result):
    version: _Version
    # One for each profile that has a page open.
    pages: Annotated[list[BrowserPage], Meta(max_length=limits.PROFILES_OF_AN_AGENT + 1)] = []
