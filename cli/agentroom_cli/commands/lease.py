"""`agentroom lease`."""

from cyclopts import App

from agentroom_cli.commands.person import USUAL, Options
from agentroom_cli.errors import CommandError
from agentroom_cli.terminal.output import show, table
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.quoting import listed

lease = App(name="lease", version_flags=[])


@lease.command(name="list")
def list_leases(path: str | None = None, /, *, options: Options = USUAL) -> None:
    """List who holds which files. With a path from the repository's root, only the leases that overlap it."""
    found = options.call(ops.LIST_LEASES, takes.ListLeases(path))
    rows = [
        [str(each.id), each.holder, each.pattern, f"task #{each.task}" if each.task else ""]
        for each in found.leases
    ]
    show(found, table(rows) or "Nobody holds such a file.", as_json=options.json)


@lease.command
def release(lease: str, /, *, options: Options = USUAL) -> None:
    """End a lease of one of your agents, given by its number or its exact path. The owner can end any."""
    wanted = lease.strip().removeprefix("#")
    id = int(wanted) if wanted.isdecimal() else _id_of(wanted, options)
    done = options.call(ops.RELEASE_LEASE, takes.ById(id))
    show(done, done.summary, as_json=options.json)


def _id_of(path: str, options: Options) -> int:
    """Releasing a wider pattern than was named would free files that the person did not mean."""
    overlapping = options.call(ops.LIST_LEASES, takes.ListLeases(path)).leases
    exact = [each for each in overlapping if fold(each.pattern) == fold(path.removeprefix("./"))]
    if len(exact) == 1:
        return exact[0].id
    if not overlapping:
        raise CommandError(f"Nobody holds {path}.")
    raise CommandError(
        f"Give the number of the lease: {listed(f'{each.id} ({each.pattern})' for each in overlapping)}."
    )
