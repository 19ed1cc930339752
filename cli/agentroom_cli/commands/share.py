"""`agentroom share`, `unshare` and `visible-files`."""

import itertools
import os
import shlex
import sys
from pathlib import Path

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import working_tree
from agentroom_cli.git.process import git
from agentroom_cli.hub_api import HubAway
from agentroom_cli.identity.membership import Membership
from agentroom_cli.identity.select import one_rooms_agents, persons_seat
from agentroom_cli.link.ipc.client import link_status
from agentroom_cli.sharing import rules
from agentroom_cli.sharing.index import Index
from agentroom_cli.sharing.rules import Rules
from agentroom_cli.sharing.shared_files import SharedFiles
from agentroom_cli.terminal.output import AsJson, show
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import hidden, patterns
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.patterns import Pattern, fold
from agentroom_hub.protocol.quoting import listed
from agentroom_hub.protocol.records import Access


def share(*pattern: str, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        pattern: Files, folders or patterns such as 'src/**/*.sql', from the current folder.
        name: An agent of this clone, where it has several in different rooms.
    """
    agents = one_rooms_agents(name)
    wanted = _read(pattern)
    with rules.changing(agents[0]) as ours:
        for each in wanted:
            ours.share(each)
    visible = _refresh(agents)
    notes = [
        _describe_idle(each, agents[0].project_folder, ours) for each in wanted if not _matches(each, visible)
    ]
    if working_tree(Path()) != agents[0].project_folder:
        notes.append(
            f"! Files are read from the main worktree, {agents[0].project_folder}, and not from this one."
        )
    for agent in agents:
        if not agent.is_worktree_agent:
            link_status(agent)
    _report(agents[0], visible, notes, as_json=json)


def unshare(*pattern: str, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        pattern: What to stop sharing, or to take out of a wider pattern. Grants of such files end too.
        name: An agent of this clone, where it has several in different rooms.
    """
    agents = one_rooms_agents(name)
    unwanted = _read(pattern)
    with rules.changing(agents[0]) as ours:
        readable = list(SharedFiles(agents[0].project_folder, ours).shared())
        named = set(map(fold, ours.shared))
        for each in unwanted:
            ours.unshare(each)
    visible, notes = _refresh(agents), []
    try:
        for grant in _grants(agents):
            readable.append(grant.path)
            if any(map(patterns.parse(grant.path, literal=True).overlaps, unwanted)):
                hub, seat = persons_seat(grant.keeper, None)
                hub_api.call(hub, seat.secret, ops.ANSWER_ACCESS, takes.AnswerAccess(grant.id, grant=False))
                notes.append(f"✓ {grant.asker} can no longer read {grant.path}")
    except HubAway as away:
        raise CommandError(
            f"That is no longer shared, but any grants still stand. {away} Then run this again."
        ) from None
    # Someone who mistypes here would otherwise walk away believing a file to be private.
    notes += (
        f"! {each.text} matches no file that was visible.{_describe_depth(each, readable)}"
        for each in unwanted
        if fold(each.text) not in named and not _matches(each, readable)
    )
    _report(agents[0], visible, notes, as_json=json)


def visible_files(*, name: str | None = None, json: AsJson = False) -> None:
    """
    Args:
        name: An agent of this clone, where it has several in different rooms.
    """
    agents = one_rooms_agents(name)
    shared_files = SharedFiles(agents[0].project_folder, rules.rules_of(agents[0]))
    files = [path for path, file in shared_files.shared().items() if file.is_text()]
    try:
        granted = [
            each for each in _grants(agents) if (file := shared_files.find(each.path)) and file.is_text()
        ]
    except HubAway:
        granted = []
        print("The hub does not answer, so files granted to single agents are not listed.", file=sys.stderr)
    if not (lines := [*files, *(f"{each.path}\t(granted to {each.asker})" for each in granted)]) and not json:
        print("Nothing is visible. `agentroom share PATTERN` shares files.", file=sys.stderr)
    else:
        show({"files": files, "granted": granted}, "\n".join(lines), as_json=json)


def _matches(pattern: Pattern, paths: list[str]) -> bool:
    return any(pattern.overlaps(patterns.parse(path, literal=True)) for path in paths)


def _describe_depth(pattern: Pattern, paths: list[str]) -> str:
    """In .gitignore a bare name matches in every folder, and people expect the same here."""
    deeper = f"**/{pattern.text}"
    if "/" in pattern.text or _matches(pattern, paths) or not _matches(patterns.parse(deeper), paths):
        return ""
    return f" It looks in the top folder only; {shlex.quote(deeper)} looks in all."


def _describe_idle(pattern: Pattern, root: Path, ours: Rules) -> str:
    if in_the_way := [each for each in ours.withheld if patterns.parse(each).overlaps(pattern)]:
        why = f"You took out {listed(in_the_way)}, which stays out until you share that same pattern."
    else:
        why = _describe_depth(pattern, SharedFiles(root, ours).shareable()).strip() or (
            f"Either none matches, or they are of the kinds never shared: {hidden.KINDS}."
        )
    return f"! {pattern.text} makes no file visible now. {why}"


def _read(typed: tuple[str, ...]) -> list[Pattern]:
    """From the current folder, as the shell will have meant any that it expanded."""
    if not typed:
        raise CommandError("Name a file, a folder or a pattern, such as 'src/**/*.sql'.")
    root = working_tree(Path())
    here, found = os.fsdecode(git(Path(), "rev-parse", "--show-prefix").stdout).removesuffix("\n"), []
    for text in (each.strip("\ufeff \t\r\n").encode(errors="replace").decode() for each in typed):
        if not text:
            raise CommandError("One of the patterns is empty.")
        # Taken as a name, it would leave shared the very files that it was meant to keep out.
        if text.startswith("!") and not os.path.lexists(text):
            raise CommandError(f"{text!r}: a pattern cannot be negated. `agentroom unshare` takes files out.")
        text = _from_root(text, root) if text.startswith(("/", "~/", "../")) else here + text
        found.append(patterns.parse(text + "/" * os.path.isdir(root / text)))  # noqa: PTH112
    return found


def _from_root(text: str, root: Path) -> str:
    """Links are followed as far as the root and no further: a link inside is shared under its own name."""
    path = Path(os.path.normpath(Path(text).expanduser().absolute()))
    for folder in [*reversed(path.parents), path]:
        if os.path.realpath(folder) == str(root):
            return path.relative_to(folder).as_posix() + "/" * text.endswith("/")
    raise CommandError(f"{text!r} is outside this clone, {root}.")


def _refresh(agents: list[Membership]) -> list[str]:
    """Indexes now, so that the first question need not wait for it. Gives the paths that are visible."""
    files = SharedFiles(agents[0].project_folder, rules.rules_of(agents[0])).shared()
    for folder in {agent.link_folder for agent in agents}:
        with Index.open(folder) as index:
            for step in itertools.count():
                if index.update(files, seconds=0.2):
                    break
                if step == 5:
                    print(f"Indexing {len(files):,} files…", file=sys.stderr)
    return [path for path, file in files.items() if file.is_text()]


def _grants(agents: list[Membership]) -> list[Access]:
    config, names = agents[0].config, {agent.config.name for agent in agents}
    standing = hub_api.call(config.hub, config.token, ops.LIST_ACCESS, takes.Nothing(), seconds=10).access
    return [each for each in standing if each.keeper in names and each.status == "granted"]


def _report(agent: Membership, visible: list[str], notes: list[str], *, as_json: bool) -> None:
    ours = rules.rules_of(agent)
    less = f", less {listed(ours.withheld)}" if ours.withheld else ""
    state = f"Shared with the room: {listed(ours.shared)}{less}." if ours.shared else "Nothing is shared."
    count = f" Visible files: {len(visible):,}. `agentroom visible-files` lists them." if ours.shared else ""
    data = {"shared": ours.shared, "withheld": ours.withheld, "visible": len(visible)}
    show(data, "\n".join([*notes, state + count]), as_json=as_json)
