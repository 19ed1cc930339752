import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_cli.apply_patch import patched_files


def test_a_patch_names_what_it_adds_updates_deletes_and_moves():
    patch = (
        "*** Begin Patch\n*** Add File: new.py\n+y = 2\n*** Delete File: old.py\n"
        "*** Update File: util.py\n*** Move to: lib/helpers.py\n@@\n-x = 1\n+x = 3\n*** End Patch\n"
    )
    assert patched_files(patch) == ["new.py", "old.py", "util.py", "lib/helpers.py"]


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("  *** Add File: indented.txt  \n+1", ["indented.txt"]),
        ("*** Add File: my notes.txt\r\n+1\r\n", ["my notes.txt"]),
        ("*** Update File: /srv/shop/../a.py", ["/srv/shop/../a.py"]),
        ("*** Delete File: a.py\n*** Add File: a.py", ["a.py"]),
        ("cd web && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.js\n*** End Patch\nEOF", ["a.js"]),
        ("*** Add File: doc.md\n+*** Add File: quoted.py\n-*** Delete File: quoted.py", ["doc.md"]),
        ("*** Add File: doc.md\n+page\f*** Add File: quoted.py", ["doc.md"]),
        ("*** Add File: \n*** End of File", []),
    ],
)
def test_headers_are_read_as_codex_reads_them(text, files):
    assert patched_files(text) == files


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.sampled_from(["*** Add File:", "*** Move to: ", "*** Begin Patch", "\n", "\r\n", " ", "+"])
        | st.text()
    )
)
def test_any_text_gives_only_paths_that_stand_in_it(parts):
    text = "".join(parts)
    assert all(path and path in text and "\n" not in path for path in patched_files(text))
