import random
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from agentroom_hub.protocol.patterns import parse
from tests.support.room import Refused, Room, refused


def test_twenty_racing_claims_through_two_hubs_have_one_winner_that_survives_a_restart(start_hub, redis_url):
    first = start_hub(REDIS_URL=redis_url)
    second = start_hub(REDIS_URL=redis_url, DATABASE_URL=first.database_url)
    room = Room(first)
    agents = [room.sam.bring(f"agent{n}").via([first, second][n % 2]) for n in range(20)]
    together = Barrier(20)

    def race(agent):
        together.wait()
        try:
            agent.claim_paths(paths=["src/cart.py"])
        except Refused as refusal:
            return refusal.code
        return agent.name

    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(race, agents))
    (winner,) = [outcome for outcome in outcomes if outcome != "leased"]
    first.kill()
    second.kill()
    first.start()
    assert room.sam.held() == {"src/cart.py": winner}


def test_the_search_by_stem_finds_what_a_full_scan_does(ada):
    choose = random.Random(2)
    segments = ["a", "A", "a0", "a.", "a-b", "é", "𠀀", "%", "_", "*", "**", "{a,b}", "x" * 150]

    def pattern():
        return "/".join(choose.choices(segments, k=choose.randint(1, 4)))

    ada.claim_edit(files=[pattern() for _ in range(40)])
    ada.claim_paths(paths=[pattern() for _ in range(120)])
    every = ada.list_leases()["leases"]
    for wanted in (pattern() for _ in range(80)):
        scanned = [
            each for each in every if parse(each["pattern"], literal=each["literal"]).overlaps(parse(wanted))
        ]
        assert ada.list_leases(path=wanted)["leases"] == scanned, wanted


@pytest.mark.parametrize(
    ("held", "taken", "free"),
    [
        ("lib", "lib/a.ts", "lib2/a.ts"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("src/a.py", "src/../src/A.py", "src/*.py"),
    ],
)
def test_an_edit_is_refused_inside_a_lease_and_leases_a_file_outside_it(ada, bob, held, taken, free):
    ada.claim_paths(paths=[held])
    with refused("leased", "leased by ada"):
        bob.claim_edit(files=[taken])
    bob.claim_edit(files=[free])
    assert bob.held() == {held: "ada", free: "bob"}


def test_a_claim_takes_all_or_none_and_its_refusal_names_holder_task_and_cure(ada, bob):
    ada.claim_task(id=ada.create_task(title="The API", paths=["api/"])["id"])
    with refused("leased", r'leased by ada .* task #1 "The API"\. Ask ada'):
        bob.claim_paths(paths=["web/**", "api/cart.py"])
    with refused("leased"):
        bob.claim_edit(files=["web/a.js", "api/cart.py"])
    assert bob.held() == {"api/**": "ada"}


def test_claiming_again_adds_nothing(ada):
    first = ada.claim_paths(paths=["src/", "SRC/**"])
    assert len(first["leases"]) == 1
    assert ada.claim_paths(paths=["./src/"]) == first


def test_whoever_was_refused_is_told_once_the_last_lease_in_the_way_ends(ada, bob):
    ada.claim_paths(paths=["src/**", "**/*.py"])
    with refused("leased"):
        bob.claim_edit(files=["src/a.py"])
    ada.release_paths(paths=["src/**"])
    assert bob.inbox() == ""
    ada.release_paths()
    assert "`src/a.py` is free now" in bob.inbox()


def test_two_agents_that_wait_on_each_other_are_told(ada, bob):
    ada.claim_paths(paths=["a"])
    bob.claim_paths(paths=["b"])
    ada.report_refusal(files=["b"])
    bob.report_refusal(files=["a"])
    assert "waiting on each other" in ada.inbox()
    assert "waiting on each other" in bob.inbox()


def test_both_can_edit_a_manifest_and_the_second_gets_one_notice(ada, bob):
    ada.claim_paths(paths=["web/**"])
    ada.claim_edit(files=["web/package.json"])
    bob.claim_edit(files=["web/Package.json"])
    bob.claim_edit(files=["web/package.json"])
    assert bob.held() == {"web/**": "ada"}
    assert bob.inbox().count("also edited `web/Package.json` (ada)") == 1
    assert ada.inbox() == ""


def test_an_unchecked_edit_leases_what_is_free_and_tells_both_sides_of_a_clash(ada, bob):
    ada.claim_paths(paths=["src/**"])
    bob.report_edited(files=["src/a.py", "src/b.py", "web/a.js"])
    assert bob.held() == {"src/**": "ada", "web/a.js": "bob"}
    assert "`src/a.py`, `src/b.py`, which ada holds" in bob.inbox()
    assert ada.inbox().count("changed in bob's clone") == 1


@pytest.mark.parametrize(
    ("claimed", "released", "left"),
    [
        (["lib/**", "web"], ["LIB"], ["web"]),
        (["lib", "web"], ["lib/"], ["web"]),
        (["src/a/**", "src/b/*.py", "src2/**"], ["src/"], ["src2/**"]),
        (["**/*.py", "src/**"], ["**/*.py"], ["src/**"]),
        (["**/*.py", "src/**"], ["**"], []),
    ],
)
def test_a_release_ends_the_leases_that_it_names(ada, claimed, released, left):
    ada.claim_paths(paths=claimed)
    ada.release_paths(paths=released)
    assert list(ada.held()) == left


def test_an_edited_file_with_braces_in_its_name_is_released_by_that_name(ada):
    ada.claim_edit(files=["{a,b}.txt"])
    ada.release_paths(paths=["{a,b}.txt"])
    assert ada.held() == {}


@pytest.mark.parametrize("path", ["web/a.js", "src/*.py"])
def test_releasing_what_is_not_a_lease_or_a_file_in_one_releases_nothing(ada, path):
    ada.claim_paths(paths=["src/**", "docs/**"])
    with refused("not_found", r"You hold `src/\*\*`"):
        ada.release_paths(paths=["docs/**", path])
    assert len(ada.held()) == 2


def test_a_released_file_comes_out_of_every_lease_that_covered_it(ada, bob):
    ada.claim_paths(paths=["src/**", "**/*.py", "src/a.py"])
    ada.release_paths(paths=["src/a.py"])
    bob.claim_edit(files=["src/A.py"])
    with refused("leased"):
        bob.claim_edit(files=["src/b.py"])


@pytest.mark.long
def test_a_room_that_the_planners_statistics_do_not_know_can_be_filled(start_hub):
    def fill(agent, count):
        for start in range(0, count, 500):
            agent.claim_paths(paths=[f"{agent.name}/{n % 50}/{n}.py" for n in range(start, count)[:500]])

    hub = start_hub(HUB_RATE_LIMIT=0)
    Room(hub).sql("ALTER TABLE leases SET (autovacuum_enabled = off)")
    for count in (5000, 20, 5000, 50, 3, 3, 40, 40):
        fill(Room(hub).sam.bring("ada"), count)
    (room := Room(hub)).sql("ANALYZE")
    for name, count in (("ada", 8000), ("bob", 8000), ("cy", 3500)):
        fill(room.sam.bring(name), count)
    assert room.sql("SELECT count(*) FROM leases WHERE room = %s", room.id) == [(19_500,)]
