"""One adapter's process, and the one session that it holds."""

import asyncio
import logging
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from agentroom_cli.errors import CommandError
from agentroom_cli.runner.acp import failures, messages
from agentroom_cli.runner.acp.failures import AdapterEnded
from agentroom_cli.runner.machine.processes import Processes
from agentroom_cli.waiting import within
from agentroom_hub.protocol import VERSION, quoting

log = logging.getLogger(__name__)

T = TypeVar("T")
Json = dict[str, Any]
_EXIT_SECONDS = 1
_WATCH_SECONDS = 0.5
# The host reads and writes files and runs commands itself, under its own rules and our hooks.
_HELLO = {
    "protocolVersion": 1,
    "clientInfo": {"name": "agentroom", "version": VERSION},
    "clientCapabilities": {"elicitation": {"form": {}}},
}


class Listener(Protocol):
    def on_update(self, update: Json) -> None: ...

    def on_auth(self, auth: messages.Auth) -> None: ...

    async def permit(self, request: messages.PermissionRequest) -> Json: ...

    async def elicit(self, request: messages.Elicitation) -> Json: ...


@asynccontextmanager
async def start_adapter(
    processes: Processes,
    command: list[str],
    environment: Mapping[str, str],
    tree: Path,
    errors: Path,
    listener: Listener,
    *,
    start_folder: Path | None = None,
) -> AsyncIterator["Session"]:
    """Afterwards nothing that it started is left."""
    await asyncio.to_thread(_import_connection)
    with errors.open("wb") as stderr:
        try:
            child = await asyncio.create_subprocess_exec(
                *command,
                cwd=start_folder or tree,
                env={**processes.environment, **environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(f"Its adapter cannot be run ({error.strerror}).") from None
    session = Session(child, tree, errors, listener)
    try:
        yield session
    finally:
        try:
            await session.close()
        finally:
            await processes.end_all(child.pid)


def _import_connection() -> None:
    """It loads pydantic, so it waits for a runner's first agent."""
    # The package's `__init__` is not run, since it builds a model of every message, and we use none.
    if spec := find_spec("acp"):
        sys.modules.setdefault("acp", module_from_spec(spec))
    import_module("acp.connection")


class Session:
    def __init__(
        self, child: asyncio.subprocess.Process, tree: Path, errors: Path, listener: Listener
    ) -> None:
        from acp.connection import Connection

        assert child.stdin is not None
        self.id = ""
        self.pid = child.pid
        self._child, self._input = child, child.stdin
        self._tree = tree
        self._errors = errors
        self._listener = listener
        self._connection = Connection(self._receive, child.stdin, child.stdout)
        self._agent = messages.Initialized()
        self._opened = messages.SessionOpened()
        # A session that is loaded is replayed first, and the conversation has all of that already.
        self._is_loading = False

    @property
    def has_ended(self) -> bool:
        return self._child.returncode is not None

    @property
    def can_steer(self) -> bool:
        return "steering" in (self._agent.meta or {})

    async def initialize(self) -> None:
        self._agent = await self._ask("initialize", _HELLO, messages.Initialized)

    async def begin(self, setup: Json) -> None:
        """`setup` has the session's `mcpServers` and `_meta`."""
        self._opened = await self._ask(
            "session/new", {"cwd": str(self._tree), **setup}, messages.SessionOpened
        )
        self.id = self._opened.session_id

    async def resume(self, id: str, setup: Json) -> bool:
        """False if the agent has no way to."""
        can = self._agent.agent_capabilities
        if not (can.load_session or "resume" in can.session_capabilities):
            return False
        method = "session/resume" if "resume" in can.session_capabilities else "session/load"
        self._is_loading = True
        try:
            wanted = {"sessionId": id, "cwd": str(self._tree), **setup}
            self._opened, self.id = await self._ask(method, wanted, messages.SessionOpened), id
        finally:
            self._is_loading = False
        return True

    async def set_mode(self, mode: str) -> bool:
        """False if the agent has no such mode."""
        if not (self._opened.modes and mode in (each.id for each in self._opened.modes.available_modes)):
            return False
        await self._ask("session/set_mode", {"sessionId": self.id, "modeId": mode}, Json)
        return True

    def models(self) -> tuple[str, list[str]]:
        """The present one, and all that it offers."""
        if (option := self._model_option()) is None:
            return "", []
        values = (value.value for each in option.options for value in each.options or [each])
        return str(option.current_value), list(values)

    async def set_model(self, model: str) -> None:
        if (option := self._model_option()) is None:
            raise CommandError(
                "Its host offers no choice of model.", "Retire it, and hire one without a model."
            )
        offered = self.models()[1]
        value = next((each for each in offered if each.casefold() == model.casefold()), model)
        try:
            await self._ask(
                "session/set_config_option",
                {"sessionId": self.id, "configId": option.id, "value": value},
                Json,
            )
        except (AdapterEnded, failures.LoginProblem):
            raise
        except CommandError:
            cure = f"Retire it, and hire one with any of {quoting.listed(offered, 12)}."
            raise CommandError(f"Its host has no model {quoting.inline(model)}.", cure) from None
        option.current_value = value

    def _model_option(self) -> messages.ConfigOption | None:
        return next((each for each in self._opened.config_options or [] if each.category == "model"), None)

    async def prompt(self, text: str) -> messages.TurnEnd:
        return await self._ask("session/prompt", self._words(text), messages.TurnEnd)

    async def steer(self, text: str) -> bool:
        """Whether the text went into the running turn. If not, it needs a turn of its own."""
        wanted = self._words(text) | {"_meta": {"steering": {"idleBehavior": "promptRequired"}}}
        with suppress(CommandError):
            return (await self._ask("_session/steering", wanted, Json)).get("outcome") == "injected"
        return False

    def _words(self, text: str) -> Json:
        return {"sessionId": self.id, "prompt": [{"type": "text", "text": text}]}

    async def cancel(self) -> None:
        with suppress(OSError, TimeoutError):
            await within(self._connection.send_notification("session/cancel", {"sessionId": self.id}), 1)

    async def close(self) -> None:
        """Gives the host a moment in which to save its session."""
        if self.id:
            await self.cancel()
        with suppress(OSError, TimeoutError):
            await within(self._connection.close(), _EXIT_SECONDS)
        self._input.close()
        with suppress(TimeoutError):
            await within(self._child.wait(), _EXIT_SECONDS)

    def ending(self) -> AdapterEnded:
        with self._errors.open("rb") as file:
            file.seek(max(self._errors.stat().st_size - 1000, 0))
            last = file.read().decode(errors="replace").strip().rpartition("\n")[2]
        return AdapterEnded("Its adapter ended by itself.", f"Its last words were: {last}" if last else "")

    async def _ask(self, method: str, params: Json, kind: type[T]) -> T:
        from acp.exceptions import RequestError

        asking = asyncio.create_task(self._connection.send_request(method, params))
        try:
            # A child of the adapter may hold its output open, so the end of that is no sure sign.
            while not (await asyncio.wait([asking], timeout=_WATCH_SECONDS))[0]:
                if self.has_ended:
                    raise self.ending()
            return msgspec.convert(asking.result() or {}, kind)
        except RequestError as error:
            raise failures.of_error(error) from None
        except OSError:
            raise self.ending() from None
        except msgspec.ValidationError as error:
            raise CommandError(f"Its adapter's answer to {method} is not ACP: {error}.") from None
        finally:
            asking.cancel()

    async def _receive(self, method: str, params: Any, is_notification: bool) -> Json | None:
        from acp.exceptions import RequestError

        try:
            match method, params:
                case "session/update", {"update": dict(update)} if not self._is_loading:
                    self._listener.on_update(update)
                case "_auth/status_update", _:
                    self._listener.on_auth(msgspec.convert(params, messages.AuthUpdate).auth_status)
                case "session/request_permission", _:
                    return await self._listener.permit(msgspec.convert(params, messages.PermissionRequest))
                case "elicitation/create", _:
                    return await self._listener.elicit(msgspec.convert(params, messages.Elicitation))
                case _ if not is_notification:
                    raise RequestError.method_not_found(method)
        except msgspec.ValidationError as error:
            log.debug("An adapter's %s could not be read: %s", method, error)
            if not is_notification:
                raise RequestError.invalid_params({"details": str(error)}) from None
        return None
