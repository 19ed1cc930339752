"""Projects: the repositories that a room spans. One exists for as long as an agent is in it."""

from msgspec import Struct, structs

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import events
from agentroom_hub.protocol import operations as ops
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Code, Refusal
from agentroom_hub.protocol.frames import ProjectChanged
from agentroom_hub.protocol.records import Project, TestRun, at_least
from agentroom_hub.room.core.act import Act
from agentroom_hub.room.core.handlers import handles
from agentroom_hub.room.work import tasks


class _Clone(Struct):
    agent: str
    about: str
    stack: list[str]
    branch: str
    commit: str
    roots: list[str]


async def _clones(act: Act) -> list[_Clone]:
    return await act.rows(_Clone, "SELECT * FROM clones WHERE room = %(room)s ORDER BY at")


async def summaries(act: Act) -> list[Project]:
    found = {name: Project(name=name) for name in act.roster.projects}
    for agent in act.roster.agents.values():
        found[agent.project].agents.append(agent.name)
    for clone in await _clones(act):
        project = found[act.roster.agents[clone.agent].project]
        project.about = clone.about or project.about
        project.stack, project.branch, project.commit = clone.stack, clone.branch, clone.commit
    for run in await act.rows(TestRun, "SELECT * FROM test_runs WHERE room = %(room)s"):
        if run.project in found:
            found[run.project].tests = run
    return list(found.values())


async def summaries_if_several(act: Act) -> list[Project]:
    """Empty in a room with one project, where projects are never mentioned."""
    return await summaries(act) if act.roster.spans_projects else []


@handles(ops.LIST_PROJECTS)
async def list_projects(act: Act, _: takes.Nothing) -> gives.Projects:
    return gives.Projects(await summaries(act))


@handles(ops.REPORT_PROJECT)
async def report_project(act: Act, given: takes.ReportProject) -> gives.Kinship:
    others = {agent.name for agent in act.roster.agents_in(act.project)} - {act.me}
    known = [clone for clone in await _clones(act) if clone.agent in others and clone.roots]
    # Every link reports its clone, but one that may only read has no say in everyone's briefing.
    if at_least(act.tier, "member"):
        act.put("clones", _Clone(act.me, **structs.asdict(given)), at=act.now)
        act.announce(ProjectChanged(act.project))
    related = not given.roots or any(set(clone.roots) & set(given.roots) for clone in known)
    return gives.Kinship(act.project, unrelated_to=[] if related else [clone.agent for clone in known])


@handles(ops.REPORT_TESTS)
async def report_tests(act: Act, given: takes.ReportTests) -> gives.Done:
    run = TestRun(project=act.project, passed=given.passed, summary=given.summary, by=act.me, at=act.now)
    if given.task:
        task = await tasks.by_id(act, given.task)
        if task.project not in (None, act.project):
            raise Refusal(Code.FORBIDDEN, f"Task #{task.id} is in project {task.project}, not in yours.")
        tested = [task]
    else:
        tested = (await tasks.held_by(act, act.me))[-1:]
    act.put("test_runs", run)
    for task in tested:
        task.tests = run
        act.put("tasks", task)
    act.emit(events.TestsReported(run, *tested))
    where = "".join(f" and on task #{task.id}" for task in tested)
    return gives.Done(summary=f"The {'pass' if run.passed else 'failure'} is on your project{where}.")
