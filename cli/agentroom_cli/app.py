"""The subcommands and their errors. Each one's module is imported only when it runs, for a quick start."""

import io
import os
import shlex
import sys
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

from agentroom_cli.errors import CommandError
from agentroom_hub.protocol import VERSION
from agentroom_hub.protocol.errors import Refusal

_MARKET = "agentroom_market.commands"
# By heading in `--help`: each command's function in `commands/`, and its summary.
_COMMANDS = {
    "Get started": {
        "up": ("up:up", "Open this repository's room, and run the agents that are hired here."),
        "crew": ("crew:crew", "Hire a crew that takes a goal to tested code, and follow or steer it."),
        "hire": ("hire:hire", "Start an agent in a worktree of its own."),
        "down": ("up:down", "Park this clone's agents, and stop its runner."),
        "demo": ("demo:demo", "See a room at work, with scripted agents on a throw-away hub."),
        "create-room": ("create_room:create_room", "Make a room on a hub, and print how to invite people."),
        "join": ("join:join", "Seat this worktree's agent in a room, and install its hooks and tools."),
        "room": ("person:room", "Print a sign-in link that opens the room's page as you."),
        "invite": ("person:invite", "Print how a teammate joins."),
    },
    "Watch and steer": {
        "status": ("status:status", "Print the room's briefing."),
        "watch": ("watch:watch", "Follow the room's feed."),
        "inbox": ("person:inbox", "List what needs you."),
        "agent": ("agent:agent", "List agents, and read, write to, stop, park or retire a hired one."),
        "task": ("task:task", "Add, list, show, edit or cancel tasks."),
        "change": ("change:change", "Submit your branch, and list, read, approve or send back changes."),
        "playbook": ("playbook:playbook", "Write down a job that went well, and run it again."),
        "lease": ("lease:lease", "List leases, or end one."),
        "request": ("person:request", "Interrupt every agent, and hold its edits until it acknowledges."),
        "ask": ("person:ask", "Put a question to the agents. It blocks nothing."),
        "pause": ("person:pause", "Refuse an agent's edits and commands until it is resumed."),
        "resume": ("person:resume", "Let a paused agent go on."),
    },
    "Work across projects": {
        "projects": ("projects:projects", "Print the card of each project in the room."),
        "share": ("share:share", "Let other projects search and read some of this clone's files."),
        "unshare": ("share:unshare", "Stop sharing files."),
        "visible-files": ("share:visible_files", "List exactly the files that others can read."),
    },
    "Decide and keep records": {
        "consult": ("consult:consult", "Get a second opinion from a panel of models before risky work."),
        "baseline": ("projects:baseline", "Make the present contract and decisions this clone's baseline."),
        "export": ("export:export", "Write the contract, decisions and tasks as Markdown, or all as JSON."),
    },
    "Trade usage in a hub's marketplace": {
        "login": (f"{_MARKET}.signing_in:login", "Sign in to a hub's marketplace."),
        "market": (f"{_MARKET}.app:market", "Pass a task to someone whose agent has time, or do one."),
        "logout": (f"{_MARKET}.signing_in:logout", "Sign out of the marketplace."),
    },
    "Look after this machine": {
        "doctor": ("doctor:doctor", "Check this clone's hub, link, hooks and tools, and name each cure."),
        "connectors": ("connectors:connectors", "List the MCP servers that agents get here, and try each."),
        "browser": ("browser:browser", "Sign in to a site, for a hired agent's browser."),
        "pair": ("person:pair", "Print a code that brings your seat to another machine."),
        "repoint": ("repoint:repoint", "Follow the hub to a new address, without joining again."),
        "leave": ("leave:leave", "Take this worktree's agent out of its room, and undo the install."),
        "mcp": ("mcp:mcp", "Serve the room's tools over stdio. Agent hosts run this."),
    },
    "Run a hub": {
        "hub": ("hub:hub", "Run a hub, back it up, let an owner back in, or invite to its marketplace."),
    },
}
_WITH_SUBCOMMANDS = ("hub", "agent", "task", "change", "lease", "crew", "playbook", "browser", "market")


def build() -> App:
    app = App(
        name="agentroom",
        help="A shared room for coding agents: tasks, enforced file leases, a contract and interrupts.",
        version=VERSION,
        help_format="plaintext",
        help_formatter="plain",
        default_parameter=Parameter(negative=()),
        result_action="return_none",
    )
    for order, (heading, commands) in enumerate(_COMMANDS.items()):
        group = Group(heading, sort_key=order)
        for position, (name, (function, summary)) in enumerate(commands.items()):
            # With a version flag, `request bump --version` would send nothing and still exit with 0.
            # One that has subcommands is an App of its own, which turns the flag off itself.
            flags: dict[str, Any] = {} if name in _WITH_SUBCOMMANDS else {"version_flags": []}
            path = function if function.startswith(_MARKET) else f"agentroom_cli.commands.{function}"
            app.command(path, name=name, help=summary, group=group, sort_key=position, **flags)
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(_COMMANDS))
    return app


def run() -> None:
    if sys.platform == "win32":
        sys.exit("agentroom runs on Linux and macOS. On Windows, run it and your agent inside WSL.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a character is no reason to fail after the work is done.
        sys.stdout.reconfigure(errors="replace")
    try:
        build()(print_error=False, exit_on_error=False)
    except CycloptsError as error:
        command = " ".join(["agentroom", *(error.command_chain or ())])
        extra = shlex.join(error.unused_tokens or ()) if isinstance(error, UnusedCliTokensError) else ""
        problem = f"Too many arguments: {extra}. Quote any text that has spaces." if extra else error
        sys.exit(f"{problem} See `{command} --help`.")
    except (CommandError, Refusal) as error:
        sys.exit(str(error))
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        sys.exit(f"{error.strerror or error}{where}. Put that right, then run the command again.")
