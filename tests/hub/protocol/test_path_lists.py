import time

import pytest

from agentroom_hub.protocol import arguments as takes
from agentroom_hub.protocol.errors import Refusal


def read(*entries):
    paths = takes.ClaimPaths(list(entries)).paths
    assert takes.ClaimPaths(paths).paths == paths, "The hub reads again what a link has read."
    return paths


@pytest.mark.parametrize(
    "typed",
    [
        "src/a.py, src/b.py",
        "src/a.py,src/b.py,",
        "src/a.py; src/b.py;",
        "src/a.py src/b.py",
        "src/a.py\tsrc/b.py",
        "src/a.py\r\n\r\nsrc/b.py\r\n",
        "src/a.py and src/b.py.",
        "src/a.py, and ./src/b.py",
        "src/a.py\uff0csrc/b.py",
        "\ufeffsrc/a.py,\xa0src/b.py",
        '"src/a.py", "src/b.py"',
        '"src/a.py, src/b.py"',
        "'src/a.py' 'src/b.py'",
        "“src/a.py”, \u2018src/b.py\u2019",
        "`src/a.py` and `src/b.py`.",
        "`src/a.py`, src/b.py",
        '["src/a.py","src/b.py"]',
        "[src/a.py, src/b.py]",
        "- src/a.py\n* `src/b.py`",
        "1. src/a.py\n2) src/b.py",
        "• src/a.py\n- [ ] src/b.py",
        "```text\nsrc/a.py\nsrc/b.py\n```",
        r"src\a.py, .\src\b.py",
        r'"src\\a.py" src\b.py',
    ],
)
def test_a_list_as_it_is_typed_gives_the_clean_list(typed):
    assert read(typed) == read(*filter(None, typed.splitlines())) == ["src/a.py", "src/b.py"]


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ("src/{a,b}/**, docs/my notes.md", ["src/{a,b}/**", "docs/my notes.md"]),
        ("*.{js, css}; README.md", ["*.{js, css}", "README.md"]),
        ("api/ web/** docs/", ["api/**", "web/**", "docs/**"]),
        ("api\\ web\\", ["api/**", "web/**"]),
        ("src/api, src/web", ["src/api", "src/web"]),
        ("'my notes' 'Makefile'", ["my notes", "Makefile"]),
        (r"docs/my\ notes.md", ["docs/my notes.md"]),
        (r"app/\(shop\)/\[id\]/page.tsx", ["app/(shop)/[id]/page.tsx"]),
        (r"app\[id]\page.tsx", ["app/[id]/page.tsx"]),
    ],
)
def test_patterns_and_names_with_spaces_survive_in_a_list(typed, paths):
    assert read(typed) == paths


@pytest.mark.parametrize(
    "path",
    [
        "src/{a,b}/**",
        "{a, b,{c,d}}/*.py",
        "{{name}}/setup.py",
        "docs/my notes.md",
        "My Project/source files/**",
        "docs/terms and conditions.md",
        "docs/sam's and kim's notes.md",
        "docs/v1.2 notes (old).md",
        "'90s/list.md",
        "[id]/[slug]",
        "-rf",
        "*",
        "docs/Smith??John.md",
    ],
)
def test_one_path_stays_as_it_is(path):
    assert read(path) == [path]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("docs/Smith, John.md", r"one path or two.*write \?\? in place of ', '"),
        ("src, tests", "one path or two"),
        ("docs/Node.js notes.md", "one path or two"),
        ("docs/api docs/index.md", "one path or two"),
        ("src/a.py (new)", "one path or two"),
        ("src/{a,b/**", "one path or two"),
        ("`src/a.py` for the cart", "does not look like a path"),
        ("`src/a.py", "stray quote"),
        (",", "names no path"),
        (" ", "empty"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(typed, message):
    with pytest.raises(Refusal, match=message) as caught:
        read(typed)
    assert caught.value.field == "paths"


def test_every_list_of_patterns_is_read_alike():
    typed, clean = ["a.md, b.md"], ["a.md", "b.md"]
    assert takes.CreateTask("Docs", paths=typed).paths == takes.UpdateTask(1, paths=typed).paths == clean
    assert takes.UpdateRoom(unleased=typed).unleased == clean


@pytest.mark.parametrize(
    "piece", ["a.py, ", "{", "{a}", " ", "a ", " 'a", " “", "\\", "[", "[,", ".a", "a\n"]
)
def test_a_huge_entry_is_refused_in_linear_time(piece):
    started = time.process_time()
    with pytest.raises(Refusal):
        takes.ClaimPaths([f"[{piece * (100_000 // len(piece))}{'x' * 2000}"])
    assert time.process_time() - started < 2
