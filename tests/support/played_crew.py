"""A crew and a playbook's run whose runner and agents the test plays, over the hub's API."""

import secrets

import pytest

from tests.support.played_runner import new_commit, new_run
from tests.support.room import Member

CARD = """\
# Release notes

## Goal
Write the notes for a release.

## Inputs
- version: the release's number
- tone = `plain`: how it reads

## Rules
- Name no customer.

## Steps
1. List the changes since the last tag. [review]
2. Write them into NOTES.md.

## Checks
- `grep -q "$INPUT_VERSION" NOTES.md`
- Each change has one line.

## Deliver
A submitted change.

## Allowed
- `npm test *`
"""


class Staff:
    """The hires on played runners."""

    def __init__(self, *runners):
        self.runners, self.runner, self.person = runners, runners[0], runners[0].person
        self._seated, self._orders = {}, []

    def sync(self, *resting):
        """A round for each runner, in which these agents have nothing to do. Gives the hires by name."""
        hires = {}
        for runner in self.runners:
            work = self._take_orders(runner)
            keys = [each["key"] for each in work["hires"] if each["name"] in resting]
            if keys:
                runner.at_hub.sync_runner(resting=keys, last_message=work["last_message"])
                work = self._take_orders(runner)
            hires |= {
                each["name"]: each | {"on_hold": each["key"] in work["on_hold"]} for each in work["hires"]
            }
        return hires

    def _take_orders(self, runner):
        work = runner.at_hub.sync_runner()
        while work["orders"]:
            self._orders += work["orders"]
            work = runner.at_hub.sync_runner(taken=[each["key"] for each in work["orders"]])
        return work

    def told(self, name):
        """The texts of all its orders so far."""
        self.sync()
        return [each["text"] for each in self._orders if each["agent"] == name]

    def runner_of(self, name):
        return next(each for each in self.runners if each.id == self.sync()[name]["runner"])

    def agent(self, name):
        """Seated and idle."""
        if name not in self._seated:
            runner = self.runner_of(name)
            token = runner.at_hub.seat_hire(key=runner.key_of(name), tree=name)["token"]
            self._seated[name] = Member(self.person.url, name, token)
            self.report(name, "idle")
        return self._seated[name]

    def report(self, name, state, **status):
        self.runner_of(name).report(name, state, **{"started": True} | status)

    def end_retired(self):
        """Gives their names."""
        names = [name for name, hire in self.sync().items() if hire["retired_by"]]
        for name in names:
            (runner := self.runner_of(name)).at_hub.end_hire(key=runner.key_of(name))
        return names


class PlayedCrew(Staff):
    def __init__(self, *runners, goal="Guest checkout", **choices):
        super().__init__(*runners)
        hired = self.person.hire_crew(goal=goal, machines=[each.name for each in runners], **choices)
        self.id, self.lead = hired["id"], self.agent(hired["lead"])

    @property
    def status(self):
        return self.person.list_crews(id=self.id)["crews"][0]

    def __getitem__(self, field):
        return self.status["crew"][field]

    @property
    def states(self):
        """Of its tasks, after a round."""
        self.sync()
        return [each["state"] for each in self.status["tasks"]]

    def propose(self, *tasks, note="One step at a time."):
        """Each task is a title, or the arguments of create_task. Gives their ids."""
        wanted = (
            {"title": each, "paths": [f"{each}.py"]} if isinstance(each, str) else each for each in tasks
        )
        ids = [self.lead.create_task(**each)["id"] for each in wanted]
        self.lead.submit_plan(note=note)
        return ids

    def start(self, *tasks):
        self.propose(*tasks)
        if self["stage"] == "proposed":
            self.person.review_plan(id=self.id, accept=True)
        self.sync()
        return self

    def worker(self, task):
        self.sync()
        return self.agent(self.person.list_tasks(id=task)["tasks"][0]["holder"])

    def change(self, id):
        self.sync()
        return next(each for each in self.person.list_changes()["changes"] if each["id"] == id)

    def submit(self, task, *, passed=True, **work):
        """With the run of its own tests. Gives its `id` and `commit`."""
        worker = self.worker(task)
        change = self.runner.submit(worker, f"agentroom/{worker.name}", task=task, **work)
        if passed is not None:
            self.runner.at_hub.report_change(**change, own_run=new_run(change["commit"], passed=passed))
        return change

    def review(self, change, *, accept=True, note=""):
        self.agent(self.change(change["id"])["reviewer"]).review_change(**change, accept=accept, note=note)

    def push(self, change):
        self.runner.keep_queue()
        commit, branch = new_commit(), self.change(change["id"])["crew_branch"]
        push = {"onto": new_commit(), "changes": [change], "run": new_run(commit), "to_remote": True}
        self.runner.at_hub.begin_push(commit=commit, crew_branch=branch, **push)
        self.runner.at_hub.settle_push(commit=commit, arrived=True)

    def land(self, task):
        change = self.submit(task)
        if self.change(change["id"])["stage"] == "review":
            self.review(change)
        self.push(change)

    def deliver(self, note="Guests can pay."):
        """The lead's report, with the crew's branch. Gives the `id` and `commit` of that change."""
        work = {"branch": "agentroom/lead", "commit": new_commit(), "clone": self.runner.id, "pushed": True}
        self.lead.submit_report(note=note, work=work)
        return {"id": self["change"], "commit": work["commit"]}


class PlayedPlaybook(Staff):
    """Made from the conversation of an agent that took three messages and two prompts."""

    def __init__(self, runner, text=CARD, *, saved=True):
        super().__init__(runner)
        self.source = f"writer-{secrets.token_hex(2)}"
        runner.hire(self.source, messages=3, prompts=2, seconds=300, tokens=9000)
        self.id = self.person.make_playbook(agent=self.source)["id"]
        runner.at_hub.offer_draft(key=runner.key_of(self.source), text=text)
        if saved:
            self.person.save_playbook(id=self.id, text=text)

    @property
    def status(self):
        return self.person.list_playbooks(name=str(self.id))["playbooks"][0]

    @property
    def run(self):
        """The latest."""
        self.sync()
        return self.status["runs"][0]

    def start(self, **inputs):
        """Gives its agent."""
        return self.agent(
            self.person.run_playbook(name=str(self.id), inputs=inputs or {"version": "1.2"})["agent"]
        )

    def check(self, failure="", **more):
        run = self.run
        self.runner.at_hub.report_checks(id=run["id"], checks=run["checks"], failure=failure, **more)


@pytest.fixture
def hire_crew(laptop):
    """`hire_crew(**choices)` on Sam's played machine, in a project with tests where `review` may approve."""

    def hire(*others, review="agent", rules=None, **choices):
        laptop.set_rules(review=review, **rules or {})
        return PlayedCrew(laptop, *others, **choices)

    return hire
