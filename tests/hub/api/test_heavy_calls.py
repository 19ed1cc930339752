"""No call or room stalls the others. `make bench` has the times; these hold what makes them short."""

import asyncio
import gc
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol import fields, limits, patterns, tools
from agentroom_hub.protocol import results as gives
from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import parse
from agentroom_hub.protocol.records import Agent, Lease, Task
from agentroom_hub.room.core import threads
from tests.support.room import Member, Room, refused
from tests.support.waiting import until

FILES = [f"src/{number % 50}/{number}.py" for number in range(5000)]


def book_of(texts):
    return LeaseBook(Lease(id=id, pattern=text, holder="ada") for id, text in enumerate(texts))


def braces(letter):
    return [f"**/*.{{{','.join(f'{letter}{n}x{each}' for each in range(64))}}}" for n in range(20)]


@pytest.mark.parametrize(
    ("held", "wanted"),
    [
        (FILES, [f"**/*.e{number}" for number in range(100)]),
        (FILES, [f"**/feature{number}/**" for number in range(100)]),
        (braces("a"), braces("b")),
    ],
    ids=["endings", "folders", "braces"],
)
def test_patterns_that_plainly_differ_are_never_compared_in_full(held, wanted):
    book, shapes, steps = book_of(held), list(map(parse, wanted)), []
    book.prepare(shapes, lambda: steps.append(1))
    assert len(steps) == sum(len(each.alternatives) for each in shapes)
    assert not any(map(book.covering, shapes))


segments = st.sampled_from(["a", "B", "a.py", "*.py", "a*", "?", "*", "**", "{a,b.py}", "{a/b,*.ts}", "é_%"])
texts = st.lists(segments, min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(texts, max_size=12), texts, st.booleans())
def test_the_shortcuts_miss_no_overlap(held, text, literal):
    book, wanted = book_of(held), parse(text, literal=literal)
    assert book.covering(wanted) == sorted((each for each in book if each.covers(wanted)), key=lambda x: x.id)


def test_the_database_leaves_out_no_lease_that_overlaps(ada):
    held = [
        "a",
        "b/A.CSS",
        "b/c.py",
        "b/*.s?",
        "c/{x,y}.css",
        "d/É_%.css",
        "e/f",
        f"g/{'x' * 250}/h.css",
        "i/",
    ]
    ada.claim_paths(paths=held)
    ada.claim_edit(files=["j/*.css"])
    leases = [Lease(**each) for each in ada.list_leases()["leases"]]
    for path in ["**/*.css", "*/é_%*", "{e/f/*.ts,k}", "b/*", "b", "a/*.ts", "**/*.{py,ss}", "**/h.*", "**"]:
        found = [each["id"] for each in ada.list_leases(path=path)["leases"]]
        assert found == [each.id for each in leases if each.covers(parse(path))] != [], path


def test_a_wide_claim_among_5000_leases_is_granted(ada, bob):
    for start in range(0, len(FILES), 500):
        ada.claim_paths(paths=FILES[start : start + 500])
    assert len(bob.claim_paths(paths=[f"**/*.e{number}" for number in range(100)])["leases"]) == 100


def test_matching_ends_at_its_time_limit():
    book, wanted = book_of(FILES), [parse(f"**/{'?' * length}*/**/?") for length in range(1, 501)]
    with pytest.raises(Refusal, match="Too slow"):
        book.prepare(wanted, threads.time_limit(0.05, "Too slow"))


def test_the_loop_runs_beside_a_thread_and_each_owner_gets_only_one():
    async def run():
        go, started = threading.Event(), []

        def work(name):
            started.append(name)
            assert name == "other" or go.wait(20)

        busy = [asyncio.create_task(threads.run("busy", work, "busy")) for _ in range(50)]
        await asyncio.sleep(0)
        await threads.run("other", work, "other")
        assert started.count("busy") <= 1
        go.set()
        await asyncio.gather(*busy)

    asyncio.run(run())


def test_what_refused_work_has_built_is_freed_without_the_garbage_collector():
    built = weakref.WeakSet()

    def work():
        book = book_of(FILES[:1])
        built.add(book)
        raise Refusal("too_large", "Too slow")

    async def run():
        with suppress(Refusal):
            await threads.run("room", work)

    gc.disable()
    try:
        asyncio.run(run())
        assert not built
    finally:
        gc.enable()


def test_a_book_gives_the_garbage_collector_little_to_walk_for_each_lease():
    leases = [Lease(id=id, pattern=parse(text).text, holder="ada") for id, text in enumerate(FILES)]
    gc.collect()
    before = len(gc.get_objects())
    book = LeaseBook(leases)
    gc.collect()
    # From Python 3.14 on, the dictionary of each stem counts.
    assert len(gc.get_objects()) - before < 1.1 * len(leases)
    assert list(book) == leases


def test_a_locked_room_leaves_connections_for_the_others(hub, room, ada):
    other = Room(hub).sam
    for member in (ada, room.sam, other):
        member.head()
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with ThreadPoolExecutor(9) as callers, psycopg.connect(hub.database_url) as holder:
        holder.execute("SELECT FROM rooms WHERE id = %s FOR UPDATE", [room.id])
        calls = [callers.submit(room.sam.ask, text="Well?") for _ in range(8)]
        calls.append(callers.submit(ada.send_message, text="Hello"))
        until(lambda: len(room.sql(waiting)) >= 3)
        other.ask(text="Anyone?")
        assert not any(call.done() for call in calls)
    assert len({call.result()["id"] for call in calls}) == 9


def test_a_stranger_is_refused_before_the_arguments_are_read(hub):
    with refused("unauthorized"):
        Member(hub.url, "stranger", "unknown").claim_paths(paths=["../outside"])


def test_the_patterns_of_one_call_are_limited_with_their_braces_spelled_out():
    assert len(takes.ClaimPaths(paths=[f"{n:03}".ljust(1024, "a") for n in range(500)]).paths) == 500
    with pytest.raises(Refusal, match="524,288 characters"):
        takes.ClaimPaths(paths=[f"{'{a,b}' * 6}/{'a' * 900}{number}" for number in range(100)])


def test_parsed_patterns_do_not_pile_up():
    tracemalloc.start()
    try:
        for number in range(200):
            parse(f"{'{a,b}' * 6}{'a' * 980}{number}")
        assert tracemalloc.get_traced_memory()[0] < 6_000_000
    finally:
        tracemalloc.stop()


def test_a_long_run_of_accents_is_not_normalised():
    accents, started = "a" + "\u0301" * 100_000 + "\u0316" * 100_000, time.process_time()
    patterns.fold(accents)
    with pytest.raises(Refusal, match="the limit is 64"):
        fields.name(accents, "you")
    assert time.process_time() - started < 1


def test_the_best_decision_is_found_among_thousands_without_reading_their_words_again(room, ada):
    room.sql(
        """INSERT INTO decisions (room, id, what, why, by, at, status, note)
           SELECT %s, n, CASE n WHEN 2900 THEN 'Ledger prices' ELSE 'Prices' END, 'Exact', 'ada', now(),
                  'approved', '' FROM generate_series(1, 3000) n""",
        room.id,
    )
    ada.create_task(title="Ledger prices")
    assert "bear on it:\n- Decision 2900" in ada.claim_task(id=1)["summary"]


def test_each_list_takes_a_limit_and_is_whole_without_one(ada):
    for name in "abc":
        ada.create_task(title=name)
        ada.claim_paths(paths=[name])
        ada.record_decision(what=name, why="So")
    for noun in ("tasks", "leases", "decisions"):
        read = getattr(ada, f"list_{noun}")
        assert len(read()[noun]) == 3
        assert [each["id"] for each in read(offset=1, limit=1)[noun]] == [2]


def test_a_tool_asks_for_one_page_and_says_where_the_next_is():
    asked = tools.one_page(takes.ListTasks(offset=5))
    assert asked.limit == limits.PAGE_ROWS
    page = gives.Tasks([Task(id=id, title="A", created_by="ada") for id in range(limits.PAGE_ROWS)])
    text = tools.tell_result(asked, page, Agent(name="ada", person="Sam", host="other"))
    assert text.endswith(f"offset={5 + limits.PAGE_ROWS}.")
