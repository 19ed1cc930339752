"""Who sits on a panel, and in what pattern they talk."""

import re
import shutil
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from agentroom_cli.errors import CommandError
from agentroom_cli.git.clone import Clone, is_tracked
from agentroom_cli.home import FOLDER
from agentroom_hub.protocol import fields, limits
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.patterns import fold

T = TypeVar("T")

PanelPattern = Literal["draft_review_revise", "parallel_opinion", "deliberation"]
Runtime = Literal["claude-cli", "codex-cli", "anthropic-api", "openai-api"]

DEFAULT = "plan"
_FILE_BYTES = 256 * limits.KIB


class Advisor(Struct, kw_only=True, forbid_unknown_fields=True):
    name: str
    runtime: str
    model: str = ""
    role: str = ""
    weight: Annotated[float, Meta(ge=0, le=1000)] = 1
    can_block: bool = True
    # In seconds, for each of its turns.
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 300
    base_url: str = ""
    api_key_env: str = ""

    def __post_init__(self) -> None:
        """No message repeats `base_url` or `api_key_env`, into which a key may have been pasted."""
        self.name = fields.name(self.name, "name")
        self.runtime = one_of(Runtime, self.runtime, "`runtime`")
        self.model, self.role = self.model.strip(), self.role.strip()
        self.base_url, self.api_key_env = self.base_url.strip(), self.api_key_env.strip()
        if not re.fullmatch(r"(\w[!-~]*)?", self.model):
            raise CommandError("`model` must be one word that starts with a letter or digit.")
        if self.runtime.endswith("-api") and not self.model:
            raise CommandError(f"`model` is missing, and {self.runtime} has no default.")
        if not re.fullmatch(r"([A-Za-z_]\w{0,63})?", self.api_key_env, re.ASCII):
            raise CommandError("`api_key_env` must be the name of an environment variable, and not a key.")
        url = urlsplit(self.base_url)
        if self.base_url and not (url.scheme in ("http", "https") and url.hostname and url.port != 0):
            raise CommandError("`base_url` must be an address that starts with https:// or http://.")
        if "@" in url.netloc or url.query:
            raise CommandError("`base_url` must hold no password or query. Give a key through `api_key_env`.")

    @property
    def anthropic_url(self) -> str:
        """Anthropic's clients add the `/v1` themselves."""
        return self.base_url.rstrip("/").removesuffix("/v1")

    @property
    def label(self) -> str:
        return f"{self.name} ({self.runtime})"


class Profile(Struct):
    name: str
    pattern: str
    advisors: list[Advisor]


class _Table(Struct, forbid_unknown_fields=True):
    advisors: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=limits.ADVISORS)]
    pattern: str = "draft_review_revise"

    def __post_init__(self) -> None:
        self.pattern = one_of(PanelPattern, self.pattern, "`pattern`")


class _File(Struct, forbid_unknown_fields=True):
    profiles: dict[str, Any] = {}


_BUILT_IN: dict[str, tuple[PanelPattern, dict[str, str]]] = {
    "plan": (
        "draft_review_revise",
        {
            "planner": "Draft the smallest plan that does the whole job.",
            "critic": "Find what the plan misses or would break.",
        },
    ),
    "quick": ("parallel_opinion", {"advisor": "Give a short second opinion, with its main risk."}),
    "debug": (
        "deliberation",
        {
            "investigator": "Find the likeliest cause from the evidence.",
            "sceptic": "Look for other causes, and for the experiment that tells them apart.",
        },
    ),
    "review": (
        "parallel_opinion",
        {
            "correctness": "Look for faults, edge cases and security holes.",
            "design": "Judge simplicity, fit with the codebase, and the tests.",
        },
    ),
}


def one_of(choices: object, typed: str, what: str) -> str:
    for choice in get_args(choices):
        if re.split(r"[\s_-]+", fold(typed).strip()) == re.split("[_-]", choice):
            return str(choice)
    raise CommandError(f"{what} is {typed[:40]!r}, which is none of {', '.join(get_args(choices))}.")


def choose(name: str, file: Path | None, root: Path) -> Profile:
    source = (file or Path.home() / FOLDER / "profiles.toml").expanduser()
    own = _read(source, root) if file or source.exists() else {}
    wanted = fold(name).strip()
    if wanted in own:
        return own[wanted]
    if wanted in _BUILT_IN:
        return _built_in(wanted)
    known = ", ".join(dict.fromkeys([*own, *_BUILT_IN]))
    raise CommandError(
        f"There is no profile called {name[:64]!r}. There are {known}; your own go in {source}."
    )


def _built_in(name: str) -> Profile:
    """Two makers' models disagree more usefully than one's, so both hosts sit where both are installed."""
    hosts = [f"{program}-cli" for program in ("claude", "codex") if shutil.which(program)]
    if not hosts:
        raise CommandError(
            f"The built-in profile {name} needs `claude` or `codex` on the PATH. Install one, "
            f"or write a profile with an API runtime in ~/{FOLDER}/profiles.toml."
        )
    pattern, roles = _BUILT_IN[name]
    advisors = [
        Advisor(name=who, runtime=hosts[place % len(hosts)], role=role)
        for place, (who, role) in enumerate(roles.items())
    ]
    return Profile(name, pattern, advisors)


def _read(file: Path, root: Path) -> dict[str, Profile]:
    if file.is_file() and is_tracked(file) and Clone.around(file.resolve().parent).root == root:
        raise CommandError(
            f"{file} is tracked in this repository, so a teammate's commit could change where your keys go. "
            f"Read it, then copy it to ~/{FOLDER}/profiles.toml or another place outside the repository."
        )
    try:
        if file.stat().st_size > _FILE_BYTES:
            raise CommandError(f"{file} is larger than the limit of {_FILE_BYTES // limits.KIB} KiB.")
        document = tomllib.loads(file.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise CommandError(f"{file} is not in UTF-8. Save it as that.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise CommandError(f"{file} cannot be read: {getattr(error, 'strerror', error)}.") from None
    profiles: dict[str, Profile] = {}
    for written, values in _check(document, _File, str(file)).profiles.items():
        place, name = f"{file}, [profiles.{written}]", fold(written).strip()
        if name in profiles:
            raise CommandError(f"{place}: another profile has this name, apart from case.")
        table = _check(values, _Table, place)
        advisors: dict[str, Advisor] = {}
        for number, each in enumerate(table.advisors, 1):
            advisor = _check(each, Advisor, f"{place}, advisor {number}")
            if advisors.setdefault(fold(advisor.name), advisor) is not advisor:
                raise CommandError(f"{place}, advisor {number}: another advisor is called {advisor.name}.")
        profiles[name] = Profile(name, table.pattern, list(advisors.values()))
    return profiles


def _check(values: object, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(values, kind)
    except (msgspec.ValidationError, CommandError, Refusal) as error:
        raise CommandError(f"{place}: {str(error).removesuffix('.')}.") from None
