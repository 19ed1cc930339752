import re
import time
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_hub.protocol.errors import Refusal
from agentroom_hub.protocol.leasebook import LeaseBook
from agentroom_hub.protocol.patterns import parse
from agentroom_hub.protocol.records import Lease

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


def words(letters, longest):
    return ["".join(each) for size in range(1, longest + 1) for each in product(letters, repeat=size)]


def joined(segments, most):
    return st.lists(st.sampled_from(segments), min_size=1, max_size=most).map("/".join)


def matches(pattern, paths):
    """A second reading of a pattern, as a regular expression, that shares nothing with the first."""
    signs = {"*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}
    *folders, last = pattern.split("/")
    spelled = [re.sub(r"[*?{,}]", lambda sign: signs[sign[0]], each) for each in (*folders, last)]
    parts = [
        "(?:[^/]+/)*" if raw == "**" else f"{each}/" for raw, each in zip(folders, spelled, strict=False)
    ]
    return set(filter(re.compile("".join(parts) + (".+" if last == "**" else spelled[-1])).fullmatch, paths))


# If two patterns of these sizes share any path, they share one of these.
NAMES = words("ab", 8)
PATHS = ["/".join(word) for word in words("ab", 8)]
name_patterns = st.text("ab*?", min_size=1, max_size=5).filter(lambda text: text != "**")
path_patterns = joined(["a", "b", "*", "?", "**", "{a,b}"], 4)


@seeded
@given(name_patterns, name_patterns)
def test_two_names_overlap_exactly_when_some_name_matches_both(ours, theirs):
    assert parse(ours).overlaps(parse(theirs)) == bool(matches(ours, NAMES) & matches(theirs, NAMES))


@seeded
@given(path_patterns, path_patterns)
def test_two_patterns_overlap_exactly_when_some_path_matches_both(ours, theirs):
    # A last segment with a wildcard keeps the rule about bare folders out of it.
    ours, theirs = (each if each[-1] in "*?" else f"{each}*" for each in (ours.replace("{a,b}", "?"), theirs))
    assert parse(ours).overlaps(parse(theirs)) == bool(matches(ours, PATHS) & matches(theirs, PATHS))


@seeded
@given(joined(["a", "b", "*", "**", "a*", "*b*"], 6), joined(["a", "b", "ab", "ba"], 7))
def test_a_pattern_covers_exactly_the_files_that_match_it(pattern, file):
    within_a_bare_folder = "*" not in pattern and file.startswith(f"{pattern}/")
    expected = bool(matches(pattern, [file])) or within_a_bare_folder
    assert parse(pattern).overlaps(parse(file, literal=True)) == expected


@seeded
@given(st.text("ab*?", min_size=4, max_size=9), st.text("ab", min_size=1, max_size=12))
def test_a_name_with_many_stars_covers_exactly_the_files_that_match_it(pattern, file):
    assert parse(pattern).overlaps(parse(file, literal=True)) == bool(matches(pattern, [file]))


@pytest.mark.parametrize(
    ("ours", "theirs", "overlap"),
    [
        ("src/**/*.ts", "src/**/*.css", False),
        ("src/**/*.{ts,css}", "src/**/*.css", True),
        ("{src/{a,b},lib}/x", "src/b/x", True),
        ("{src/{a,b},lib}/x", "src/x", False),
        ("*.{js, ts}", "a.ts", True),
        ("lib", "lib/a.ts", True),
        ("lib", "lib2/a.ts", False),
        ("Makefile", "**/*.py", False),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("app/(shop)/*", "app/(shop)/page.tsx", True),
        ("{{name}}/setup.py", "name/setup.py", False),
        ("a{b,c", "ab", False),
        ("*", ".env", True),
        ("src/a.py", "src/../src/A.py", True),
        ("caf\u00e9/**", "CAFE\u0301/menu", True),
    ],
)
def test_overlap_in_everyday_cases(ours, theirs, overlap):
    assert parse(ours).overlaps(parse(theirs)) == parse(theirs).overlaps(parse(ours)) == overlap


def test_the_path_of_an_edited_file_is_literal():
    assert not parse("a.py").overlaps(parse("*.py", literal=True))
    assert not parse("a").overlaps(parse("{a,b}", literal=True))
    assert not parse("lib/a.ts").overlaps(parse("lib", literal=True))


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("lib/", "lib/**"), (" ./src//a.py\r\n", "src/a.py"), ("src\\api\\..\\a.py", "src/a.py"), (".", "**")],
)
def test_a_pattern_is_read_as_people_type_it(typed, stored):
    assert parse(typed).text == stored


@settings(seeded, max_examples=1500)
@given(st.lists(st.sampled_from([*"aB/\\.*?{,} ", "..", "**", "e\u0301", "{a,b}"]), max_size=9).map("".join))
def test_normalising_twice_changes_nothing(typed):
    try:
        pattern = parse(typed)
    except Refusal:
        return
    assert parse(pattern.text) == pattern


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("../x", "leaves the repository"),
        ("a/{b,../..}/c", "leaves the repository"),
        ("/etc/hosts", "absolute"),
        ("C:\\code", "absolute"),
        ("a/**/..", "any folder"),
        (" ", "empty"),
        ("a\nb", "control character"),
        ("a" * 1025, "1,024"),
        ("{a,b}" * 200, "64 alternatives"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_pattern_is_refused_with_its_cause(typed, cause):
    with pytest.raises(Refusal, match=cause):
        parse(typed)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("*a" * 500 + "*b*", "a" * 1000),
        ("**/a/" * 200 + "**/b/**", "a/" * 500 + "a"),
        ("*" + "{c,d}" * 6 + "*" + "a" * 400 + "b*", "{c,d}" * 6 + "a" * 990),
        ("*" + "a" * 400 + "b" + "{c,d}" * 6 + "*", "a" * 990 + "{c,d}" * 6),
        ("{" * 490 + "{a,b}" * 6 + "}" * 490, "{a,}" * 63 + "{,}" * 250 + "c"),
    ],
    ids=range(5),
)
def test_the_worst_patterns_are_decided_quickly(ours, theirs):
    started = time.process_time()
    assert not parse(ours).overlaps(parse(theirs))
    assert time.process_time() - started < 2


shapes = st.builds(
    parse, joined(["a", "A", "ab", "a0", "*", "**", "{a,b}", "{a/b,a}"], 3), literal=st.booleans()
)


@seeded
@given(st.lists(shapes, max_size=12), shapes)
def test_a_lease_book_finds_what_a_full_scan_does(held, wanted):
    leases = [
        Lease(id=id, pattern=each.text, literal=each.literal, holder="ada") for id, each in enumerate(held)
    ]
    book = LeaseBook(leases)
    for dropped in leases[::3]:
        book.drop(dropped)
    assert book.covering(wanted) == [lease for lease in leases if lease.id % 3 and lease.covers(wanted)]


def test_where_two_leases_cover_one_file_the_older_wins():
    older, newer = Lease(id=1, pattern="**/*.py", holder="ada"), Lease(id=2, pattern="lib", holder="bob")
    book, file = LeaseBook([newer, older]), parse("lib/a.py", literal=True)
    assert (book.against("ada", file), book.against("bob", file)) == ([], [older])
