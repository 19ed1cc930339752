"""A stand-in for GitHub that the real `gh` talks to, over a unix socket, about a real bare repository."""

import json
import re
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from itertools import count

import pytest

from tests.support.programs import need

# `gh` speaks plain HTTP to this one host.
HOST = "github.localhost"
ADDRESS = f"http://{HOST}/acme/shop"
_ticks = count()


def tick():
    """Each event has a second of its own, unless a test gives it a time."""
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_ticks))).isoformat()


def nodes(items):
    return {"nodes": list(items)}


def _writing(body, by, association):
    return {
        "id": f"id{next(_ticks)}",
        "body": body,
        "author": {"login": by},
        "authorAssociation": association,
    }


@dataclass
class Pull:
    """A pull request. It needs no server, so tests of the decisions use it too."""

    head: str
    number: int = 1
    branch: str = "cart"
    base: str = "main"
    title: str = ""
    body: str = ""
    state: str = "OPEN"
    status: str = "CLEAN"
    from_fork: bool = False
    auto_merge: bool = False
    in_queue: bool = False
    merge_commit: str = ""
    # Those before its head.
    commits: list = field(default_factory=list)
    # By commit.
    checks: dict = field(default_factory=dict)
    reviews: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    force_pushes: list = field(default_factory=list)

    def check(self, result, name="tests", **more):
        run = {"name": name, "result": result, "link": f"{ADDRESS}/runs/7", "isRequired": False}
        self.checks.setdefault(self.head, []).append(run | {"startedAt": tick()} | more)
        return self

    def review(self, state, body="", *, by="lee", association="MEMBER", lines=(), **more):
        """Each of `lines` is a path, a line and a text."""
        comments = [
            {"id": f"id{next(_ticks)}", "path": path, "line": line, "originalLine": line, "body": text}
            for path, line, text in lines
        ]
        review = {"state": state, "submittedAt": tick(), "commit": {"oid": self.head}}
        review |= {"authorCanPushToRepository": True, "comments": nodes(comments)}
        self.reviews.append(_writing(body, by, association) | review | more)
        return self

    def comment(self, body, *, by="lee", association="MEMBER", **more):
        self.comments.append(_writing(body, by, association) | {"createdAt": tick()} | more)
        return self

    def force_push(self, head):
        """GitHub has been seen to move earlier approvals to the new head."""
        self.head = head
        self.force_pushes = [{"createdAt": tick()}]
        for review in self.reviews:
            review["commit"] = {"oid": head}
        return self

    def answer(self):
        checks = self.checks.get(self.head)
        rollup = {"contexts": nodes(checks)} if checks else None
        return {
            "id": str(self.number),
            "number": self.number,
            "url": f"{ADDRESS}/pull/{self.number}",
            "state": self.state,
            "isDraft": False,
            "isCrossRepository": self.from_fork,
            "baseRefName": self.base,
            "headRefName": self.branch,
            "headRefOid": self.head,
            "mergeable": "MERGEABLE",
            "mergeStateStatus": self.status,
            "reviewDecision": None,
            "isInMergeQueue": self.in_queue,
            "autoMergeRequest": {"enabledAt": None} if self.auto_merge else None,
            "mergeCommit": {"oid": self.merge_commit} if self.merge_commit else None,
            "commits": nodes({"commit": {"oid": each}} for each in [*self.commits, self.head]),
            "checked": nodes([{"commit": {"oid": self.head, "statusCheckRollup": rollup}}]),
            "forcePushes": nodes(self.force_pushes),
            "comments": nodes(self.comments),
            "reviews": nodes(self.reviews),
        }


class _Refused(Exception): ...


class GitHub:
    """Its repository allows only squashing, and main takes no push."""

    def __init__(self, machine, origin):
        self._machine, self._origin = machine, origin
        self.pulls = []
        # What `gh` has asked for: the name of each query, and the input of each merge.
        self.calls, self.merges = [], []
        # With "queue" a merge only enters the merge queue, and with "auto" it only turns on auto-merge.
        self.merging = "now"
        # It is called once a merge has been asked for, and before the head is compared.
        self.before_merge = lambda: None
        self.is_down = False
        self.lock = threading.RLock()
        self.config = machine.home / "gh"
        self.config.mkdir()
        self.socket = self.config / "socket"
        (self.config / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {self.socket}\n')
        self.env = {
            "GH_CONFIG_DIR": str(self.config),
            "GH_HOST": HOST,
            "GH_TOKEN": "dummy",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "0",
        }

    def _git(self, *arguments, **options):
        return self._machine.git("-C", self._origin, *arguments, **options)

    def serve(self, clone):
        """Makes this the clone's remote, and protects main."""
        self._machine.git("remote", "set-url", "origin", f"{ADDRESS}.git", cwd=clone)
        self._machine.git("config", f"url.{self._origin}.insteadOf", f"{ADDRESS}.git", cwd=clone)
        (hook := self._origin / "hooks/update").write_text('#!/bin/sh\n[ "$1" != refs/heads/main ]\n')
        hook.chmod(0o755)

    def add(self, branch, **more):
        with self.lock:
            self.pulls.append(Pull(self._git("rev-parse", branch), len(self.pulls) + 1, branch, **more))
            return self.pulls[-1]

    def follow_branch(self, pull):
        with self.lock:
            if pull.state == "OPEN" and (head := self._git("rev-parse", pull.branch)) != pull.head:
                pull.head, pull.commits = head, self._git("rev-list", f"main..{head}^").split()
            return pull

    def squash(self, pull):
        with self.lock:
            self.follow_branch(pull)
            tree = self._git("merge-tree", "--write-tree", "main", pull.head)
            pull.merge_commit = self._git("commit-tree", "-p", "main", "-m", f"Squash #{pull.number}", tree)
            self._git("update-ref", "refs/heads/main", pull.merge_commit)
            pull.state = "MERGED"

    def answer(self, path, given):
        with self.lock:
            if path == "/repos/acme/shop/pulls":
                return {"number": self.add(given.pop("head"), **given).number}
            if path != "/graphql":
                return {}
            name = re.match(r"\s*(?:query|mutation) ?(\w*)", given["query"])[1]
            self.calls.append(name)
            try:
                return {"data": self._resolve(name, given["query"], given.get("variables") or {})}
            except _Refused as refusal:
                return {"errors": [{"message": str(refusal)}]}

    def _resolve(self, name, query, variables):
        match name:
            case "Find":
                wanted = ("OPEN", variables["branch"], variables["base"])
                found = [each for each in self.pulls if (each.state, each.branch, each.base) == wanted]
                return {"repository": {"pullRequests": nodes(each.answer() for each in found)}}
            case "Read":
                methods = {
                    "squashMergeAllowed": True,
                    "mergeCommitAllowed": False,
                    "rebaseMergeAllowed": False,
                }
                pull = self.follow_branch(self.pulls[variables["number"] - 1]).answer()
                return {"repository": {"viewerDefaultMergeMethod": "MERGE", "pullRequest": pull} | methods}
            case "PullRequestByNumber":
                pull = self.pulls[variables["pr_number"] - 1].answer()
                return {"repository": {"pullRequest": pull | {"isMergeQueueEnabled": self.merging != "now"}}}
            case "PullRequestMerge" | "PullRequestAutoMerge":
                self._merge(variables["input"])
                return {}
            case "PullRequestAutoMergeDisable":
                self.pulls[int(variables["prID"]) - 1].auto_merge = False
                return {}
            case "UserCurrent":
                return {"viewer": {"login": "sam"}}
        # `gh` asks which fields this GitHub has, under an alias for each type.
        if aliases := re.findall(r"(\w+): ?__type", query):
            return {alias: {"fields": [{"name": "isInMergeQueue"}]} for alias in aliases}
        raise _Refused(f"The stand-in does not know {query}")

    def _merge(self, given):
        self.merges.append(given)
        self.before_merge()
        pull = self.follow_branch(self.pulls[int(given["pullRequestId"]) - 1])
        if given.get("expectedHeadOid", pull.head) != pull.head:
            raise _Refused("Head branch was modified. Review and try the merge again.")
        if self.merging != "now":
            pull.in_queue, pull.auto_merge = self.merging == "queue", True
        elif given["mergeMethod"] != "SQUASH":
            raise _Refused("That merge method is not allowed on this repository.")
        else:
            self.squash(pull)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        github, given = self.server.github, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != "token dummy":
            status, answer = 401, {"message": "Bad credentials"}
        elif github.is_down:
            status, answer = 502, {"message": "Server Error"}
        else:
            status, answer = 200, github.answer(self.path, json.loads(given or "{}"))
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        # A test may have killed `gh` by now.
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        """The default reads the client's address, which a unix socket lacks."""


@pytest.fixture
def github(machine, origin):
    """`machine` gets the real `gh`, whose every request comes here."""
    github = GitHub(machine, origin)
    machine.install("gh", need("gh"))
    with socketserver.ThreadingUnixStreamServer(str(github.socket), _Handler) as server:
        server.github = github
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield github
        server.shutdown()
