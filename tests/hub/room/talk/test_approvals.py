from functools import partial

from tests.support.room import refused


def asking(agent):
    return partial(agent.ask_approval, key="k1", tool="Bash", detail="deploy --token s3cret", seconds=60)


def test_only_the_agents_own_person_answers_and_only_from_a_browser(room, kim, bob, ada):
    ask = asking(bob)
    assert ask()["state"] == "waiting"
    for caller, code in (
        (bob, "forbidden"),
        (ada, "forbidden"),
        (kim, "forbidden"),
        (room.sam.in_browser(), "not_found"),
    ):
        with refused(code):
            caller.answer_approval(key="k1", allow=True)
    room.sam.ask(text="approved")
    ada.send_message(text="approved")
    assert ask()["state"] == "waiting"

    kim.in_browser().answer_approval(key="k1", allow=False, note="not today")
    assert (ask()["state"], ask()["note"]) == ("denied", "not today")
    with refused("not_found"):
        kim.in_browser().answer_approval(key="k1", allow=True)
    assert [bob.withdraw_approval(key="k1")["was_denied"] for _ in range(2)] == [True, False]


def test_the_command_is_in_no_frame_and_is_not_kept(room, kim, bob):
    with room.sam.socket(after=0) as socket:
        asking(bob)()
        assert socket.next("needs") == {"kind": "needs", "person": "Kim"}
        kim.in_browser().answer_approval(key="k1", allow=True)
        socket.next("needs")
    assert "s3cret" not in str(socket.frames)
    for table in ("events", "answers", "activity", "approvals"):
        assert "s3cret" not in str(room.sql(f"SELECT * FROM {table} WHERE room = %s", room.id))


def test_a_prompt_whose_link_stopped_asking_cannot_be_allowed(room, kim, bob):
    asking(bob)()
    room.sql("UPDATE approvals SET lapses_at = now() WHERE room = %s", room.id)
    with refused("not_found"):
        kim.in_browser().answer_approval(key="k1", allow=True)
