"""The commands that only look, which an agent may run too."""

import msgspec

from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol.arguments import Nothing
from agentroom_market.client import account, sealing
from agentroom_market.client.account import Account
from agentroom_market.commands import texts
from agentroom_market.protocol import calls
from agentroom_market.protocol.records import Standing


def list_jobs(*, json: AsJson = False) -> None:
    """List the open jobs, those of people whom you owe first."""
    found = Account.read().call(calls.LIST, Nothing())
    lines = [line for job in found.jobs for line in texts.heading(job)] or ["No job is open."]
    show(
        found,
        "\n".join(lines + [f"{found.more:,} older ones are left out."] * bool(found.more)),
        as_json=json,
    )


def show_job(job: int, /, *, json: AsJson = False) -> None:
    """Print a job, with the offers that you may see."""
    found = Account.read().job(job)
    show(found, texts.whole(found), as_json=json)


def balance(*, json: AsJson = False) -> None:
    """Print what you owe and are owed, and your key."""
    standing = Account.read().call(calls.STANDING, Nothing())
    key = f"Your key is {sealing.short(bytes(account.private_key().public_key))}."
    data = msgspec.structs.asdict(standing) | {"available": standing.available}
    show(data, "\n".join([*texts.balance(standing), key]), as_json=json)


def where_one_stands() -> tuple[Standing, str]:
    """`agentroom status` prints this too."""
    standing = Account.read().call(calls.STANDING, Nothing())
    return standing, "\n".join([*texts.balance(standing), *texts.jobs_of(standing)])


def status(*, json: AsJson = False) -> None:
    """Print your balance, and what each of your jobs waits for."""
    show(*where_one_stands(), as_json=json)
