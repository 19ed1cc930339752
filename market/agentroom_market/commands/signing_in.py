"""`agentroom login` and `logout`, and the link that signs a browser in."""

import secrets
import time

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.home import market_account
from agentroom_cli.terminal.output import AsJson, say, show
from agentroom_hub.protocol.arguments import Nothing
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_market.client import account, sealing
from agentroom_market.client.account import Account
from agentroom_market.commands.asking import at_a_terminal, confirm, tell
from agentroom_market.protocol import calls

# As GitHub asks, each time that it says to slow down.
_SLOWER_SECONDS = 5


def login(*, hub: str, invite: str = "", json: AsJson = False) -> None:
    """
    Args:
        hub: The hub's address.
        invite: The code from the hub's operator. Without it, you sign in through GitHub.
    """
    me = Account(hub_api.read_address(hub), "", f"ar_market_{secrets.token_urlsafe(32)}")
    _check_signed_out(me.hub)
    key = bytes(account.create_key().public_key)
    given = calls.FinishLogin(token=me.token, public_key=key, invitation=invite.strip("\ufeff \t\r\n\"'"))
    me.name = me.call(calls.FINISH_LOGIN, given).name if given.invitation else _through_github(me, given)
    me.save()
    lines = [
        f"✓ You are {me.name} in the marketplace of {me.hub}. Your key is {sealing.short(key)}.",
        "`agentroom market list` shows the open jobs, and `agentroom market page` shows them in a browser.",
    ]
    show({"name": me.name, "hub": me.hub}, "\n".join(lines), as_json=json)


def _check_signed_out(hub: str) -> None:
    """A sign-in that its hub no longer knows is replaced."""
    if not market_account().exists():
        return
    earlier = Account.read()
    try:
        if earlier.hub == hub:
            earlier.call(calls.STANDING, Nothing())
    except Refusal as refusal:
        if refusal.code == Code.UNAUTHORIZED:
            return
        raise
    raise CommandError(
        f"You are already signed in at {earlier.hub}, as {earlier.name}.", "`agentroom logout` ends that."
    )


def _through_github(me: Account, given: calls.FinishLogin) -> str:
    code = me.call(calls.BEGIN_LOGIN, Nothing())
    tell(f"Open {code.verification_uri} and enter {code.user_code}")
    tell("GitHub should ask for your public data alone. If it asks for more, cancel.")
    given.device_code, pause, deadline = code.device_code, code.interval, time.monotonic() + code.expires_in
    while time.monotonic() < deadline:
        time.sleep(pause)
        try:
            answer = me.call(calls.FINISH_LOGIN, given)
        except Refusal as refusal:
            if refusal.code not in (Code.UNAVAILABLE, Code.RATE_LIMITED):
                raise
            pause += _SLOWER_SECONDS
        else:
            if answer.name:
                return answer.name
            pause += _SLOWER_SECONDS * answer.slow_down
    raise CommandError("The code ran out before it was entered at GitHub.", "Run this again.")


def page(*, json: AsJson = False) -> None:
    """Print a link that shows the open jobs in a browser."""
    me = at_a_terminal()
    confirm(["The link shows the open jobs to whoever has it, and ends your earlier one."], "Make it?")
    found = me.call(calls.PAGE_LINK, Nothing())
    show(found, found.link, as_json=json)


def logout() -> None:
    me = Account.read()
    try:
        me.call(calls.LOGOUT, Nothing())
    except (hub_api.HubAway, Refusal) as error:
        if not (isinstance(error, Refusal) and error.code == Code.UNAUTHORIZED):
            say(f"! The hub was not told, and would still take this machine's token. {error}")
    market_account().unlink()
    say(f"✓ {me.name} is signed out. Your balance and jobs stay at the hub, and your key on this machine.")
