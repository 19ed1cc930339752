"""Passes a search or a read to another project's links, and what they find back to the asker.

What they find travels in unnumbered frames alone. Only who read which path reaches the database.
"""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from agentroom_hub.live.channels import Channels, Parcel
from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, hidden, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import Finding, Inquiry
from agentroom_hub.protocol.quoting import code
from agentroom_hub.protocol.records import Excerpt
from agentroom_hub.room.core.act import Act, handles
from agentroom_hub.room.dispatch import Rooms, Visitor
from agentroom_hub.room.projects import file_access

_PATIENCE_SECONDS = 3
# Once one clone has answered, a slow one holds the asker up for no longer than this.
_STRAGGLER_SECONDS = 0.5
_CLONES_ASKED = 8


@handles(ops.ANSWER_INQUIRY)
async def answer_inquiry(act: Act, given: takes.AnswerInquiry) -> gives.Done:
    act.announce(Finding(act.me, given))
    return gives.Done()


class _Canvass(NamedTuple):
    """What came of asking a project's clones."""

    asked: list[str]
    granting: set[str]
    # The most recently active first.
    findings: list[Finding]

    def silence(self, project: str) -> str:
        if self.asked:
            return f"No clone of {project} answered within {_PATIENCE_SECONDS} s"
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
class Inquiries:
    rooms: Rooms
    channels: Channels

    async def ask(self, visitor: Visitor, given: takes.AskProject, key: str | None) -> gives.Evidence:
        result = await self.rooms.perform(visitor, ops.ASK_PROJECT, given, key)
        canvass = await self._inquire(visitor, result.project, question=given.question)
        # Clones of one project mostly hold the same files, so the one that found the most speaks for it.
        best = max(
            canvass.findings, key=lambda each: (len(each.found.evidence), each.found.shares), default=None
        )
        result.online = best is not None
        if best is None:
            found = f"{canvass.silence(result.project)}, so nothing was searched."
        elif best.found.evidence:
            result.evidence = [Excerpt(each.path, each.line, each.text) for each in best.found.evidence]
            result.seq = await self._record(visitor, best, [each.path for each in result.evidence])
            found = "This is evidence from a search of its shared files, not an answer."
        else:
            found = "None of its shared files matches." if best.found.shares else "It shares no files."
        unfinished = " Some files are still being indexed." if best and best.found.partial else ""
        result.summary = (
            f"{found}{unfinished} Question {result.id} waits for {result.project}'s agent. "
            f"If you no longer need its answer, close_question(id={result.id})."
        )
        return result

    async def read(self, visitor: Visitor, given: takes.ReadProjectFile) -> gives.FileContent:
        result = await self.rooms.perform(visitor, ops.READ_PROJECT_FILE, given)
        canvass = await self._inquire(visitor, result.project, path=given.path, offset=given.offset)
        for finding in canvass.findings:
            if finding.found.content is not None:
                result.content, result.next = finding.found.content, finding.found.next
                result.seq = await self._record(visitor, finding, [given.path])
                return result
        raise canvass.refusal(result.project, given.path)

    async def _inquire(
        self, visitor: Visitor, project: str, *, question: str = "", path: str = "", offset: int = 0
    ) -> _Canvass:
        async with self.rooms.visit(visitor, frozen=True) as act:
            online = [agent.name for agent, connected in await file_access.keepers(act, project) if connected]
            granting = await file_access.granting(act, project, path) if path else set()
        asked = sorted(online, key=lambda name: name not in granting)[:_CLONES_ASKED]
        key, arrived, findings = secrets.token_hex(), asyncio.Queue[Finding](), dict[str, Finding]()

        def hear(parcel: Parcel) -> None:
            if (
                isinstance(frame := parcel.frame, Finding)
                and frame.found.key == key
                and frame.keeper in asked
            ):
                arrived.put_nowait(frame)

        inquiries = [Inquiry(name, key, question, path, offset, granted=name in granting) for name in asked]
        with self.channels.listen(act.room.id, act.head, hear), suppress(TimeoutError):
            self.channels.publish(act.room.id, list(map(msgspec.json.encode, inquiries)))
            async with asyncio.timeout(_PATIENCE_SECONDS) as patience:
                while len(findings) < len(asked):
                    finding = await arrived.get()
                    findings[finding.keeper] = finding
                    if finding.found.content is not None or finding.found.evidence:
                        patience.reschedule(asyncio.get_running_loop().time() + _STRAGGLER_SECONDS)
        return _Canvass(asked, granting, [findings[name] for name in asked if name in findings])

    async def _record(self, visitor: Visitor, finding: Finding, paths: list[str]) -> int:
        """Comes before the asker is answered, so nothing is read unrecorded, or by one just removed."""
        async with self.rooms.visit(visitor, lock=True) as act:
            act.emit(events.FilesRead(finding.keeper, list(dict.fromkeys(paths))))
        return act.head
