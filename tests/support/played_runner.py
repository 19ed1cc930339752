"""A runner that the test plays over the hub's API, with no machine behind it."""

import json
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


class PlayedRunner(ExitStack):
    """It is online inside its `with` block, and answers every reading with `entries` or `files`."""

    def __init__(self, person, **offer):
        super().__init__()
        self.person, self.entries, self.files = person, [], []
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

    def hire(self, name, state="idle", **status):
        """Gives the agent, seated."""
        self.person.hire(name=name, machine=self.name)
        token = self.at_hub.seat_hire(key=self.key_of(name), tree=name)["token"]
        self.report(name, state, started=True, **status)
        return Member(self.person.url, name, token)

    def _answer_all(self, connection):
        with suppress(ConnectionClosed):
            for frame in map(json.loads, connection):
                if frame["kind"] == "private.reading_query":
                    threading.Thread(target=self._answer, args=[frame], daemon=True).start()

    def _answer(self, query):
        page = query["page"]
        if page and "since" in page:
            # As a runner does, it holds a follower's call while there is no news.
            self._ended.wait(1)
        entries = [{"id": id, **entry} for id, entry in enumerate(self.entries, 1)]
        answer = {"conversation": {"entries": entries}} if page else {"uncommitted": {"files": self.files}}
        with suppress(Refused, httpx.HTTPError):
            self.at_hub.answer_reading(key=query["key"], **answer)


@pytest.fixture
def laptop(room):
    """Sam's machine."""
    with PlayedRunner(room.sam) as runner:
        yield runner
