"""A hub sends only the values that were released, and a client survives one that was not."""

import json
import shlex
from typing import get_args

import msgspec
import pytest
from msgspec import inspect

from agentroom_hub.protocol import decoding
from agentroom_hub.protocol.decoding import FALLBACKS, decode
from agentroom_hub.protocol.frames import FRAME_TYPES, read_frame
from agentroom_hub.protocol.operations import OPERATIONS
from agentroom_hub.protocol.records import Snapshot, at_least
from agentroom_hub.protocol.results import Founded, Seated, Verdict
from agentroom_hub.protocol.telling import tell_messages

# Add a line for a new type. Never change one: put a new value in a new field.
RELEASED = [
    "viewer guest member owner",
    "person agent hub",
    "normal question urgent request",
    "open claimed blocked done cancelled",
    "open accepted rejected withdrawn stale",
    "proposed approved rejected replaced",
    "working needs_you idle gone",
    "uncommitted unpushed pushed",
    "open settled withdrawn",
    "sent seen acknowledged waived",
    "asked granted denied revoked",
    "decision task proposal message",
    "waiting allowed denied",
    "sitting finished failed cancelled accepted rejected",
    "unshared absent unreadable folder",
    "ask edits all",
    "'setting up' working 'needs you' idle parked 'signed out' 'limit reached' failed",
    "review queued testing returned landed withdrawn",
    "person agent none",
    "merge squash pull-request",
    "unknown passed failed none",
    "plan each end",
    "planning proposed working closing delivered finished cancelled",
    "working review checking stuck finished cancelled",
    "'' before afterwards commit",
]

MESSAGE = {
    "id": 7,
    "kind": "siren",
    "by": "ci",
    "by_kind": "robot",
    "at": "2026-01-01T00:00:00Z",
    "text": "Stop",
}
SNAPSHOT = {
    **{name: [] for name in ("agents", "presence", "handovers", "documents", "proposals", "requests")},
    "seq": 9,
    "epoch": "e",
    "you": "ada",
    "room": {"id": "r", "name": "shop"},
    "people": [{"name": "Sam", "tier": "admin", "colour": 1}, {"name": "Kim", "tier": "guest", "colour": 2}],
    "tasks": [{"id": 1, "title": "Cart", "status": "review", "holder": "bob", "created_by": "Sam"}],
    "leases": [{"id": 1, "pattern": "web/**", "holder": "bob", "task": 1}],
    "inbox": [{"message": MESSAGE | {"status": "escalated"}, "seen": False}],
}


class Saved(msgspec.Struct):
    snapshot: Snapshot | None = None
    by_room: dict[str, Snapshot] = {}


def literals_on_the_wire():
    sent = [*FRAME_TYPES.values(), *(each.result for each in OPERATIONS.values()), Founded, Seated]
    pending, found = list(inspect.multi_type_info(sent)), set()
    while pending:
        match pending.pop():
            case inspect.LiteralType(values=values):
                found.add(frozenset(values))
            case inspect.StructType(fields=fields):
                pending += (field.type for field in fields)
            case inspect.UnionType(types=types):
                pending += types
            case inspect.ListType(item_type=item) | inspect.DictType(value_type=item):
                pending.append(item)
    return found


def test_every_field_keeps_exactly_its_released_values():
    assert literals_on_the_wire() == {frozenset(shlex.split(line)) for line in RELEASED}


def test_every_closed_set_of_values_has_a_fallback_among_them():
    covered = {
        frozenset(get_args(kind)) for kind, fallback in FALLBACKS.items() if fallback in get_args(kind)
    }
    assert literals_on_the_wire() - covered == set()


def test_a_message_of_an_unknown_kind_interrupts_and_is_logged_once(caplog):
    decoding._warn_once.cache_clear()
    sent = {
        "kind": "message.sent",
        "seq": 3,
        "id": 7,
        "text": "Stop",
        "message": MESSAGE,
        "recipients": ["ada"],
    }
    event, _ = (read_frame(json.dumps(sent)) for _ in range(2))
    assert (event.seq, event.recipients, event.message.blocks) == (3, ["ada"], True)
    assert "Urgent message 7 from ci (agent)" in tell_messages([event.message], "ada", 9000).text
    assert caplog.text.count("does not know Message.kind 'siren', and reads it as 'urgent'") == 1


def test_a_lease_is_kept_whoever_took_it():
    taken = {"kind": "lease.taken", "seq": 4, "by_kind": "runner", "leases": SNAPSHOT["leases"]}
    assert [lease.pattern for lease in read_frame(json.dumps(taken)).leases] == ["web/**"]


def test_a_saved_snapshot_with_unknown_values_keeps_its_guards_and_its_known_values():
    saved = decode(json.dumps({"snapshot": SNAPSHOT, "by_room": {"r": SNAPSHOT}}), Saved)
    snapshot = saved.snapshot
    assert saved.by_room == {"r": snapshot}
    assert [at_least(person.tier, "member") for person in snapshot.people] == [True, False]
    assert (snapshot.tasks[0].is_held, snapshot.leases[0].holder) == (True, "bob")
    assert (snapshot.inbox[0].message.blocks, snapshot.inbox[0].message.status) == (True, "open")


def test_an_unknown_answer_to_a_permission_prompt_allows_nothing():
    assert decode(msgspec.Raw(b'{"state": "always", "note": ""}'), Verdict).state == "waiting"


@pytest.mark.parametrize("broken", ['{"state": 1, "note": ""}', '{"state": "always"}', "[]", "{"])
def test_what_is_wrong_in_any_other_way_is_still_an_error(broken):
    with pytest.raises(msgspec.DecodeError):
        decode(broken, Verdict)
