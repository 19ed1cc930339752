"""The websocket to the hub. It carries calls, keeps the replica current, and knows when it is not."""

import asyncio
import itertools
import logging
import random
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from agentroom_cli import clock, network
from agentroom_cli.identity.membership import AgentConfig
from agentroom_cli.link.hub.replica import Replica
from agentroom_cli.link.part import Part
from agentroom_cli.link.saved_state import SavedState
from agentroom_cli.waiting import Signal, is_set_within, until_one_ends, within
from agentroom_hub.protocol import PROTOCOL
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol.decoding import decode
from agentroom_hub.protocol.errors import Code, ErrorBody, Refusal
from agentroom_hub.protocol.events import Event
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.frames import (
    Answered,
    Call,
    Hello,
    PresenceChanged,
    Refused,
    Reset,
    read_frame,
)
from agentroom_hub.protocol.operations import Operation, R
from agentroom_hub.protocol.records import Snapshot
from agentroom_hub.protocol.results import Result

log = logging.getLogger(__name__)

# The replica decides only while the hub has confirmed its head this recently.
TRUST_SECONDS = 30
CONFIRM_SECONDS = 10
# With the hook's own start, this keeps a silent hub from costing an edit more than 2 s.
HOOK_WAIT_SECONDS = 1.6
_SLOW_HUB_SECONDS = 3.4
_SNAPSHOT_SECONDS = 10
# A socket that leaves `head` unanswered for this long is dead.
_HEAD_SECONDS = 5
_LOST = "the connection was lost"
# A hub that can be reached between tries, and hangs up this often at one call, fails on that call.
_MOST_CUTS = 5
_TOO_SLOW = "it did not answer in time"
# How long a hook waits to see whether a hub that was away has come back.
_RECHECK_SECONDS = 0.2
_DISMISSED = "This agent is no longer in the room. Run `agentroom join` again, or `agentroom leave`."


class Disconnected(Exception):
    """The hub could not be asked. What was sent may or may not have happened."""


class ConnectionState(Struct):
    snapshot: Snapshot | None = None
    dismissed: bool = False


class Connection(Part):
    def __init__(self, hub: str, token: str, replica: Replica, *, dismissed: bool = False) -> None:
        self.replica = replica
        # Why the last attempt failed.
        self.problem = _DISMISSED if dismissed else ""
        # The hub has said that our token is no good: the agent was removed, or the room deleted.
        self.dismissed = dismissed
        self._hub, self._token = hub, token
        self._socket: ClientConnection | None = None
        self._calls: dict[int | str | None, asyncio.Future[bytes]] = {}
        self._refs = itertools.count(1)
        # Events that arrive while a snapshot is wanted. None once the replica follows by itself.
        self._held: list[Event] | None = []
        self._confirmed_at = self._failed_at = float("-inf")
        self._retry_now = asyncio.Event()
        self._confirm_now = asyncio.Event()
        # The hub has said hello on this socket.
        self._is_greeted = False
        # A call has timed out, and the hub has answered nothing since.
        self._is_silent = False
        self._changed = Signal()

    @classmethod
    def resumed(cls, config: AgentConfig, saved: SavedState) -> "Connection":
        state = saved.load(ConnectionState)
        replica = Replica(state.snapshot) if state.snapshot else Replica.blank(config.room, config.name)
        return cls(config.hub, config.token, replica, dismissed=state.dismissed)

    def state(self) -> ConnectionState:
        return ConnectionState(self.replica.snapshot(), self.dismissed)

    @property
    def is_current(self) -> bool:
        return clock.now() - self._confirmed_at < TRUST_SECONDS

    def hook_wait(self, seconds: float) -> float:
        """A hub that has stopped answering delays one hook, and not each that follows."""
        return min(seconds, _RECHECK_SECONDS) if self._is_silent else seconds

    async def current(self, seconds: float) -> bool:
        """Whether the replica may decide, for a hook: it gives up at once while the hub stays away."""
        if not self.is_current:
            known_away = clock.now() - self._failed_at < TRUST_SECONDS
            if self._confirmed_at > float("-inf"):
                # The machine has slept, and its connection has almost surely died without a word.
                self._drop()
            asked_at = clock.now()
            self._retry_now.set()

            def is_settled() -> bool:
                return self.is_current or self._failed_at > asked_at

            settled = await self.until(is_settled, _RECHECK_SECONDS if known_away else seconds)
            if not settled and self._is_greeted:
                # The hub is there, only slow.
                settled = await self.until(is_settled, _SLOW_HUB_SECONDS)
            if not settled:
                self._fail(self.problem or _TOO_SLOW)
        return self.is_current

    async def catch_up(self) -> None:
        """Returns once the replica has all that happened before now, or the hub is known to be away."""
        if await self.current(HOOK_WAIT_SECONDS):
            with suppress(Disconnected, Refusal):
                await self.call(ops.HEAD, takes.Nothing(), self.hook_wait(HOOK_WAIT_SECONDS))

    async def until(self, condition: Callable[[], object], seconds: float | None) -> bool:
        """Waits for a condition on the connection or the replica."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    await self._changed.next().wait()
        return bool(condition())

    async def call(self, operation: Operation[A, R], given: A, seconds: float, key: str | None = None) -> R:
        """Returns once the replica shows the result. A read, or a call with a key, outlasts a reconnect."""
        cuts = 0
        try:
            async with asyncio.timeout(seconds):
                while True:
                    if not self.is_current:
                        self._retry_now.set()
                    await self.until(lambda: self.is_current or self.dismissed, None)
                    if self.dismissed:
                        raise Refusal(Code.UNAUTHORIZED, self.problem)
                    try:
                        return await self._ask(operation, given, key)
                    except Disconnected as error:
                        cuts += error.args == (_LOST,)
                        if cuts >= _MOST_CUTS:
                            raise Refusal(Code.INVALID, "The hub hangs up at this call each time.") from None
                        if not (key or operation.reads):
                            raise
                        await asyncio.sleep(random.uniform(0.05, 0.3))
        except TimeoutError:
            # It may only be slow, and the replica is as good as before. The next confirmation finds out.
            self._is_silent = True
            self._confirm_now.set()
            raise Disconnected(self.problem or _TOO_SLOW) from None

    async def _ask(self, operation: Operation[A, R], given: A, key: str | None = None) -> R:
        socket, ref = self._socket, next(self._refs)
        if socket is None:
            raise Disconnected(self.problem)
        answer = self._calls[ref] = asyncio.get_running_loop().create_future()
        try:
            call = Call(ref, operation.name, msgspec.Raw(msgspec.json.encode(given)), key)
            await socket.send(msgspec.json.encode(call), text=True)
            result = decode(await answer, operation.result)
        except WebSocketException as error:
            raise Disconnected(str(error)) from None
        finally:
            del self._calls[ref]
        if isinstance(result, Result):
            await self.until(lambda: self.replica.seq >= result.seq or self._socket is not socket, None)
        return result

    async def follow(self, follower: Part) -> None:
        failures = 0
        while True:
            started_at = clock.now()
            self._retry_now.clear()
            try:
                await self._run_socket(follower, failures)
            except (OSError, WebSocketException, Disconnected, Refusal, msgspec.DecodeError) as error:
                self._lose(error)
            failures = 0 if clock.now() - started_at > CONFIRM_SECONDS else failures + 1
            # The jitter keeps a restarted hub from meeting all of its links at once.
            pause = random.uniform(0.5, 1) * (60 if self.dismissed else min(0.1 * 2 ** min(failures, 9), 5))
            await is_set_within(self._retry_now, pause)

    async def _run_socket(self, follower: Part, failures: int) -> None:
        if self._held:
            self._held.clear()
        position = f"?after={self.replica.seq}&epoch={self.replica.epoch}" if self._held is None else ""
        url = f"ws{self._hub.removeprefix('http')}/ws{position}"
        headers = {"Authorization": f"Bearer {self._token}"}
        # The library's pings are off, because our calls of `head` do their job and confirm the replica.
        connecting = connect(
            url,
            additional_headers=headers,
            open_timeout=5,
            close_timeout=1,
            max_size=None,
            ping_interval=None,
            compression=None,
            **network.socket_options(url, failures),
        )
        async with connecting as self._socket:
            await until_one_ends(self._listen(self._socket, follower), self._keep_confirming(follower))

    async def _listen(self, socket: ClientConnection, follower: Part) -> None:
        while True:
            frame = read_frame(await socket.recv(decode=False))
            self._is_silent = False
            match frame:
                case Event() if self._held is not None:
                    self._held.append(frame)
                case Event():
                    self._apply(frame, follower)
                case Answered(ref=ref) | Refused(ref=ref) if (
                    ref in self._calls and not self._calls[ref].done()
                ):
                    _settle(self._calls[ref], frame)
                case Hello(protocol=protocol, version=version) if protocol < PROTOCOL:
                    raise Disconnected(
                        f"it runs {version}, which is too old for this client. Upgrade the hub"
                    )
                case Hello():
                    self._is_greeted = True
                case Reset(reason=reason):
                    self._held = []
                    raise Disconnected(reason)
                case PresenceChanged(presence=changes):
                    self.replica.note_presence(changes)
                case _:
                    follower.on_frame(frame)

    def _apply(self, event: Event, follower: Part) -> None:
        if event.seq > self.replica.seq:
            self.replica.apply(event)
            follower.on_frame(event)
            self._changed.send()

    async def _read_snapshot(self) -> Snapshot:
        try:
            return await self._ask(ops.BRIEF_SNAPSHOT, takes.Nothing())
        except Refusal as refusal:
            # An older hub has only the whole one.
            if refusal.code != Code.NOT_FOUND:
                raise
        return await self._ask(ops.SNAPSHOT, takes.Nothing())

    async def _keep_confirming(self, follower: Part) -> None:
        if self._held is not None:
            snapshot = await within(self._read_snapshot(), _SNAPSHOT_SECONDS)
            before, self.replica = self.replica, Replica(snapshot)
            held, self._held = self._held, None
            follower.on_snapshot(before.snapshot())
            for event in held:
                self._apply(event, follower)
        for beat in itertools.count():
            # Timed from the question, since an answer can sit in a buffer while the machine sleeps.
            asked_at = clock.now()
            head = await within(self._ask(ops.HEAD, takes.Nothing()), _HEAD_SECONDS)
            self.replica.away = set(head.away)
            self._confirmed_at, self._failed_at = asked_at, float("-inf")
            self.problem, self.dismissed = "", False
            if beat == 0:
                log.info("Connected.")
                follower.on_connect()
            self._changed.send()
            self._confirm_now.clear()
            await is_set_within(self._confirm_now, CONFIRM_SECONDS)

    def _drop(self) -> None:
        self._confirmed_at, self._is_greeted = float("-inf"), False
        if self._socket:
            self._socket.transport.abort()

    def _lose(self, error: BaseException) -> None:
        was_connected, self._socket = self._socket is not None, None
        self._confirmed_at, self._is_greeted = float("-inf"), False
        for answer in self._calls.values():
            if not answer.done():
                answer.set_exception(Disconnected(_LOST))
        self.dismissed |= _is_dismissal(error)
        if self.dismissed:
            self._fail(_DISMISSED)
        elif not was_connected or isinstance(error, Disconnected):
            # Losing a connection is routine. Only failing to make the next one means that the hub is away.
            self._fail(str(error) or "it did not answer")
        self._changed.send()

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("The hub is away: %s", problem)
        self.problem, self._failed_at = problem, clock.now()


def _settle(answer: asyncio.Future[bytes], frame: Answered | Refused) -> None:
    if isinstance(frame, Answered):
        answer.set_result(bytes(frame.result))
    elif frame.error.code == Code.UNAVAILABLE:
        answer.set_exception(Disconnected("it cannot reach its database"))
    else:
        answer.set_exception(Refusal(frame.error.code, frame.error.message))


def _is_dismissal(error: BaseException) -> bool:
    """A proxy in front of the hub can answer 401 too, but not in our words."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if isinstance(error, InvalidStatus):
            return msgspec.json.decode(error.response.body, type=ErrorBody).error.code == Code.UNAUTHORIZED
    return False
