import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from agentroom_hub.protocol.operations import OPERATIONS
from tests.support.room import Refused, Room, http, post
from tests.support.team import Teammate

# For every required argument, a value that names something in the busy room.
THEIRS = {
    "id": 1,
    "ids": [1],
    "key": "k1",
    "name": "their-agent",
    "person": "Theirs",
    "paths": ["their-folder/"],
    "files": ["their-folder/a.py"],
    "accept": True,
    "allow": True,
    "tier": "viewer",
    "seconds": 1,
    "passed": True,
    "grant": False,
    "project": "theirs",
    "query": "private",
    "advisors": [],
    "outcome": "failed",
}
OPTIONAL = {
    "read_inbox": {"id": 1},
    "list_tasks": {"id": 1},
    "get_contract": {"doc": "api"},
    "list_decisions": {"id": 1},
    "report_tests": {"task": 1},
    "pause": {"agent": "their-agent"},
    "send_message": {"reply_to": 1},
    "update_task": {"status": "cancelled"},
    "wait_for_messages": {"seconds": 0},
    "hand_over": {"task": 1, "commit": "", "files": []},
    "propose_contract_change": {"doc": "api", "base_version": 1, "content": "x"},
}


def make_busy(room):
    person = room.seat("Theirs")
    agent = person.bring("their-agent", project="theirs")
    person.request(text="private request")
    agent.create_task(title="private task", paths=["their-folder/"])
    agent.claim_task(id=1)
    agent.propose_contract_change(doc="api", reason="private reason", content="private contract")
    agent.ask_approval(key="k1", tool="Bash", detail="private command", seconds=60)
    agent.record_decision(what="private decision", why="private reason")
    agent.share_consult(task="private consult", pattern="deliberation", advisors=[], seconds=60)
    person.bring("their-other").request_access(project="theirs", path="private file", reason="private wish")
    return person, agent


def test_no_id_or_name_from_one_room_reaches_anything_in_another(hub):
    theirs = Room(hub)
    make_busy(theirs)
    before = theirs.sam.snapshot()
    schemas = http.get(f"{hub.url}/openapi.json").json()["components"]["schemas"]
    told = []
    for name, operation in OPERATIONS.items():
        # A room of its own for each, so that nothing there has the id that is asked for.
        ours = Room(hub, "ours")
        caller = ours.sam.bring("ours") if operation.agents else ours.sam.in_browser()
        given = {each: THEIRS.get(each, "x") for each in schemas[operation.arguments.__name__]["required"]}
        try:
            told.append(getattr(caller, name)(**given | OPTIONAL.get(name, {})))
            assert "id" not in given, name
        except Refused as refusal:
            told.append(refusal.message)
    assert "private " not in str(told)
    assert theirs.sam.snapshot() | {"presence": None} == before | {"presence": None}


def test_a_socket_hears_only_its_own_room(hubs):
    ours, theirs = Room(hubs[0]), Room(hubs[1])
    with ours.sam.socket(after=0) as socket, theirs.sam.via(hubs[0]).socket() as witness:
        make_busy(theirs)
        witness.next("needs")
        ours.sam.ask(text="ours")
        assert socket.next("message.sent")["text"] == "ours"
    assert "their" not in str(socket.frames).lower()


def test_a_cookie_opens_only_its_own_room(hub):
    ours, theirs = Room(hub), Room(hub)
    make_busy(theirs)
    before = theirs.sam.head()["seq"]
    cookie = {"Cookie": f"room_{theirs.id}={ours.sam.in_browser().secret}"}
    for path in ("", "/contract/api", "/proposals/1"):
        assert http.get(f"{hub.url}/room/{theirs.id}{path}", headers=cookie).status_code == 401
    http.post(f"{hub.url}/room/{theirs.id}", headers=cookie, data={"operation": "request", "text": "hello"})
    assert theirs.sam.head()["seq"] == before
    live = f"ws{hub.url.removeprefix('http')}/room/{theirs.id}/live"
    with (
        connect(live, additional_headers=cookie, proxy=None) as socket,
        pytest.raises(ConnectionClosed, match="1008"),
    ):
        socket.recv(20)


def test_guesses_sent_all_at_once_are_throttled_too(start_hub):
    hub = start_hub(HUB_ADMIN_KEY="the right key")

    def guess(number):
        code = http.post(f"{hub.url}/api/join", json={"code": f"{number:012}", "you": "Eve"})
        key = http.get(f"{hub.url}/metrics", headers={"Authorization": f"Bearer {number}"})
        return [("code", code.status_code), ("key", key.status_code)]

    with ThreadPoolExecutor(60) as pool:
        answers = Counter(answer for pair in pool.map(guess, range(60)) for answer in pair)
    assert answers["key", 401] == 20
    assert 20 <= answers["code", 401] <= 23
    assert answers["code", 429] == 60 - answers["code", 401]


def test_no_secret_appears_in_a_log_an_error_or_a_command_line(start_hub, machine, clone):
    room = Room(start_hub())
    teammate = Teammate(room, machine, clone)
    teammate.edit("a.py")
    teammate.tool("briefing")
    browser = room.sam.in_browser()
    secrets = [room.sam.secret, teammate.at_hub.secret, browser.secret, room.sam.link.rpartition("/")[2]]
    seen = [machine.run("ps", "-eww", "-o", "args=").stdout]

    room.sam.delete_room(name="shop")
    for secret in secrets:
        bearer = {"Authorization": f"Bearer {secret}"}
        seen += (
            http.post(f"{room.hub.url}{path}", headers=bearer).text
            for path in ("/api/head", "/mcp", "/api/x")
        )
        seen += (
            http.get(f"{room.hub.url}{path}").text for path in (f"/link/{secret}", f"/ws?after={secret}")
        )
        with pytest.raises(Refused) as refusal:
            post(f"{room.hub.url}/api/join", seat=secret)
        seen.append(refusal.value.message)
    seen.append(teammate.tool("briefing"))
    room.hub.stop()
    for command in ("status", "doctor"):
        done = machine.agentroom(command, cwd=clone, check=False)
        seen += [done.stdout, done.stderr]
    seen += (log.read_text() for log in (room.hub.log, *machine.home.glob(".agentroom/links/*/log")))
    seen.append(json.dumps(json.loads((clone / ".claude/settings.local.json").read_text())))
    assert [secret for secret in secrets if secret in "".join(seen)] == []
