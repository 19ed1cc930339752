"""Questions to another project. Each stays open until one of its agents answers, or the asker closes it."""

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import limits
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.records import Message
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.talk import messages


async def open_ones(act: Act, project: str | None = None) -> list[Message]:
    query = """SELECT * FROM messages
               WHERE room = %(room)s AND unanswered AND project = coalesce(%(project)s, project)"""
    return await act.rows(Message, f"{query} ORDER BY id", project=project)


async def waiting_for_caller(act: Act) -> list[Message]:
    if not act.caller.agent:
        return []
    return [each for each in await open_ones(act, act.project) if each.by != act.me]


@handles(ops.ASK_PROJECT)
async def ask_project(act: Act, given: takes.AskProject) -> gives.Evidence:
    """Posts the question. `projects/file_queries.py` then adds what a search of the project's files finds."""
    sharers = act.roster.sharers(given.project, act.me)
    (waiting,) = await act.column(
        "SELECT count(*) FROM messages WHERE room = %(room)s AND unanswered AND by = %(me)s", me=act.me
    )
    if waiting >= limits.OPEN_WISHES:
        raise Refusal(
            Code.TOO_LARGE, f"You have {waiting} open questions, which is the limit.", "close_question some."
        )
    question = messages.draft(act, "question", given.question, [agent.name for agent in sharers])
    question.project, question.unanswered = sharers[0].project, True
    messages.post(act, question)
    return gives.Evidence(question.id, sharers[0].project)


def may_close(act: Act, question: Message) -> bool:
    """The asker may, and so may a person who controls the agent that asked."""
    asker = act.roster.agents.get(question.by)
    return question.by == act.me or bool(asker and not act.caller.agent and act.may_control(asker))


@handles(ops.CLOSE_QUESTION)
async def close_question(act: Act, given: takes.ById) -> gives.Done:
    question = await messages.by_id(act, given.id)
    if question.project is None:
        raise Refusal(Code.NOT_FOUND, f"Message {given.id} is not a question to a project.")
    if not may_close(act, question):
        raise Refusal(Code.FORBIDDEN, f"Only {question.by} can close it.", "Answer it with send_message.")
    if not question.unanswered:
        raise Refusal(Code.CONFLICT, f"Question {given.id} is already closed.")
    await messages.close_question(act, question)
    return gives.Done(summary=f"Question {given.id} is closed.")


async def close_all(act: Act, asker: str) -> None:
    for question in await open_ones(act):
        if question.by == asker:
            await messages.close_question(act, question)


async def notify_if_deserted(act: Act, project: str) -> None:
    """Warns the askers when a project has no agent left. Their questions stay open, in case one joins."""
    if project in act.roster.projects:
        return
    for question in await open_ones(act, project):
        news = (
            f"No agent is left in project {project}. Your question {question.id} waits until one joins, "
            "or until you close_question."
        )
        messages.notify(act, [question.by], news, wakes=True)
