"""What pays for Claude Code. It is asked, since only it knows which of a login and several keys wins."""

import subprocess

import msgspec
from msgspec import Struct


class _Status(Struct, rename="camel"):
    logged_in: bool
    auth_method: str = ""
    api_provider: str = "firstParty"
    api_key_source: str = ""


def payer() -> str:
    said = subprocess.run(["claude", "auth", "status"], input=b"", capture_output=True, timeout=20).stdout
    status = msgspec.json.decode(said, type=_Status)
    if status.api_provider != "firstParty":
        return f"your account at {status.api_provider}"
    if status.api_key_source:
        return f"the API key in {status.api_key_source}"
    return f"your login ({status.auth_method})" if status.logged_in else ""
