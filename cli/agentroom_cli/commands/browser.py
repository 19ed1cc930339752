"""`agentroom browser`: the profiles whose sign-ins hired agents can be given."""

import asyncio
import subprocess
from pathlib import Path

from cyclopts import App

from agentroom_cli.errors import CommandError
from agentroom_cli.files import write_atomically
from agentroom_cli.git.clone import Clone
from agentroom_cli.network import is_loopback
from agentroom_cli.runner import toml_files
from agentroom_cli.runner.browser import playwright, profiles
from agentroom_cli.runner.folder import RunnerFolder
from agentroom_cli.runner.machine.packages import node
from agentroom_cli.terminal.output import AsJson, say, show
from agentroom_hub.protocol import limits, quoting
from agentroom_hub.protocol.browsing import profile_name

browser = App(name="browser", version_flags=[])

# By the words in Playwright's error.
_CAUSES = {
    "XServer": "It needs a screen, and this terminal has none.",
    "net::ERR_": "That address does not answer. Start the app, or mend the address.",
    "storageState": "The browser was quit. Close only its window, or press Enter here.",
}


def _folder() -> RunnerFolder:
    return RunnerFolder.of(Clone.around(Path()))


@browser.command
def sign_in(profile: str, address: str = "", /) -> None:
    """Open a window in which you sign in, and keep that for this clone's agents.

    Args:
        profile: A name, such as admin. One that exists is opened as it was.
        address: The page to start on.
    """
    name, folder, settings = profile_name(profile), _folder(), toml_files.read_machine().browser
    file, program = profiles.file_of(folder, name), playwright.find_chromium(settings)
    if not file.exists() and len(profiles.names(folder)) >= limits.BROWSER_PROFILES:
        raise CommandError(f"A clone can have {limits.BROWSER_PROFILES} profiles.", "Forget one first.")
    folder.create()
    if not playwright.PACKAGE.folder.exists():
        say("Installing Playwright's MCP server, which is needed once.")
        asyncio.run(playwright.PACKAGE.install(_run_npm))
    say("Sign in in the window. Then close it, or press Enter here. Ctrl-C keeps nothing.")
    arguments = [
        str(playwright.PACKAGE.folder),
        program,
        "sandbox" * playwright.has_sandbox(settings),
        str(file) * file.exists(),
        _with_scheme(address.strip()),
    ]
    done = subprocess.run([node(), playwright.SCRIPTS / "sign_in.cjs", *arguments], capture_output=True)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()
        cause = next((text for sign, text in _CAUSES.items() if sign in said), said.partition("\n")[0])
        raise CommandError(f"Nothing was kept. {quoting.shorten(cause, 300)}")
    if profiles.is_empty(done.stdout):
        raise CommandError("Nothing was kept, since no site has stored a sign-in.")
    write_atomically(file, done.stdout, mode=0o600)
    say(f"✓ Kept as {name}. Give it to an agent with `agentroom hire --profile {name}`.")


def _with_scheme(address: str) -> str:
    if not address or "://" in address:
        return address
    return f"http://{address}" if is_loopback(f"//{address}") else f"https://{address}"


async def _run_npm(command: list[str], folder: Path) -> None:
    if await (await asyncio.create_subprocess_exec(*command, cwd=folder)).wait() != 0:
        raise CommandError("npm could not install it.", "Put right what it says above, and run this again.")


@browser.command(name="list")
def list_profiles(*, json: AsJson = False) -> None:
    """List this clone's profiles."""
    names = profiles.names(_folder())
    text = "\n".join(names) or "There is no profile. `agentroom browser sign-in NAME URL` makes one."
    show({"profiles": names}, text, as_json=json)


@browser.command
def forget(profile: str, /) -> None:
    """Delete a profile. A browser that is open stays signed in until its agent is parked."""
    name, folder = profile_name(profile), _folder()
    if name not in (known := profiles.names(folder)):
        raise CommandError(
            f"This clone has no browser profile {name}. It has {quoting.listed(known) or 'none'}."
        )
    profiles.file_of(folder, name).unlink()
    profiles.delete_copies(folder, name)
    say(f"✓ {name} is forgotten. An agent that was hired with it cannot start until you make it again.")
