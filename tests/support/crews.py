"""A crew of scripted agents on a real runner. Its plan and its workers' steps are given as rules."""

import json

from tests.support.waiting import until

REVIEW = r'review_change\(id=(\d+), commit="(\w+)"'
APPROVE = (REVIEW, [r'!tool review_change {"id": \1, "commit": "\2", "accept": true}'])
REPORT = ("Every task has ended", ['!tool submit_report {"note": "All done."}'])


def call(tool, **arguments):
    return f"!tool {tool} {json.dumps(arguments)}"


def plan(*tasks):
    """The lead's rule. Each task is the arguments of create_task."""
    return "You lead a crew", [
        *(call("create_task", **each) for each in tasks),
        call("submit_plan", note="Plan"),
    ]


def work(task, *commands):
    """A worker's rule: it runs these, and submits. `task` is a number, or a pattern with a group."""
    steps = [f"!run {each}" for each in commands]
    return rf"## Task #{task}\n", [*steps, call("submit_task", note="Done")]


def follow(up, *rules):
    up.script("rules", json.dumps([*rules, APPROVE, REPORT]))


class Crew:
    def __init__(self, up, id):
        self.up, self.id = up, id

    @classmethod
    def hire(cls, up, *flags, goal="Guest checkout"):
        return cls(up, json.loads(up.run("crew", goal, "--json", *map(str, flags)).stdout)["id"])

    @property
    def status(self):
        return self.up.person.list_crews(id=self.id)["crews"][0]

    def __getitem__(self, field):
        return self.status["crew"][field]

    def explain(self):
        person = self.up.person
        said = {name: person.read_conversation(agent=name)["entries"][-3:] for name in self.status["agents"]}
        return f"{self.status}\n{said}\n{person.list_agents()}\n{person.list_changes()}\n{self.up.output()}"

    def wait(self, stage, seconds=90):
        until(lambda: self["stage"] == stage, seconds, self.explain)
        return self

    def wait_for_tasks(self, *states, seconds=90):
        until(lambda: tuple(each["state"] for each in self.status["tasks"]) == states, seconds, self.explain)
        return self
