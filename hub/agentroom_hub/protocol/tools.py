"""The operations as MCP tools: their list, and their results as a model reads them."""

from typing import Any

import msgspec

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import change_texts, diffs, landing, limits, quoting, telling
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.fields import A
from agentroom_hub.protocol.operations import OPERATIONS, Operation
from agentroom_hub.protocol.quoting import code, inline, quote
from agentroom_hub.protocol.records import LEAD, PLAYBOOK, Agent, Decision, Hit, OtherHit, Task

INSTRUCTIONS = (
    "Tools for the room that you share with other people's coding agents. Call briefing first. "
    "Claim a task before you work, keep to the contract, and ack interrupts when they come."
)
_ACROSS_PROJECTS = (ops.ASK_PROJECT, ops.CLOSE_QUESTION, ops.READ_PROJECT_FILE, ops.REQUEST_ACCESS)
_FOR_LANDING = (ops.SUBMIT_TASK, ops.LIST_CHANGES, ops.READ_DIFF, ops.REVIEW_CHANGE)
# Each role's own tools, and those that make space for them.
_FOR_ROLE = {LEAD: (ops.SUBMIT_PLAN, ops.SUBMIT_REPORT), PLAYBOOK: (ops.REPORT_STEPS,)}
_NOT_FOR_ROLE = {
    LEAD: (ops.WAIT_FOR_MESSAGES, ops.CLAIM_TASK, ops.CLAIM_PATHS, ops.SUBMIT_TASK),
    PLAYBOOK: (ops.WAIT_FOR_MESSAGES,),
}


def tool_named(name: str) -> Operation[Any, Any]:
    if name not in OPERATIONS or not OPERATIONS[name].is_tool:
        names = ", ".join(tool["name"] for tool in list_tools())
        raise Refusal(Code.NOT_FOUND, f"There is no tool called {name[:64]!r}. The tools are {names}.")
    return OPERATIONS[name]


def list_tools(
    *, spans_projects: bool = True, lands: bool = True, has_link: bool = True, role: str = ""
) -> list[dict[str, Any]]:
    """Those that the room has a use for. The rest can still be called."""
    unused = [
        *(() if spans_projects else _ACROSS_PROJECTS),
        *(() if lands else _FOR_LANDING),
        *(() if has_link else [ops.SUBMIT_TASK]),
        *(tool for other, own in _FOR_ROLE.items() if other != role for tool in own),
        *_NOT_FOR_ROLE.get(role, ()),
    ]
    return [
        {
            "name": operation.name,
            "description": operation.summary,
            "inputSchema": schema(operation.arguments),
            # With these hints Codex runs a tool without asking.
            "annotations": {"readOnlyHint": True}
            if operation.reads
            else {"destructiveHint": False, "openWorldHint": False},
        }
        for operation in OPERATIONS.values()
        if operation.is_tool and operation not in unused
    ]


def schema(arguments: type) -> Any:
    """One schema without references, and without what would cost a model tokens and teach it nothing."""
    (root,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return plain(definitions[node["$ref"]])
        if "anyOf" in node:
            choices = [plain(choice) for choice in node["anyOf"] if choice != {"type": "null"}]
            return {"anyOf": choices} if choices[1:] else choices[0]
        kept = {key: node[key] for key in ("type", "enum", "required") if node.get(key)}
        if "enum" in node:
            kept["type"] = "string"
        if node.get("type") == "number":
            kept["maximum"] = node["maximum"]
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "properties" in node:
            kept["properties"] = {
                name: plain(inner) for name, inner in node["properties"].items() if "x-unlisted" not in inner
            }
        return kept

    return plain(root)


def one_page(given: A) -> A:
    """Asks a list for only as many rows as a tool shows."""
    if isinstance(given, takes.ListTasks | takes.ListLeases | takes.ListDecisions):
        return msgspec.structs.replace(given, limit=min(given.limit or limits.PAGE_ROWS, limits.PAGE_ROWS))
    return given


def shows_interrupts(arguments: object, result: object) -> bool:
    """Whether a result already holds what would be repeated after it."""
    whole_inbox = isinstance(result, gives.Inbox) and getattr(arguments, "id", None) is None
    return whole_inbox or isinstance(result, gives.Briefing)


def tell_refusal(refusal: Refusal) -> str:
    return f"Refused ({refusal.code}): {quoting.clip(quoting.defuse(refusal.message), limits.PAGE_BYTES)}"


def tell_result(arguments: object, result: object, agent: Agent) -> str:
    reader = agent.name
    match arguments, result:
        case _, gives.Briefing(text=text):
            return text
        case takes.ReadInbox(id=int(), offset=offset), gives.Inbox(messages=[message]):
            text = telling.tell_message(message, reader, limits.PAGE_BYTES, offset, user=agent.person)
            return f"{telling.preamble([message], agent.person)}\n\n{text}"
        case _, gives.Inbox(messages=messages, more=more):
            return (
                telling.tell_messages(
                    messages, reader, limits.CONTEXT_BYTES, more=more, user=agent.person
                ).text
                or "No messages."
            )
        case takes.ListTasks(id=int(), offset=offset), gives.Tasks(tasks=[task]):
            return _tell_whole_task(task, offset, agent.project)
        case takes.ListTasks(offset=offset, limit=limit), gives.Tasks(tasks=tasks):
            return (
                _tell_list(
                    [telling.tell_task(each, agent.project) for each in tasks], "list_tasks", offset, limit
                )
                or "No tasks."
            )
        case takes.ListLeases(offset=offset, limit=limit), gives.Leases(leases=leases):
            return (
                _tell_list(
                    [telling.tell_lease(each, agent.project) for each in leases], "list_leases", offset, limit
                )
                or "No leases."
            )
        case takes.GetContract(offset=offset), gives.Contract() as contract:
            return _tell_contract(contract, offset)
        case _, gives.ProposalDiff(proposal=proposal, diff=diff, next=rest):
            return f"{telling.tell_proposal(proposal)[2:]}\n{quote(diff)}{_goes_on('get_proposal', rest)}"
        case takes.ListDecisions(id=int(), offset=offset), gives.Decisions(decisions=[decision]):
            return _tell_whole_decision(decision, offset)
        case takes.ListDecisions(offset=offset, limit=limit), gives.Decisions(decisions=decisions):
            return (
                _tell_list(list(map(telling.tell_decision, decisions)), "list_decisions", offset, limit)
                or "None."
            )
        case takes.GetDrift(offset=offset), gives.Drift() as drift:
            return _tell_drift(drift, offset)
        case _, gives.Hits() as hits:
            return _tell_hits(hits)
        case _, gives.Evidence(summary=summary, evidence=evidence):
            excerpts = (f"{code(each.path)}, line {each.line}:\n{quote(each.text)}" for each in evidence)
            return "\n\n".join(
                [summary, *quoting.within(excerpts, limits.PAGE_BYTES - quoting.size(summary))]
            )
        case _, gives.FileContent(project=project, path=path, content=content, next=rest):
            # The other machine should have cut it to a page, but it may be running any client.
            text = quoting.clip(quote(content), limits.PAGE_BYTES - 1000)
            heading = f"{code(path)} of {project} (each line quoted with '> '):"
            return f"{heading}\n{text}{_goes_on('read_project_file', rest)}"
        case landing.ListChanges(id=int()), landing.Changes() as found:
            return change_texts.tell_whole_change(found)
        case landing.ListChanges(offset=offset), landing.Changes(changes=changes, obstacles=obstacles):
            rows = [change_texts.tell_change(each, obstacles.get(each.id, "")) for each in changes]
            return _tell_list(rows, "list_changes", offset, limits.PAGE_ROWS) or "No changes."
        case diffs.ReadDiff(offset=offset), diffs.Diff() as diff:
            return _tell_diff(diff, offset)
        case _, gives.Done(summary=summary):
            return quoting.clip(summary, limits.PAGE_BYTES) or "Done."
    raise AssertionError(f"No tool gives a {type(result).__name__}.")


def _goes_on(tool: str, offset: int | None) -> str:
    return "" if offset is None else f"\nThere is more: call {tool} again with offset={offset}."


def _tell_list(rows: list[str], tool: str, offset: int, limit: int | None = None) -> str:
    text = quoting.rows(rows, limits.PAGE_BYTES, lambda shown: _goes_on(tool, offset + shown).strip())
    if len(rows) == limit and text == "\n".join(rows):
        return f"{text}\nThere may be more: call {tool} again with offset={offset + len(rows)}."
    return text


def _tell_whole_task(task: Task, offset: int, home: str) -> str:
    parts = {"": task.description, "Note: ": task.note, "Paths: ": ", ".join(task.paths)}
    whole = "\n\n".join(label + text for label, text in parts.items() if text)
    heading = f"{quoting.clip(telling.tell_task(task, home)[2:], 2000)}\nCreated by {task.created_by}:"
    text, rest = quoting.page(whole, offset, limits.PAGE_BYTES - quoting.size(heading))
    return f"{heading}\n{quote(text)}{_goes_on('list_tasks', rest)}"


def _tell_whole_decision(decision: Decision, offset: int) -> str:
    whole = "\n\n".join(
        filter(None, [decision.what, decision.why, decision.note and f"Note: {decision.note}"])
    )
    heading = f"Decision {decision.id} by {decision.by}, {decision.status}:"
    text, rest = quoting.page(whole, offset, limits.PAGE_BYTES - quoting.size(heading))
    return f"{heading}\n{quote(text)}{_goes_on('list_decisions', rest)}"


def _tell_diff(diff: diffs.Diff, offset: int) -> str:
    text, cut = quoting.page(diff.text, 0, limits.PAGE_BYTES - 300)
    rest = _goes_on("read_diff", diff.next if cut is None else offset + cut)
    return f"Commit {diff.commit} (each line quoted with '> '):\n{quote(text)}{rest}"


def _tell_hits(found: gives.Hits) -> str:
    rows = [] if found.complete else ["The hub is still indexing this room, so newer hits may be missing."]
    hits: list[Hit | OtherHit] = [*found.hits, *found.others]
    for hit in hits:
        label = f" ({inline(hit.label)})" if hit.label else ""
        rows.append(f"- {hit.kind} {hit.id}{label} by {hit.by}: {inline(hit.excerpt)}")
    return quoting.rows(rows, limits.PAGE_BYTES, lambda _: "Add words to narrow it.") or "Nothing."


def _tell_drift(drift: gives.Drift, offset: int) -> str:
    if not drift.has_baseline:
        return "This clone has no baseline. `agentroom baseline` sets one."
    rows = telling.tell_drift(drift)
    if drift.diff is not None:
        return f"{rows[0][2:]}\n{quote(drift.diff)}{_goes_on('get_drift', drift.next)}"
    return _tell_list(rows[offset:], "get_drift", offset) or "Nothing has changed since the baseline."


def _tell_contract(contract: gives.Contract, offset: int) -> str:
    if contract.content is not None:
        version = f"version {contract.version}{', which is deprecated' * contract.deprecated}"
        heading = f"Contract document {contract.doc}, {version} (each line quoted with '> '):"
        return f"{heading}\n{quote(contract.content)}{_goes_on('get_contract', contract.next)}"
    rows = [f"{telling.tell_document(document)}, by {document.by}" for document in contract.documents]
    rows += map(telling.tell_proposal, contract.proposals)
    return _tell_list(rows[offset:], "get_contract", offset) or "The contract has no documents yet."
