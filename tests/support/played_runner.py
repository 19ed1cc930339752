"""A runner that the test plays over the hub's API, with no machine behind it."""

import json
import secrets
import threading
from contextlib import ExitStack, suppress

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.room import Member, Refused
from tests.support.waiting import until

OFFER = {
    "id": "ab" * 8,
    "name": "laptop",
    "project": "main",
    "allow": "edits",
    "max_agents": 10,
    "base": "main",
    "hosts": [{"name": "claude-code", "pays": "a login"}, {"name": "codex"}],
}

RULES = {"configured": True, "has_test": True}
CHANGED_FILE = {
    "path": "web/checkout.py",
    "status": "changed",
    "added": 2,
    "removed": 1,
    "lines": [
        ["@", 0, 0, [["", "@@ -18,2 +18,3 @@"]]],
        [" ", 18, 18, [["k", "def"], ["", " "], ["nf", "pay"], ["", "(user):"]]],
        ["-", 19, 0, [["", "    sign_in(user)"]]],
        ["+", 0, 19, [["", "    email = user.email"]]],
        ["+", 0, 20, [["", "    "], ["k", "return"], ["", " "], ["s2", '"@"'], ["", " in email"]]],
    ],
}


def new_commit():
    return secrets.token_hex(20)


def new_run(commit, *, passed=True, **more):
    return {"key": secrets.token_hex(8), "commit": commit, "passed": passed, **more}


class PlayedRunner(ExitStack):
    """It is online inside its `with` block, and answers readings with `entries`, `files` or `changed`."""

    def __init__(self, person, **offer):
        super().__init__()
        self.person, self.entries, self.files = person, [], []
        self.changed = {"files": [CHANGED_FILE], "conflicts": []}
        # What it has been asked about changes' files.
        self.diffs_read = []
        self.id = (OFFER | offer)["id"]
        opened = person.open_runner(**OFFER | offer)
        self.name, self.at_hub = opened["name"], Member(person.url, opened["name"], opened["token"])
        self._ended = threading.Event()

    def __enter__(self):
        self._ended.clear()
        connection = self.enter_context(self.at_hub.socket()).connection
        answering = threading.Thread(target=self._answer_all, args=[connection])
        answering.start()
        self.callback(answering.join)
        self.callback(connection.close)
        self.callback(self._ended.set)
        until(self.is_online)
        return self

    def is_online(self):
        return any(
            each["online"] for each in self.person.list_agents()["runners"] if each["name"] == self.name
        )

    def key_of(self, agent):
        return next(each["key"] for each in self.at_hub.sync_runner()["hires"] if each["name"] == agent)

    def report(self, agent, state, **status):
        self.at_hub.sync_runner(statuses={self.key_of(agent): {"state": state, **status}})

    def report_connectors(self):
        tools = [{"name": "drop_table", "read_only": False, "destructive": True}]
        found = {"host": "claude-code", "name": "database", "scope": "user", "status": "connected"}
        self.at_hub.report_connectors(connectors=[found | {"tools": tools, "tool_count": 1}])

    def hire(self, name, state="idle", *, browser=False, **status):
        """Gives the agent, seated."""
        if browser:
            self.at_hub.sync_runner(browser={})
        self.person.hire(name=name, machine=self.name, browser=browser)
        token = self.at_hub.seat_hire(key=self.key_of(name), tree=name)["token"]
        self.report(name, state, started=True, **status)
        return Member(self.person.url, name, token)

    def keep_queue(self, **news):
        return self.at_hub.sync_landing(wants_queue=True, **news)

    def set_rules(self, **rules):
        self.keep_queue(rules=RULES | rules)

    def test_base(self, **result):
        self.keep_queue()
        self.at_hub.report_base(run=new_run(new_commit(), **result))

    def submit(self, author, branch, *, task=None, note="", **work):
        """A new commit of that branch, by an agent or a person. Gives its `id` and `commit`."""
        sizes = {"files": 1, "added": 2, "removed": 1}
        work = {"branch": branch, "commit": new_commit(), "clone": self.id, "pushed": True} | sizes | work
        if any(each["name"] == author.name for each in self.person.list_agents()["agents"]):
            found = author.submit_task(id=task, note=note, work=work)
        else:
            found = author.submit_change(project="main", task=task, note=note, work=work)
        return {"id": found["id"], "commit": found["commit"]}

    def send_back(self, change, reason):
        self.keep_queue()
        self.at_hub.report_change(**change, returned=reason, queue_run=new_run(new_commit(), passed=False))

    def land(self, change, *, tested=True):
        """Gives the commit that has it."""
        self.keep_queue()
        commit = new_commit()
        run = new_run(commit) if tested else None
        self.at_hub.begin_push(commit=commit, onto=new_commit(), changes=[change], run=run, to_remote=True)
        self.at_hub.settle_push(commit=commit, arrived=True)
        return commit

    def _answer_all(self, connection):
        with suppress(ConnectionClosed):
            for frame in map(json.loads, connection):
                if frame["kind"] == "private.reading_query":
                    threading.Thread(target=self._answer, args=[frame], daemon=True).start()
                elif frame["kind"] == "private.landing_query":
                    self._answer_about_landing(frame)

    def _answer_about_landing(self, query):
        if wanted := query["changed_files"]:
            self.diffs_read.append(wanted)
            answer = {"changed_files": {"commit": query["change"]["commit"], **self.changed}}
        elif query["diff"]:
            answer = {"diff": {"commit": query["change"]["commit"], "text": "+Pears\n"}}
        else:
            answer = {"log": {"content": f"The output of {query['log']}"}}
        with suppress(Refused, httpx.HTTPError):
            self.at_hub.answer_reading(key=query["key"], **answer)

    def _answer(self, query):
        page = query["page"]
        if "since" in (page or query["browser"] or {}):
            # As a runner does, it holds a follower's call while there is no news.
            self._ended.wait(1)
        entries = [{"id": id, **entry} for id, entry in enumerate(self.entries, 1)]
        answer = {"conversation": {"entries": entries}} if page else {"uncommitted": {"files": self.files}}
        if query["browser"]:
            answer = {
                "browser": {"version": "1", "pages": [{"profile": "", "address": "http://localhost:14000/"}]}
            }
        with suppress(Refused, httpx.HTTPError):
            self.at_hub.answer_reading(key=query["key"], **answer)


@pytest.fixture
def laptop(room):
    """Sam's machine."""
    with PlayedRunner(room.sam) as runner:
        yield runner
