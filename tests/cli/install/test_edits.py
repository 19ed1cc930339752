"""Pieces go into a text and come out of it without disturbing the rest."""

import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_cli.install.edits import Block, JsonEntry, JsonItem, TomlTable
from agentroom_cli.install.json_text import without_comments

TABLE = TomlTable(["servers", "ours"], {"command": "sh", "args": ["-c", 'say "hi"']})
BLOCK = Block("<!-- begin -->", "<!-- end -->", "ours\n")

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(',:{}[]"\\ \né', max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('xy",', max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)
documents = st.fixed_dictionaries(
    {},
    optional={
        "x": values,
        "hooks": st.fixed_dictionaries({}, optional={"Stop": st.lists(values), "y": values}),
    },
)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    documents, st.sampled_from([None, 2, 4, "\t"]), st.sampled_from([(",", ":"), (",", ": "), (" ,", " : ")])
)
def test_json_pieces_add_only_themselves_and_leave_the_exact_text(document, indent, separators):
    original = json.dumps(document, indent=indent, separators=separators) + "\n"
    item, entry = JsonItem(["hooks", "Stop"], {"ours": [1]}), JsonEntry(["a", "b"], {"ours": 2})

    text = entry.put_in(item.put_in(original))

    hooks = document.get("hooks", {})
    added = {"hooks": hooks | {"Stop": [*hooks.get("Stop", []), {"ours": [1]}]}, "a": {"b": {"ours": 2}}}
    assert json.loads(text) == document | added
    assert item.put_in(entry.put_in(text)) == text
    assert entry.take_out(item.take_out(text, original), original) == original


def test_json_is_added_in_the_files_own_indentation():
    text = JsonItem(["allow"], "ours").put_in('{\n\t"n": 1.0E3\n}')
    assert text == '{\n\t"n": 1.0E3,\n\t"allow": [\n\t\t"ours"\n\t]\n}'


def test_what_the_user_had_in_our_place_comes_back():
    original, entry, item = '{"a": 1, "b": ["x"]}', JsonEntry(["a"], 2), JsonItem(["b"], "x")
    text = item.put_in(entry.put_in(original))
    assert json.loads(text) == {"a": 2, "b": ["x"]}
    assert item.take_out(entry.take_out(text, original), original) == original


@pytest.mark.parametrize(
    "original",
    [
        "",
        "# only a comment",
        'model = "m"  # mine\n',
        "[servers.theirs]\ncommand = 'x'\n\n\n",
        "servers.theirs.command = 'x'\n",
        "[servers.a]\n[other]\n[servers.b]\n",
        "servers = { theirs = { command = 'x' } }\n",
    ],
)
def test_a_table_fits_into_any_spelling_of_toml(original):
    before = tomllib.loads(original)
    text = TABLE.put_in(original)
    assert tomllib.loads(text) == before | {"servers": before.get("servers", {}) | {"ours": TABLE.table}}
    assert TABLE.put_in(text) == text
    assert tomllib.loads(TABLE.take_out(text, original)) == before


@pytest.mark.parametrize("edit", [TABLE, BLOCK], ids=["table", "block"])
def test_what_the_user_wrote_after_our_part_stays(edit):
    original, later = "a = 1\n", "\n# About the next table.\n[next]\n"
    assert edit.take_out(edit.put_in(original) + later, original) == original + later


def test_a_block_is_brought_up_to_date_where_it_stands():
    assert (
        BLOCK.put_in("a\n<!-- begin -->\nold\n<!-- end -->\nz") == "a\n<!-- begin -->\nours\n<!-- end -->\nz"
    )


def test_a_block_without_its_end_is_not_guessed_at():
    with pytest.raises(ValueError, match="line 2"):
        BLOCK.put_in("a\n<!-- begin -->\nthe user's text\n")


@pytest.mark.parametrize(
    "text",
    [
        '// Mine\n{\n  // First\n  "url": "http://a/*b*/", // Last\n  "hooks": {"a": [1 /* one */]}\n}\n',
        '{\n  "hooks": {\n    // None yet\n  } // "quoted\n}\n',
        "// Nothing but this",
    ],
)
def test_comments_stay_where_the_reader_accepts_them(text):
    edits = [JsonItem(["hooks", "a"], 2, allows_comments=True), JsonEntry(["ours"], 3, allows_comments=True)]
    comments = re.findall(r"// .*|/\* .*?\*/", text)
    edited = edits[1].put_in(edits[0].put_in(text))
    parsed = json.loads(without_comments(edited))
    assert (parsed["hooks"]["a"][-1], parsed["ours"]) == (2, 3)
    restored = edits[0].take_out(
        edits[1].take_out(edited.replace('"ours"', '/* Added */ "ours"'), text), text
    )
    assert all(each in edited and each in restored for each in comments)
    assert "/* Added */" in restored
    assert json.loads(without_comments(restored)) == json.loads(without_comments(text).strip() or "{}")
    with pytest.raises(ValueError, match="line"):
        JsonEntry(["ours"], 3).put_in(text)
