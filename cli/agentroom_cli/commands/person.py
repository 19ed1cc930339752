"""The commands that act as the person, with their seat and never an agent's token."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.agents import seated
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import agents_here, persons_seat, same_name
from agentroom_cli.network import is_loopback
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import fields, operations
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import Operation, R

# How long `resume` waits for the hub when it could do without.
_OFFLINE_RESUME_SECONDS = 3


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    """
    Args:
        name: An agent of this clone, where it has several.
        room: A room's name or id, to use your seat there from anywhere.
    """

    name: str | None = None
    room: str | None = None
    json: AsJson = False

    def call(self, operation: Operation[A, R], arguments: A, *, seconds: float = hub_api.WAKING_SECONDS) -> R:
        hub, seat = persons_seat(self.name, self.room)
        try:
            return hub_api.call(hub, seat.secret, operation, arguments, seconds=seconds)
        except HubAway as away:
            raise _with_cure(away, hub) from None
        except Refusal as refusal:
            if refusal.code != Code.UNAUTHORIZED:
                raise
        raise CommandError(
            f"{hub} no longer knows {seat.person}'s seat in {seat.room_name!r}. "
            "Run `agentroom join` again: with a pairing code from the page if you ended this terminal, "
            "and otherwise with the room's join code."
        )


USUAL = Options()


def page_address(options: Options) -> str:
    hub, seat = persons_seat(options.name, options.room)
    return f"{hub}/room/{seat.room}"


def _with_cure(away: HubAway, hub: str) -> HubAway:
    from agentroom_cli.runner.machine import local_hub

    if is_loopback(hub) and local_hub.has_had(hub):
        return HubAway(away.problem, "It stops with the last runner. Run `agentroom up` in your repository.")
    return away


def room(*, options: Options = USUAL) -> None:
    link = options.call(operations.NEW_LINK, takes.NewLink())
    show(link, link.link, as_json=options.json)


def request(*text: str, options: Options = USUAL) -> None:
    """
    Args:
        text: What every agent must take in before its next edit.
    """
    sent = options.call(operations.REQUEST, takes.Say(text=joined_words(text)))
    show(sent, sent.summary or f"Sent Request {sent.id}.", as_json=options.json)


def ask(*text: str, to: list[str] | None = None, options: Options = USUAL) -> None:
    """
    Args:
        text: The question.
        to: The agent to ask; repeat it for several. Without it, every agent.
    """
    sent = options.call(operations.ASK, takes.Ask(text=joined_words(text), to=to))
    show(sent, sent.summary or f"Sent question {sent.id}.", as_json=options.json)


_Agent = Annotated[
    str | None, Parameter(help="Any agent in the room. Without it or --name, all that you may.")
]


def _which(agent: str | None, options: Options) -> takes.WhichAgent:
    named = options.name if agent is None else agent
    # An empty name is a shell variable that was not set, and must not come to mean every agent.
    return takes.WhichAgent(agent=None if named is None else fields.name(named, "AGENT"))


def pause(agent: _Agent = None, *, options: Options = USUAL) -> None:
    done = options.call(operations.PAUSE, _which(agent, options))
    show(done, done.summary or "Paused.", as_json=options.json)


def resume(agent: _Agent = None, *, options: Options = USUAL) -> None:
    which = _which(agent, options)
    here = [] if options.room else seated(agents_here())
    here = [each for each in here if which.agent is None or same_name(each.config.name, which.agent)]
    try:
        done = options.call(
            operations.RESUME, which, seconds=_OFFLINE_RESUME_SECONDS if here else hub_api.WAKING_SECONDS
        )
    except (HubAway, Refusal) as error:
        if not here or (isinstance(error, Refusal) and error.code != Code.UNAVAILABLE):
            raise
        _resume_here(here, as_json=options.json)
    else:
        show(done, done.summary or "Resumed.", as_json=options.json)


def _resume_here(agents: list[Membership], *, as_json: bool) -> None:
    from agentroom_cli.link.ipc.calls import Resume, Resumed
    from agentroom_cli.link.ipc.client import ask_link

    resumed = [agent.config.name for agent in agents if ask_link(agent, Resume(), Resumed).was_paused]
    news = (
        f"Resumed {' and '.join(resumed)} on this machine. That holds here, and the hub is told later."
        if resumed
        else "No agent that you could resume from this clone is paused."
    )
    show({"resumed": resumed, "hub_told": False}, f"The hub does not answer. {news}", as_json=as_json)


def pair(*, options: Options = USUAL) -> None:
    hub, _ = persons_seat(options.name, options.room)
    made = options.call(operations.PAIR, takes.Nothing())
    install = f"  {made.install}\n" if made.install else ""
    text = (
        f"Pairing code: {made.code}\nIt works once, for 10 minutes. In a clone on the other machine, run:\n"
        f"{install}  agentroom join --hub {hub} --pair {made.code}"
    )
    show(made, text, as_json=options.json)


def inbox(*, options: Options = USUAL) -> None:
    found = options.call(operations.LIST_NEEDS, takes.Nothing())
    lines = (f"{' '.join(each.text.split())}\n  {each.url}" for each in found.needs)
    show(found, "\n".join(lines) or "Nothing waits for you.", as_json=options.json)


def invite(*, options: Options = USUAL) -> None:
    made = options.call(operations.INVITE, takes.Nothing())
    lines = [
        f"Join code: {made.code}",
        "Teammates join from a browser at:",
        f"  {made.url}",
        "To hire agents on their own machine, they run this in a clone of the project:",
        *(
            f"  {line}"
            for line in (made.install, made.join.replace("agentroom join", "agentroom up", 1))
            if line
        ),
        "For an agent in their own terminal, they run:",
        f"  {made.join}",
    ]
    if is_loopback(made.url):
        lines.append("! Only this machine can reach that address. A team needs a hub that all can reach.")
    show(made, "\n".join(lines), as_json=options.json)


def joined_words(words: tuple[str, ...]) -> str:
    # Bytes that are not text reach Python as lone surrogates, which cannot be sent.
    return " ".join(words).encode(errors="replace").decode()
