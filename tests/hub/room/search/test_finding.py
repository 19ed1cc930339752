"""What `search_room` finds, and how the index keeps up."""

import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from agentroom_hub.protocol import limits, results, tools
from agentroom_hub.protocol.arguments import SearchRoom
from agentroom_hub.protocol.records import Agent
from tests.support.room import Room
from tests.support.waiting import until


def found(member, query):
    answer = member.search_room(query=query)
    assert answer["complete"]
    return [(hit["kind"], hit["label"]) for hit in answer["hits"] + answer["others"]]


def test_every_kind_of_text_is_found(room, ada, bob):
    sam = room.sam
    request = sam.request(text="Round down")["id"]
    ada.inbox()
    bob.inbox()
    bob.ack(ids=[request], note="I object: aardvark")
    ada.ack(ids=[request], note="Fine")
    ada.create_task(title="Badger", paths=["src/cheetah/**"])
    ada.claim_task(id=1)
    ada.update_task(id=1, status="blocked", note="Waits for dingo")
    ada.update_task(id=1, status="claimed", note="Going on")
    sam.update_task(id=1, title="Renamed")
    ada.report_tests(passed=False, summary="2 failed in emu")
    ada.claim_edit(files=["lib/ferret.py"])
    files = [{"path": "lib/ferret.py", "reach": "pushed", "blob": ""}]
    ada.hand_over(branch="gazelle", commit="", files=files, release=True)
    ada.propose_contract_change(doc="api", reason="First", content="GET /heron\n")
    sam.review_proposal(id=1, accept=True)
    ada.propose_contract_change(doc="api", reason="More", content="GET /heron\nGET /ibis\n", base_version=1)
    ada.share_consult(task="Split", pattern="deliberation", advisors=["oracle"], seconds=600)
    ada.share_turn(id=1, advisor="oracle", runtime="codex-cli", stage="position", text="Use a jackal")
    ada.end_consult(id=1, outcome="finished", suggestions=[{"title": "Koala", "paths": ["lemur/"]}])
    sam.update_room(guidance="Never feed the marmot")
    room.seat("Zoë Núñez")
    sam.remove(name="bob")

    expected = {
        "aardvark": ("message", "acknowledgement"),
        "badger": ("task", ""),
        "cheetah": ("task", ""),
        "dingo": ("task", ""),
        "ferret": ("event", "leased"),
        "heron": ("proposal", "api v1"),
        "ibis": ("proposal", "change to api"),
        "jackal": ("consult", "oracle's turn"),
        "koala lemur": ("consult", ""),
        "marmot": ("settings", "standing instructions"),
        "zoe nunez": ("event", "joined"),
        "sam round": ("message", ""),
    }
    assert [query for query, hit in expected.items() if hit not in found(sam, query)] == []
    assert [label for _, label in found(sam, "emu") + found(sam, "gazelle")] == ["tests fail", "handover"]

    sam.update_room(guidance="Never feed the newt")
    assert (len(found(sam, "marmot")), len(found(sam, "newt"))) == (0, 1)


def test_a_hit_gives_the_event_at_which_the_feed_shows_it(room, ada):
    room.sam.request(text="Round down")
    ada.inbox()
    ada.ack(ids=[1], note="Except refunds")
    ada.settle_request(id=1, note="Agreed for invoices")
    (sent,) = [each for each in room.sam.list_events()["events"] if each.get("text") == "Round down"]
    for query in ("round", "refunds", "invoices"):
        assert [(hit["id"], hit["seq"]) for hit in ada.search_room(query=query)["hits"]] == [(1, sent["seq"])]


def test_the_newest_are_given_whether_a_word_is_common_now_or_only_was(room, ada):
    for number in range(330):
        ada.send_message(text="cents" + " pears" * (number < 12) + " plums" * (number in (0, 329)))

    def ids(query):
        return [hit["id"] for hit in ada.search_room(query=query)["hits"]]

    until(lambda: ada.search_room(query="cents")["complete"])
    assert ids("cents") == list(range(330, 322, -1))
    assert ids("pears") == list(range(12, 4, -1))
    assert ids("plums") == [330, 1]


def test_the_largest_document_is_found_by_any_of_its_words(room, ada):
    shuffled = random.Random(1)
    noise = "".join(chr(shuffled.randrange(0x4E00, 0x9FFF)) for _ in range(limits.DOCUMENT_BYTES // 3 - 20))
    ada.propose_contract_change(doc="api", reason="Large", content=f"{noise} omega")
    until(lambda: ada.search_room(query="omega")["complete"], seconds=60)
    for query in ("omega", noise[:5], noise[39_990:40_010], noise[-2:]):
        assert [hit["id"] for hit in ada.search_room(query=query)["hits"]] == [1]


def test_a_long_past_is_indexed_with_nobody_searching(room, ada):
    for number in range(210):
        ada.send_message(text=f"line {number}")
    until(lambda: room.sql("SELECT seq FROM search_progress WHERE room = %s AND seq >= 200", room.id))


def test_searches_on_two_hubs_index_side_by_side_and_each_finds_what_was_just_said(hubs):
    room = Room(hubs[0])

    def say_and_find(number):
        agent = room.sam.bring(f"agent{number}").via(hubs[number % 2])
        for turn in range(5):
            sent = agent.send_message(text=f"word{number}x{turn}")["id"]
            assert [hit["id"] for hit in agent.search_room(query=f"word{number}x{turn}")["hits"]] == [sent]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(say_and_find, range(4)))


@pytest.mark.long
def test_case_and_accents_are_folded_in_a_database_whose_locale_knows_only_ascii(postgres_url, start_hub):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE only_ascii TEMPLATE template0 LOCALE_PROVIDER libc LOCALE 'C'")
    sam = Room(start_hub(DATABASE_URL=urlsplit(postgres_url)._replace(path="/only_ascii").geturl())).sam
    sam.create_task(title="ÉTÉ—ЦЕНЫ“価格表”")
    assert [found(sam, query) for query in ("été", "ete", "цены", "価格")] == [[("task", "")]] * 4


def test_a_model_is_told_when_the_index_is_not_complete():
    agent = Agent(name="ada", person="Sam", host="other")
    assert "still indexing" in tools.tell_result(SearchRoom("pears"), results.Hits([], complete=False), agent)


def test_a_crews_goal_plan_and_report_are_found(room, hire_crew):
    crew = hire_crew(goal="Count the otters")
    crew.propose("Orders", note="Pelicans first")
    room.sam.review_plan(id=crew.id, accept=True, note="And quails")
    room.sam.update_task(id=1, status="cancelled")
    crew.lead.submit_report(note="No raccoon was found")
    expected = {"otters quails": "", "pelicans": "plan", "raccoon": "report"}
    assert [query for query, label in expected.items() if ("crew", label) not in found(room.sam, query)] == []


@pytest.mark.long
@pytest.mark.parametrize("table", ["search_progress", "search_entries"])
def test_a_search_waits_for_slow_indexing_whether_anothers_or_its_own(room, ada, table):
    ada.send_message(text="pears")
    ada.search_room(query="pears")
    ada.send_message(text="plums")
    past_the_usual_timeout = """SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))
                                AND query_start < now() - interval '4.2 s'"""
    with ThreadPoolExecutor() as pool, psycopg.connect(room.hub.database_url) as holder:
        holder.execute(f"LOCK {table} IN EXCLUSIVE MODE")
        search = pool.submit(ada.search_room, query="plums")
        until(lambda: search.done() or room.sql(past_the_usual_timeout, holder.info.backend_pid))
    assert len(search.result()["hits"]) == 1
