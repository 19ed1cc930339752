"""How the contract changes: one agent proposes, and someone else reviews."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events, quoting
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.crews import Crew
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.quoting import inline
from agentroom_hub.protocol.records import LEAD, Document, Proposal, ProposalStatus
from agentroom_hub.protocol.telling import HOW_TO_WAIT, tell_note
from agentroom_hub.room.contract import diffs, documents, reviewers
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages, receipts


async def by_id(act: Act, id: int) -> Proposal:
    proposal = await act.row(
        Proposal, f"SELECT {documents.PROPOSAL} FROM proposals WHERE room = %(room)s AND id = %(id)s", id=id
    )
    if proposal is None:
        raise Refusal(Code.NOT_FOUND, f"There is no proposal {id}.", "get_contract lists the open ones.")
    return proposal


async def diff_of(act: Act, id: int) -> str:
    return "".join(
        await act.column("SELECT diff FROM proposals WHERE room = %(room)s AND id = %(id)s", id=id)
    )


@handles(ops.GET_PROPOSAL)
async def get_proposal(act: Act, given: takes.GetProposal) -> gives.ProposalDiff:
    proposal = await by_id(act, given.id)
    diff, rest = quoting.page(await diff_of(act, given.id), given.offset, documents.PAGE_BYTES)
    return gives.ProposalDiff(proposal, proposal.status, diff, rest)


@handles(ops.GET_PROPOSED_TEXT)
async def get_proposed_text(act: Act, given: takes.ById) -> gives.Text:
    await by_id(act, given.id)
    return gives.Text(
        *await act.column("SELECT content FROM proposals WHERE room = %(room)s AND id = %(id)s", id=given.id)
    )


@handles(ops.PROPOSE_CONTRACT_CHANGE)
async def propose(act: Act, given: takes.ProposeContractChange) -> gives.Created:
    base = await _base(act, given)
    old = base.content if base else ""
    content = given.content or ""
    if given.edits:
        content = await threads.run(act.room.id, documents.apply_edits, old, given.edits)
    if not (diff := await threads.run(act.room.id, diffs.diff, old, content)):
        raise Refusal(Code.INVALID, f"That would change no line of {given.doc}.")
    proposal = _draft(act, given.doc, base, given.reason)
    return await _submit(act, proposal, content, diff)


@handles(ops.DEPRECATE_DOCUMENT)
async def deprecate(act: Act, given: takes.DeprecateDocument) -> gives.Created:
    if (base := await documents.version_of(act, given.doc)) is None:
        raise Refusal(Code.NOT_FOUND, f"There is no {given.doc}.", "get_contract lists the documents.")
    if base.deprecated:
        raise Refusal(Code.CONFLICT, f"{base.doc} is already deprecated. An accepted change would revive it.")
    proposal = _draft(act, given.doc, base, given.reason)
    proposal.deprecates = True
    return await _submit(act, proposal, base.content, "")


def _draft(act: Act, doc: str, base: documents.Version | None, reason: str) -> Proposal:
    version = base.version if base else 0
    return Proposal(id=act.next_id("proposal"), doc=doc, base_version=version, reason=reason, author=act.me)


async def _is_part_of_a_plan(act: Act) -> bool:
    query = "SELECT * FROM crews WHERE room = %(room)s AND id = %(id)s AND lead = %(me)s"
    crew = await act.row(Crew, query, id=act.crew, me=act.me) if act.crew else None
    return crew is not None and crew.needs_plan_approved


async def _submit(act: Act, proposal: Proposal, content: str, diff: str) -> gives.Created:
    is_planned = await _is_part_of_a_plan(act)
    # A person's proposal needs no reviewer, since they could accept it themselves.
    others = reviewers.peers(act, act.me) if act.caller.agent and not is_planned else []
    proposal.reviewer = await reviewers.choose(act, proposal) if others else None
    act.count_stored(quoting.size(content) + quoting.size(diff))
    act.emit(events.ProposalMade(proposal))
    act.put("proposals", proposal, content=content, diff=diff, interrupt=reviewers.ask(act, proposal))
    if is_planned:
        outcome = "is accepted when your plan is"
    elif not others:
        proposal.unreviewed, proposal.reviewer = (True, None) if act.caller.agent else (False, act.me)
        await _accept(act, proposal)
        outcome = f"was accepted{' unreviewed' * proposal.unreviewed}: {_state(proposal)}"
    else:
        outcome = f"waits for {proposal.reviewer or 'a person, as no other agent is online'}"
    is_lead = act.caller.agent and act.roster.agents[act.me].role == LEAD
    advice = "" if not others else " Go on with your plan meanwhile." if is_lead else f" {HOW_TO_WAIT}"
    return gives.Created(proposal.id, summary=f"Proposal {proposal.id} {outcome}.{advice}")


async def _base(act: Act, given: takes.ProposeContractChange) -> documents.Version | None:
    base = await documents.version_of(act, given.doc)
    if base is None and (given.base_version or given.edits):
        raise Refusal(
            Code.NOT_FOUND,
            f"There is no {given.doc} yet. To create it, give `content` and no `base_version`.",
        )
    if base and given.base_version is None:
        raise Refusal(
            Code.INVALID, f"{base.doc} exists, at v{base.version}. Read it, and give that `base_version`."
        )
    if base and given.base_version != base.version:
        raise Refusal(Code.STALE, f"{base.doc} is now at v{base.version}. Read it, and propose against that.")
    return base


def _state(accepted: Proposal) -> str:
    return f"{accepted.doc} is now {'deprecated' if accepted.deprecates else f'v{accepted.base_version + 1}'}"


@handles(ops.REVIEW_PROPOSAL)
async def review(act: Act, given: takes.ReviewProposal) -> gives.Done:
    proposal = await _still_open(act, given.id)
    if proposal.author == act.me:
        raise Refusal(
            Code.FORBIDDEN, "You cannot review your own proposal.", "withdraw_proposal takes it back."
        )
    proposal.reviewer, proposal.note = act.me, given.note
    if given.accept:
        await _accept(act, proposal)
        verdict = f"accepted: {_state(proposal)}"
    else:
        await _close(act, proposal, "rejected")
        verdict = "rejected"
    note = tell_note(given.note)
    messages.notify(
        act,
        [proposal.author],
        f"{act.me} reviewed your proposal {proposal.id}. It is {verdict}.{note}",
        wakes=True,
    )
    return gives.Done(summary=f"Proposal {proposal.id} is {verdict}.")


@handles(ops.WITHDRAW_PROPOSAL)
async def withdraw(act: Act, given: takes.ById) -> gives.Done:
    proposal = await _still_open(act, given.id)
    if proposal.author != act.me:
        raise Refusal(
            Code.FORBIDDEN, f"Proposal {proposal.id} is {proposal.author}'s. You can reject it instead."
        )
    await _close(act, proposal, "withdrawn")
    return gives.Done(summary=f"Proposal {proposal.id} is withdrawn.")


async def withdraw_all(act: Act, author: str) -> None:
    for proposal in await documents.open_proposals(act):
        if proposal.author == author:
            await _close(act, proposal, "withdrawn")


async def _still_open(act: Act, id: int) -> Proposal:
    proposal = await by_id(act, id)
    if proposal.status == "stale":
        raise Refusal(
            Code.STALE, f"{proposal.doc} has changed since proposal {id} was made. It must be proposed again."
        )
    if proposal.status != "open":
        raise Refusal(Code.CONFLICT, f"Proposal {id} is already {proposal.status}.")
    return proposal


async def _accept(act: Act, proposal: Proposal) -> None:
    await _close(act, proposal, "accepted")
    doc, version = proposal.doc, proposal.base_version + 1
    document = Document(doc=doc, version=version, by=proposal.author, at=act.now, proposal=proposal.id)
    document.deprecated = proposal.deprecates
    act.put("documents", document)
    act.emit(events.ContractChanged(document))

    for rival in await documents.open_proposals(act):
        if rival.doc == doc:
            await _close(act, rival, "stale")
            text = f"Your proposal {rival.id} is stale: {doc} is now v{version}. Read it, and propose again."
            messages.notify(act, [rival.author], text, wakes=True)

    building = await act.column(
        "SELECT holder FROM tasks WHERE room = %(room)s AND status IN ('claimed', 'blocked')"
    )
    others = [name for name in act.roster.agents if name not in (proposal.author, proposal.reviewer)]
    news = (
        f"The contract's {_state(proposal)}: {inline(proposal.reason, 500)}. "
        f"get_proposal(id={proposal.id}) shows the diff. Check your work against it."
    )
    messages.notify(act, [name for name in others if name in building], news, urgent=True)
    messages.notify(act, [name for name in others if name not in building], news)


async def _close(act: Act, proposal: Proposal, status: ProposalStatus) -> None:
    proposal.status = status
    (interrupt,) = await act.column(
        """UPDATE proposals
           SET status = %(status)s, reviewer = %(reviewer)s, note = %(note)s, unreviewed = %(unreviewed)s
           WHERE room = %(room)s AND id = %(id)s RETURNING interrupt""",
        status=status,
        reviewer=proposal.reviewer,
        note=proposal.note,
        unreviewed=proposal.unreviewed,
        id=proposal.id,
    )
    act.emit(events.ProposalClosed(proposal))
    # The review is over, so the interrupt that asked for it must stop holding the reviewer's edits.
    if interrupt is not None:
        await receipts.close(act, interrupt, "acknowledged", [act.me], proposal.note)
        await receipts.close(act, interrupt, "waived", act.roster.agents)
