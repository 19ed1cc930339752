"""Passes a search or a read to another project's links, and what they find back to the asker.

What they find travels in unnumbered frames alone. Only who read which path reaches the database.
"""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from agentroom_hub.live.channels import Channels, EncodedFrame
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, hidden, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import Finding, Inquiry
from agentroom_hub.protocol.quoting import code
from agentroom_hub.protocol.records import Excerpt
from agentroom_hub.room.dispatch import Bearer, Rooms
from agentroom_hub.room.projects import file_access

_REPLY_SECONDS = 3
# Once one clone has answered, a slow one holds the asker up for no longer than this.
_STRAGGLER_SECONDS = 0.5
_CLONES_ASKED = 8


class _Replies(NamedTuple):
    """What came of asking a project's clones."""

    asked: list[str]
    granting: set[str]
    # The most recently active first.
    findings: list[Finding]

    def silence(self, project: str) -> str:
        if self.asked:
            return f"No clone of {project} answered within {_REPLY_SECONDS} s"
        return f"No clone of {project} is online"

    def refusal(self, project: str, path: str) -> Refusal:
        obstacles = {finding.found.obstacle for finding in self.findings}
        if not self.findings:
            return Refusal(Code.OFFLINE, f"{self.silence(project)}. Try again later.")
        if self.granting and self.granting.isdisjoint(finding.keeper for finding in self.findings):
            return Refusal(Code.OFFLINE, f"The clone that granted {code(path)} is offline. Try again later.")
        if "unreadable" in obstacles:
            most = limits.SHARED_FILE_BYTES // limits.KIB
            why = f"is not text of at most {most:,} KiB, so it is not passed on."
        elif "folder" in obstacles:
            why = "is a folder. Name one file; ask_project finds files by their words and names."
        elif "absent" in obstacles:
            why = f"does not exist, or is hidden. Hidden are {hidden.KINDS}."
        else:
            why = "is not shared. request_access asks the clone's person for it."
        return Refusal(Code.FORBIDDEN, f"{code(path)} {why}")


@dataclass
class FileQueries:
    rooms: Rooms
    channels: Channels

    async def ask(self, bearer: Bearer, given: takes.AskProject, key: str | None) -> gives.Evidence:
        result = await self.rooms.perform(bearer, ops.ASK_PROJECT, given, key)
        replies = await self._inquire(bearer, result.project, question=given.question)
        # Clones of one project mostly hold the same files, so the one that found the most speaks for it.
        best = max(
            replies.findings, key=lambda each: (len(each.found.evidence), each.found.shares), default=None
        )
        result.online = best is not None
        if best is None:
            found = f"{replies.silence(result.project)}, so nothing was searched."
        elif best.found.evidence:
            result.evidence = [Excerpt(each.path, each.line, each.text) for each in best.found.evidence]
            result.seq = await self._record(bearer, best, [each.path for each in result.evidence])
            found = "This is evidence from a search of its shared files, not an answer."
        else:
            found = "None of its shared files matches." if best.found.shares else "It shares no files."
        unfinished = " Some files are still being indexed." if best and best.found.partial else ""
        result.summary = (
            f"{found}{unfinished} Question {result.id} waits for {result.project}'s agent. "
            f"If you no longer need its answer, close_question(id={result.id})."
        )
        return result

    async def read(self, bearer: Bearer, given: takes.ReadProjectFile) -> gives.FileContent:
        result = await self.rooms.perform(bearer, ops.READ_PROJECT_FILE, given)
        replies = await self._inquire(bearer, result.project, path=given.path, offset=given.offset)
        for finding in replies.findings:
            if finding.found.content is not None:
                result.content, result.next = finding.found.content, finding.found.next
                result.seq = await self._record(bearer, finding, [given.path])
                return result
        raise replies.refusal(result.project, given.path)

    async def _inquire(
        self, bearer: Bearer, project: str, *, question: str = "", path: str = "", offset: int = 0
    ) -> _Replies:
        async with self.rooms.as_bearer(bearer, repeatable_read=True) as act:
            online = [agent.name for agent, connected in await file_access.sharers(act, project) if connected]
            granting = await file_access.granting_agents(act, project, path) if path else set()
        asked = sorted(online, key=lambda name: name not in granting)[:_CLONES_ASKED]
        key, arrived, findings = secrets.token_hex(), asyncio.Queue[Finding](), dict[str, Finding]()

        def on_frame(encoded: EncodedFrame) -> None:
            if (
                isinstance(frame := encoded.frame, Finding)
                and frame.found.key == key
                and frame.keeper in asked
            ):
                arrived.put_nowait(frame)

        inquiries = [Inquiry(name, key, question, path, offset, granted=name in granting) for name in asked]
        with self.channels.listen(act.room.id, act.head, on_frame), suppress(TimeoutError):
            self.channels.publish(act.room.id, list(map(msgspec.json.encode, inquiries)))
            async with asyncio.timeout(_REPLY_SECONDS) as timeout:
                while len(findings) < len(asked):
                    finding = await arrived.get()
                    findings[finding.keeper] = finding
                    if finding.found.content is not None or finding.found.evidence:
                        timeout.reschedule(asyncio.get_running_loop().time() + _STRAGGLER_SECONDS)
        return _Replies(asked, granting, [findings[name] for name in asked if name in findings])

    async def _record(self, bearer: Bearer, finding: Finding, paths: list[str]) -> int:
        """Comes before the asker is answered, so nothing is read unrecorded, or by one just removed."""
        async with self.rooms.as_bearer(bearer, lock=True) as act:
            act.emit(events.FilesRead(finding.keeper, list(dict.fromkeys(paths))))
        return act.head
