"""A release frees what it names, and says what is still leased."""

from tests.support.room import refused


def test_a_typed_list_is_claimed_and_released_as_its_paths(ada):
    ada.claim_paths(paths=["src/a.py, src/b.py; `src/c.py`"])
    assert list(ada.held()) == ["src/a.py", "src/b.py", "src/c.py"]
    ada.release_paths(paths=["src/a.py, src/b.py"])
    assert list(ada.held()) == ["src/c.py"]


def test_a_file_whose_name_looks_like_a_list_is_released_by_that_name(ada, bob):
    ada.claim_edit(files=["a.txt, b.txt"])
    ada.claim_paths(paths=["docs/"])
    with refused("leased"):
        bob.claim_edit(files=["docs/Smith, John.md"])
    ada.release_paths(paths=["a.txt, b.txt", "docs/Smith, John.md"], to="bob")
    assert ada.held() == {"a.txt, b.txt": "bob", "docs/**": "ada", "docs/Smith, John.md": "bob"}


def test_a_release_names_the_wider_lease_that_remains(ada):
    ada.claim_paths(paths=["src/api/", "src/"])
    assert ada.release_paths(paths=["src/api/"])["summary"] == (
        "Released `src/api/**`. Files there are still leased under `src/**` (ada)."
    )
    assert ada.release_paths(paths=["src/a.py"])["summary"] == "Released `src/a.py`."


def test_ending_a_wait_for_a_borrowed_file_names_its_lender(room, ada, kim, bob):
    ada.claim_paths(paths=["src/"])
    ada.release_paths(paths=["src/a.py"], to="bob")
    with refused("leased"):
        kim.bring("cy").claim_edit(files=["src/a.py"])
    ended = room.sam.end_wait(waiter="cy", holder="bob", paths=["src/a.py"], release=True)
    assert ended["summary"].endswith("still leased under `src/**` (ada).")
