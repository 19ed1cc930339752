import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agentroom_cli.waiting import within
from agentroom_hub.live.closing import BEHIND
from agentroom_hub.live.send_queue import Senders, SendQueue
from tests.support.room import Member, Room
from tests.support.waiting import until


def events_until(socket, seq):
    while not any(frame.get("seq") == seq for frame in socket.frames):
        socket.next()
    return [frame for frame in socket.frames if "seq" in frame]


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        socket.next("nothing")
    return closed.value.rcvd.code


def test_a_socket_says_hello_replays_what_follows_its_position_and_goes_on_live(room, ada):
    start = room.sam.ask(text="Before")["seq"]
    head = room.sam.ask(text="Missed")["seq"]
    with ada.socket(after=start) as socket:
        assert {"kind": "hello", "protocol": 1, "head": head}.items() <= socket.hello.items()
        missed, live = events_until(socket, room.sam.request(text="Live")["seq"])
    assert (missed["text"], missed["seq"]) == ("Missed", head)
    assert {
        "kind": "message.sent",
        "id": 3,
        "text": "Live",
        "by": "Sam",
        "by_kind": "person",
    }.items() <= live.items()


def test_a_socket_that_opens_amid_writes_through_two_hubs_gets_each_event_once_and_in_order(hubs):
    room = Room(hubs[0])
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(room.sam.via(hubs[n % 2]).ask, text=str(n)) for n in range(250)]
        writes[210].result()
        with room.sam.via(hubs[1]).socket(after=0) as socket:
            head = max(write.result()["seq"] for write in writes)
            assert [event["seq"] for event in events_until(socket, head)] == list(range(1, head + 1))


@pytest.mark.parametrize("position", [{"after": 999}, {"after": 1, "epoch": "another"}])
def test_a_client_ahead_of_the_head_or_from_another_epoch_is_reset(ada, position):
    with ada.socket(**position) as socket:
        assert socket.next()["kind"] == "reset"


@pytest.mark.parametrize(
    ("secret", "after", "status"), [("wrong", 0, 401), (None, "-1", 400), (None, "9" * 30, 400)]
)
def test_a_bad_handshake_is_refused_as_http_would(ada, secret, after, status):
    caller = Member(ada.url, "", secret or ada.secret)
    with pytest.raises(InvalidStatus) as refusal, caller.socket(after=after):
        pass
    assert refusal.value.response.status_code == status
    assert b'"message"' in refusal.value.response.body


def test_removal_closes_the_sockets_of_a_person_and_their_agent_on_the_other_hub(hubs):
    room = Room(hubs[0])
    kim = room.seat("Kim").via(hubs[1])
    with kim.socket() as hers, kim.bring("bob").socket() as its, room.sam.via(hubs[1]).socket() as owners:
        room.sam.remove(name="Kim")
        assert closing_code(hers) == closing_code(its) == 1008
        assert owners.next("person.removed")["person"]["name"] == "Kim"
        room.sam.delete_room(name="shop")
        assert closing_code(owners) == 1008


def test_a_reader_that_falls_a_mebibyte_behind_is_told_to_resume():
    async def flood():
        queue = SendQueue(lambda _: asyncio.Event().wait(), Senders())
        queue.open()
        pushes = 0
        while not queue.ended.done():
            queue.push("é" * 16 * 1024)
            pushes += 1
        return pushes, queue.ended.result().code

    assert asyncio.run(flood()) == (34, 1013)


def test_activity_and_presence_cross_hubs_with_no_number(hubs):
    room = Room(hubs[0])
    ada = room.sam.bring("ada").via(hubs[1])
    until(lambda: all("Listening to Redis" in hub.log.read_text() for hub in hubs))
    with room.sam.socket() as socket:
        assert ada.report_activity(calls=[{"tool": "Edit", "detail": "a.py"}])["seq"] == socket.hello["head"]
        frame = socket.next("activity")
        assert ("seq" in frame, frame["activity"][0]["detail"]) == (False, "a.py")
        assert socket.next("presence")["presence"][0]["doing"] == "Edit a.py"


def test_a_publish_that_cannot_be_read_does_not_end_the_listening(hubs, redis_url):
    room = Room(hubs[0])
    ada = room.sam.bring("ada")
    with room.sam.via(hubs[1]).socket() as socket, redis.Redis.from_url(redis_url) as client:
        client.publish(f"agentroom:{room.id}", 'newer\n{"kind": "presence", "presence": "of another shape"}')
        ada.report_activity(turn="working", calls=[{"tool": "Read", "detail": "a.py"}])
        assert socket.next("activity", seconds=5)["activity"][0]["detail"] == "a.py"


def test_an_agent_goes_offline_when_its_socket_closes(room, ada):
    def online():
        return {each["name"] for each in room.sam.snapshot()["presence"] if each["online"]}

    with ada.socket():
        assert "ada" in online()
    until(lambda: "ada" not in online())


def keyed(snapshot):
    keys = {"people": "name", "agents": "name", "documents": "doc"}
    keys |= dict.fromkeys(["tasks", "leases", "proposals", "requests", "questions", "decisions"], "id")
    state = {noun: {each[key]: each for each in snapshot[noun]} for noun, key in keys.items()}
    inbox = {each["message"]["id"]: each for each in snapshot["inbox"]}
    return state | {"room": snapshot["room"], "inbox": inbox}


def follow(state, event, me):
    """A replica, written from docs/reference/api.md."""

    def keep(noun, key, record, *, stays=True):
        state[noun][record[key]] = record
        if not stays:
            del state[noun][record[key]]

    state["room"] = event.get("room", state["room"])
    for field, noun, key in [
        ("person", "people", "name"),
        ("agent", "agents", "name"),
        ("task", "tasks", "id"),
        ("decision", "decisions", "id"),
    ]:
        if field in event:
            keep(noun, key, event[field], stays=not event["kind"].endswith(".removed"))
    if "document" in event:
        keep("documents", "doc", event["document"])
    if "proposal" in event:
        keep("proposals", "id", event["proposal"], stays=event["proposal"]["status"] == "open")
    for lease in event.get("leases", []):
        keep("leases", "id", lease, stays=event["kind"] != "lease.ended")
    if message := event.get("message"):
        keep("requests", "id", message, stays=message["status"] == "open")
        keep("questions", "id", message, stays=message["unanswered"])
        if me in event.get("recipients", []):
            state["inbox"][message["id"]] = {"seen": False}
        state["inbox"].get(message["id"], {})["message"] = message
    for receipt in event.get("receipts", []):
        delivery = receipt["agent"] == me and state["inbox"].pop(receipt["message"], None)
        if delivery and receipt["state"] == "seen" and delivery["message"]["kind"] in ("urgent", "request"):
            state["inbox"][receipt["message"]] = delivery | {"seen": True}


def test_a_snapshot_and_the_events_after_it_equal_a_fresh_snapshot(room, ada, kim, bob):
    def ask(question):
        with ThreadPoolExecutor() as threads:
            asking = threads.submit(bob.ask_project, project="main", question=question)
            ada.answer_inquiry(key=socket.next("inquiry")["key"])
            return asking.result()["id"]

    steps = [
        lambda: room.sam.create_task(title="API", paths=["api/"], assignee="bob"),
        lambda: bob.claim_paths(paths=["api/", "docs/"]),
        lambda: bob.claim_task(id=1),
        lambda: bob.release_paths(paths=["api/a.py", "docs/"], to="ada"),
        lambda: ada.release_paths(paths=["api/a.py"]),
        lambda: kim.request(text="Go"),
        ada.read_inbox,
        lambda: kim.bring("cy"),
        lambda: bob.propose_contract_change(doc="api", reason="One", content="1"),
        lambda: ada.propose_contract_change(doc="api", reason="Two", content="2"),
        lambda: room.sam.review_proposal(id=1, accept=True),
        lambda: room.sam.update_task(id=1, paths=["server/"], note="Moved"),
        lambda: room.silence("ada", 31),
        lambda: bob.claim_paths(paths=["docs/a.md"], take_over=True),
        lambda: bob.report_tests(passed=False),
        lambda: bob.record_decision(what="Cents", why="Exact"),
        lambda: kim.review_decision(id=1, accept=True),
        lambda: ada.record_decision(what="Decimals", why="Exact too", replaces=1),
        lambda: kim.review_decision(id=2, accept=True),
        lambda: bob.record_decision(what="Floats", why="Quick", replaces=2),
        lambda: kim.review_decision(id=3, accept=False, note="They round"),
        lambda: kim.deprecate_document(doc="api", reason="Gone"),
        lambda: ask("Open until its asker is removed"),
        lambda: ada.send_message(text="Yes", reply_to=ask("So?")),
        lambda: bob.close_question(id=ask("Never mind")),
        room.sam.pause,
        lambda: room.sam.update_room(name="Shop", unleased=[]),
        lambda: room.sam.set_tier(person="Kim", tier="guest"),
        lambda: room.sam.remove(name="Kim"),
        lambda: room.sam.withdraw_request(id=room.sam.snapshot()["requests"][0]["id"]),
    ]
    snapshot = ada.snapshot()
    state, seq = keyed(snapshot), snapshot["seq"]
    with ada.socket(after=seq, epoch=snapshot["epoch"]) as socket:
        for step in steps:
            step()
            fresh = ada.snapshot()
            for event in events_until(socket, fresh["seq"]):
                if event["seq"] > seq:
                    follow(state, event, "ada")
            seq = fresh["seq"]
            assert state == keyed(fresh)


def test_readers_that_have_stopped_hold_up_no_queue_behind_them():
    async def broadcast():
        senders, received = Senders(), asyncio.Queue()
        stuck = [SendQueue(lambda _: asyncio.Event().wait(), senders) for _ in range(3)]
        queues = [stuck[0], SendQueue(received.put, senders), *stuck[1:], SendQueue(received.put, senders)]
        for text in ("one", "two"):
            for queue in queues:
                queue.open()
                queue.push(text)
            assert [await within(received.get(), 20) for _ in range(2)] == [text, text]
            stuck[1].end(BEHIND)

    asyncio.run(broadcast())
