"""A release's hub keeps serving while today's migrates their database, and afterwards."""

from tests.release.comparing import lost
from tests.release.tour import Tour
from tests.support.programs import REPOSITORY
from tests.support.room import Room


def assert_no_faults(*hubs):
    for hub in hubs:
        assert hub.failed_chores() == []
        assert "Traceback" not in hub.log.read_text()


def test_no_released_migration_is_edited(release):
    released = {file.name: file.read_bytes() for file in release.source.glob("migrations/*.sql")}
    assert released
    assert released == {name: (REPOSITORY / "migrations" / name).read_bytes() for name in released}


def test_the_tour_stores_every_status_that_a_new_constraint_could_refuse(release, rollout):
    # A receipt starts as sent, with no event of its own.
    assert release.inspect("unused_choices", rollout.tours[0].events()) == ["Receipt.state=sent"]


def test_the_released_hub_serves_every_operation_while_todays_migrates(rollout):
    before, *during = rollout.tours
    applied = {name for (name,) in before.room.sql("SELECT name FROM migrations")}
    assert applied == {file.name for file in REPOSITORY.glob("migrations/*.sql")}
    assert during
    for tour in during:
        assert [event["kind"] for event in tour.events()] == [event["kind"] for event in before.events()]
    assert_no_faults(rollout.old, rollout.new)


def test_on_the_migrated_database_each_hub_serves_everything_and_the_others_sockets_hear_it(rollout):
    for writer, listener in ((rollout.old, rollout.new), (rollout.new, rollout.old)):
        room = Room(writer)
        with room.sam.via(listener).socket() as socket:
            events = Tour(writer, room).events()[socket.hello["head"] :]
            while socket.next().get("seq") != events[-1]["seq"]:
                pass
            assert socket.call("create_task", title="Over a socket")["kind"] == "result"
        assert [frame for frame in socket.frames if "seq" in frame][: len(events)] == events
        # These are not stored, so only Redis can have brought them.
        assert {"activity", "presence"} <= {frame["kind"] for frame in socket.frames}

        old, new = (room.sam.via(hub).snapshot() | {"presence": None} for hub in (rollout.old, rollout.new))
        assert list(lost(old, new)) == []
    assert_no_faults(rollout.old, rollout.new)


def test_the_released_hub_starts_again_on_the_migrated_database(release, rollout, start_hub):
    hub = start_hub(program=release.agentroom, DATABASE_URL=rollout.new.database_url)
    assert rollout.tours[0].room.sam.via(hub).create_task(title="After a rollback")["id"]
