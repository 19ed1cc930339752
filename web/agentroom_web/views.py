"""What opens in place of the feed. Each view has an address, which also loads as a whole page."""

from collections.abc import Awaitable, Callable

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath

from agentroom_hub.api.request_context import AnyRequest
from agentroom_hub.protocol.arguments import ById, Nothing
from agentroom_hub.protocol.changes import Commit
from agentroom_hub.protocol.fields import Arguments, Count, Id
from agentroom_hub.protocol.patterns import fold
from agentroom_hub.protocol.records import Task
from agentroom_hub.room import consults
from agentroom_hub.room.contract import decisions, proposals
from agentroom_hub.room.core import threads
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.members import devices
from agentroom_hub.room.projects import file_access, projects
from agentroom_hub.room.search.entries import Kind
from agentroom_hub.room.talk import questions
from agentroom_hub.room.views import board as columns
from agentroom_hub.room.views import (
    connectors,
    crew_detail,
    crew_form,
    crews,
    details,
    hire_form,
    holders,
    overview,
    playbook_detail,
    review,
    search,
)
from agentroom_hub.room.work import tasks
from agentroom_web import browsers, forms, page_state, room_page
from agentroom_web.rendering import page, render

ROWS = 100
HITS = 50

ROUTES: list[HTTPRouteHandler] = []


class ViewParams(Arguments):
    """The parameters that a view's path and query string may hold."""

    name: str = ""
    id: Id = 1
    version: Id | None = None
    offset: Count = 0
    q: str = ""
    kind: Kind | None = None
    column: str = ""
    task: Id | None = None
    crew: Id | None = None
    commit: Commit | None = None
    since: Commit | None = None


Reader = Callable[[Act, ViewParams], Awaitable[object]]


def view(*paths: str) -> Callable[[Reader], Reader]:
    """Serves what the function reads, through the template of the function's name."""

    def serve(read: Reader) -> Reader:
        @get([f"/room/{{room:str}}/{path}" for path in paths], name=read.__name__)
        async def show(request: AnyRequest, room: FromPath[str]) -> Response[str]:
            said = {**request.query_params, **request.path_params}
            at = forms.arguments_from(
                {key: said[key] for key in said.keys() & ViewParams.__struct_fields__}, ViewParams
            )
            async with browsers.seated_in(request, room) as act:
                found = await read(act, at)
            values = {"it": found, "at": at, "act": act, "room": room, "colours": page_state.colours_of(act)}
            template = f"views/{read.__name__}.html"
            if "hx-request" in request.headers:
                return await threads.run(room, page, template, 200, **values)
            return await room_page.whole_page(
                request, room, await threads.run(room, render, template, **values)
            )

        ROUTES.append(show)
        return read

    return serve


@view("agents/{name:str}")
async def agent(act: Act, at: ViewParams) -> details.AgentDetail:
    return await details.of_agent(act, at.name)


@view("agents/{name:str}/details")
async def agent_details(act: Act, at: ViewParams) -> details.AgentDetail:
    return await details.of_agent(act, at.name)


@view("agents/{name:str}/uncommitted")
async def agent_uncommitted(act: Act, at: ViewParams) -> details.AgentDetail:
    return await details.of_agent(act, at.name)


@view("hire", "hire/{name:str}")
async def hire(act: Act, at: ViewParams) -> hire_form.HireForm:
    return await hire_form.read(act, at.name, at.task)


@view("hire-crew", "hire-crew/{name:str}")
async def hire_crew(act: Act, at: ViewParams) -> crew_form.CrewForm | None:
    return await crew_form.read(act, at.name)


@view("crews")
async def crew_list(act: Act, _: ViewParams) -> object:
    return await crews.at_work(act), await crews.latest_ended(act)


@view("crews/{id:str}")
async def crew(act: Act, at: ViewParams) -> crew_detail.CrewDetail:
    return await crew_detail.read(act, at.id)


@view("playbooks")
async def playbook_list(act: Act, _: ViewParams) -> playbook_detail.PlaybookList:
    return await playbook_detail.of_all(act)


@view("playbooks/{id:str}")
async def playbook(act: Act, at: ViewParams) -> playbook_detail.PlaybookDetail:
    return await playbook_detail.of_playbook(act, at.id)


@view("playbooks/{id:str}/edit")
async def edit_playbook(act: Act, at: ViewParams) -> playbook_detail.PlaybookDetail:
    return await playbook_detail.of_playbook(act, at.id)


@view("runs/{id:str}")
async def playbook_run(act: Act, at: ViewParams) -> playbook_detail.RunDetail:
    return await playbook_detail.of_run(act, at.id)


@view("connectors")
async def connector_list(act: Act, _: ViewParams) -> list[connectors.MachineConnectors]:
    return await connectors.read(act)


@view("tasks")
async def board(act: Act, at: ViewParams) -> object:
    return await columns.read(act, at.column, at.offset), columns.CARDS


@view("tasks/{id:str}")
async def task(act: Act, at: ViewParams) -> details.TaskDetail:
    return await details.of_task(act, at.id)


@view("tasks/{id:str}/edit")
async def edit_task(act: Act, at: ViewParams) -> Task:
    return await tasks.by_id(act, at.id)


@view("new-task")
async def new_task(act: Act, at: ViewParams) -> Task:
    return Task(id=0, title="", created_by=act.me, crew=at.crew)


@view("changes/{id:str}")
async def change(act: Act, at: ViewParams) -> review.ChangeDetail:
    return await review.of_change(act, at.id, at.commit, at.since)


@view("base/{name:str}")
async def base_branch(act: Act, at: ViewParams) -> review.BaseDetail:
    return await review.of_base(act, at.name)


@view("leases")
async def leases(act: Act, at: ViewParams) -> object:
    if at.q.strip():
        return await holders.find(act, at.q, ROWS, at.offset), ROWS
    return await overview.lease_page(act, ROWS, at.offset), ROWS


@view("contract/{name:str}", "contract/{name:str}/{version:str}")
async def document(act: Act, at: ViewParams) -> details.DocumentDetail:
    return await details.of_document(act, fold(at.name), at.version)


@view("proposals/{id:str}")
async def proposal(act: Act, at: ViewParams) -> object:
    return await proposals.by_id(act, at.id), await proposals.diff_of(act, at.id)


@view("decisions")
async def decision_log(act: Act, at: ViewParams) -> object:
    return await decisions.log(act, most=ROWS, offset=at.offset), act.counters.get("decision", 0)


@view("decisions/{id:str}")
async def decision(act: Act, at: ViewParams) -> details.DecisionDetail:
    return await details.of_decision(act, at.id)


@view("consults/{id:str}")
async def consult(act: Act, at: ViewParams) -> object:
    return await consults.get_consult(act, ById(at.id))


@view("projects")
async def project_list(act: Act, _: ViewParams) -> object:
    asked = [(each, questions.may_close(act, each)) for each in await questions.open_ones(act)]
    return await projects.summaries(act), asked, await file_access.asked_or_granted(act)


@view("messages/{id:str}")
async def thread(act: Act, at: ViewParams) -> object:
    return await details.thread(act, at.id)


@view("search")
async def search_results(act: Act, at: ViewParams) -> object:
    return await search.page(act, at.q, at.kind, HITS, at.offset), HITS


@view("devices")
async def device_list(act: Act, _: ViewParams) -> object:
    return await devices.list_devices(act, Nothing())


@view("settings")
async def settings(act: Act, _: ViewParams) -> object:
    return act.room
