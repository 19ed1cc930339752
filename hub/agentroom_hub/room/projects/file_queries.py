"""Passes a search or a read to another project's links, and what they find back to the asker.

File contents travel only in unnumbered frames. The database records just who read which path.
"""

from typing import Any, NamedTuple

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, hidden, limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import Finding, Inquiry
from agentroom_hub.protocol.quoting import code
from agentroom_hub.protocol.records import Excerpt
from agentroom_hub.protocol.telling import HOW_TO_WAIT
from agentroom_hub.room.core import machines
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import coordinates, handles
from agentroom_hub.room.core.long_calls import LongCall
from agentroom_hub.room.projects import file_access

_REPLY_SECONDS = 3
_CLONES_ASKED = 8
_PAST_THE_END = 2**31 - 1
_NOT_TEXT = f"is not text of at most {limits.SHARED_FILE_BYTES // limits.KIB:,} KiB"
_UNGRANTABLE = {"folder": "is a folder, and a grant is for one file", "unreadable": _NOT_TEXT}


class _Replies(NamedTuple):
    """The outcome of asking a project's clones."""

    asked: list[str]
    granting: set[str]
    # The most recently active first.
    findings: list[Finding]

    def describe_silence(self, project: str) -> str:
        if self.asked:
            return f"No clone of {project} answered within {_REPLY_SECONDS} s"
        return f"No clone of {project} is online"

    def refusal(self, project: str, path: str) -> Refusal:
        obstacles = {finding.found.obstacle for finding in self.findings}
        if not self.findings:
            return Refusal(Code.OFFLINE, f"{self.describe_silence(project)}. Try again later.")
        if self.granting and self.granting.isdisjoint(finding.keeper for finding in self.findings):
            return Refusal(Code.OFFLINE, f"The clone that granted {code(path)} is offline. Try again later.")
        advice = ""
        if "unreadable" in obstacles:
            why = f"{_NOT_TEXT}, so it is not passed on."
        elif "folder" in obstacles:
            why, advice = "is a folder. Name one file.", "ask_project finds files by their words and names."
        elif "absent" in obstacles:
            why = f"does not exist, or is hidden. Hidden are {hidden.KINDS}."
        else:
            why, advice = "is not shared.", "request_access asks the clone's person for it."
        return Refusal(Code.FORBIDDEN, f"{code(path)} {why}", advice, field="path")


@coordinates(ops.ASK_PROJECT)
async def search_project(call: LongCall[gives.Evidence], given: takes.AskProject) -> gives.Evidence:
    result = await call.run_handler()
    replies = await _ask_clones(call, result.project, question=given.question)
    # Clones of one project mostly hold the same files, so only the reply with the most excerpts is used.
    best = max(replies.findings, key=lambda each: (len(each.found.evidence), each.found.shares), default=None)
    result.online = best is not None
    if best is None:
        found = f"{replies.describe_silence(result.project)}, so nothing was searched."
    elif best.found.evidence:
        result.evidence = [Excerpt(each.path, each.line, each.text) for each in best.found.evidence]
        result.seq = await _record_read(call, best, [each.path for each in result.evidence])
        found = "This is evidence from a search of its shared files, not an answer."
    else:
        found = "None of its shared files matches." if best.found.shares else "It shares no files."
    unfinished = " Some files are still being indexed." if best and best.found.partial else ""
    result.summary = (
        f"{found}{unfinished} Question {result.id} waits for {result.project}'s agent. "
        f"If you no longer need its answer, close_question(id={result.id}). {HOW_TO_WAIT}"
    )
    return result


@handles(ops.READ_PROJECT_FILE)
async def check_reading(act: Act, given: takes.ReadProjectFile) -> gives.FileContent:
    """Makes the checks that need no clone. `read_file` then fetches the content."""
    project = act.roster.sharers(given.project, act.me)[0].project
    file_access.refuse_hidden(given.path)
    return gives.FileContent(project, given.path)


@coordinates(ops.READ_PROJECT_FILE)
async def read_file(call: LongCall[gives.FileContent], given: takes.ReadProjectFile) -> gives.FileContent:
    result = await call.run_handler()
    replies = await _ask_clones(call, result.project, path=given.path, offset=given.offset)
    for finding in replies.findings:
        if finding.found.content is not None:
            result.content, result.next = finding.found.content, finding.found.next
            result.seq = await _record_read(call, finding, [given.path])
            return result
    raise replies.refusal(result.project, given.path)


@coordinates(ops.ANSWER_ACCESS)
async def check_grant(call: LongCall[gives.Done], given: takes.AnswerAccess) -> gives.Done:
    """Asks the clone first, so that a file which could never be read is not granted.

    Only the clone's own person learns the answer. The asker must not learn which unshared files exist.
    """
    if not given.grant:
        return await call.run_handler()
    async with call.begin(repeatable_read=True) as act:
        request = await file_access.grantable(act, given.id)
        online = await file_access.connected_in_clone(act, request.keeper) if request else []
    if request is None:
        return await call.run_handler()
    findings = await machines.ask(
        call.broker,
        act,
        # From past its end, so that none of the file leaves the clone.
        lambda key: [
            Inquiry(name, key, "", request.path, _PAST_THE_END, granted=True) for name in online[:1]
        ],
        Finding,
        seconds=_REPLY_SECONDS,
    )
    if findings and (obstacle := findings[0].found.obstacle):
        why = _UNGRANTABLE.get(obstacle, "is not in the clone, or is hidden, as all that git ignores is")
        raise Refusal(
            Code.CONFLICT, f"{request.asker} could not read {code(request.path)}: it {why}. Deny the request."
        )
    result = await call.run_handler()
    if not findings:
        result.summary += " The clone did not answer, so whether it has that file is not known."
    return result


@handles(ops.ANSWER_INQUIRY)
async def answer_inquiry(act: Act, given: takes.AnswerInquiry) -> gives.Done:
    act.announce(Finding(act.me, given))
    return gives.Done()


async def _ask_clones(
    call: LongCall[Any], project: str, *, question: str = "", path: str = "", offset: int = 0
) -> _Replies:
    async with call.begin(repeatable_read=True) as act:
        online = [agent.name for agent, connected in await file_access.sharers(act, project) if connected]
        granting = await file_access.granting_agents(act, project, path) if path else set()
    asked = sorted(online, key=lambda name: name not in granting)[:_CLONES_ASKED]
    findings = await machines.ask(
        call.broker,
        act,
        lambda key: [Inquiry(name, key, question, path, offset, granted=name in granting) for name in asked],
        Finding,
        seconds=_REPLY_SECONDS,
        is_useful=lambda finding: finding.found.content is not None or bool(finding.found.evidence),
    )
    return _Replies(asked, granting, findings)


async def _record_read(call: LongCall[Any], finding: Finding, paths: list[str]) -> int:
    """Runs before the asker is answered, so every read is recorded, and a removed member gets nothing."""
    async with call.begin(lock=True) as act:
        act.emit(events.FilesRead(finding.keeper, list(dict.fromkeys(paths))))
    return act.head
