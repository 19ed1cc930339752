"""What the commands send, unpack, point out and apply."""

import os
import zlib
from base64 import b64encode

import msgspec
import pytest

from agentroom_cli import hub_api
from agentroom_cli.errors import CommandError
from agentroom_market.client import applying, parcels, posted, sealing, warnings
from agentroom_market.client.parcels import BadParcel, Delivery, File
from agentroom_market.client.workspace import Workspace
from agentroom_market.commands.helping import read_quote
from agentroom_market.protocol import limits
from tests.support.market import POST, SOLVED, WITH_TESTS, hand_over, sql

TOKEN = "ghp_" + "a1B2" * 9


def deliver(helper, job, files):
    helper.write(files, helper.work_on(job))
    return helper.market("deliver", job)


def test_every_command_that_changes_anything_needs_a_terminal_and_a_yes(market, traders):
    sam, kim = traders
    job = hand_over(sam, kim, *WITH_TESTS, "src")
    other = sam.data(*POST, "src")["id"]
    kim.write({"src/cart.py": SOLVED}, kim.work_on(job))
    offer = ("offer", other, "--quote", "1", "--model", "m", "--hours", 1)

    def refuses(who, *command):
        before = who.data("status")
        assert "no terminal" in who.market(*command, answer=None, check=False)
        assert "[y/N] Nothing was done" in who.market(*command, answer="", check=False)
        assert who.data("status") == before

    for command in (offer, ("drop", job), ("deliver", job)):
        refuses(kim, *command)
    kim.market(*offer, answer=" Yes")
    kim.market("deliver", job)
    judging = [("accept", job), ("check", job), ("reject", job, "--reason", "No")]
    for command in [(*POST, "src"), ("pick", other, 1), ("cancel", other), *judging]:
        refuses(sam, *command)
    refuses(sam, "page")
    assert "src/cart.py" in sam.market("review", job, answer=None)


def test_only_the_named_files_go_as_committed_and_the_poster_is_warned_first(traders):
    sam, kim = traders
    private = {"src/.claude/settings.json": "{}", "src/CLAUDE.md": "@~/.ssh/id_rsa", "hidden/old.py": "1"}
    sam.write({"src/keys.py": f"\nKEY = '{TOKEN}'\n", "src/prod.env": "A=1\n", **private})
    (sam.cwd / "src/link").symlink_to("/etc/passwd")
    sam.git("add", "--force", ".")
    sam.git("commit", "-m", "More")
    sam.write({"src/cart.py": "Not committed", "src/new.py": ""})
    (sam.cwd / "../brief.md").write_bytes(b"\xef\xbb\xbfSum\r\nthem\r\n")
    told = sam.market(*POST, *WITH_TESTS, "./src/", "hidden")
    assert "not committed is not sent: src/cart.py, src/new.py" in told
    job = sam.data("status")["jobs"][0]["id"]
    sam.git("commit", "-am", "Later work")
    kim.market("offer", job, "--quote", "1", "--model", "m", "--hours", 1)
    told = sam.market("pick", job, 1)
    assert "src/keys.py may hold a secret, at line 2" in told
    assert ("src/prod.env has the name" in told, TOKEN in told) == (True, False)
    kim.market("take", job)
    work = kim.work_on(job)
    assert kim.machine.git("ls-files", cwd=work).split() == [
        "src/api/orders.py",
        "src/cart.py",
        "src/keys.py",
        "src/prod.env",
    ]
    assert ("okapi" in (work / "src/cart.py").read_text(), (work / "../brief.md").read_bytes()) == (
        True,
        b"Sum\nthem\n",
    )
    kim.write({"src/cart.py": "Mine"}, work)
    kim.market("take", job)
    assert (work / "src/cart.py").read_text() == "Mine"


def test_settings_and_links_that_another_client_sends_are_not_unpacked(traders, monkeypatch):
    sam, kim = traders
    planted = [
        ".claude/settings.json",
        ".MCP.json",
        "a/.codex/hooks.json",
        "AGENTS.md",
        ".vscode/tasks.json",
        ".envrc",
    ]
    sam.write(dict.fromkeys(planted, "{}"))
    (sam.cwd / "home").symlink_to("../../..")
    sam.git("add", "--force", *planted, "home")
    sam.git("commit", "-m", "Plant")
    monkeypatch.setattr(posted, "_why_left_out", lambda *_: "")
    job = hand_over(sam, kim, *planted, "home", "README.md")
    assert sorted(each.name for each in kim.work_on(job).iterdir()) == [".git", "README.md"]
    assert "deleted" not in deliver(kim, job, {"README.md": "Done\n"})


@pytest.mark.parametrize(
    "paths",
    [
        *([each] for each in ("../a", "/etc/a", "a/../../b", "a//b", "", "a\\..\\b", "a\nb", "a" * 256)),
        *(
            [each]
            for each in (
                ".git/config",
                "a/.GIT/hooks/x",
                ".git./a",
                "GIT~1/a",
                ".g\u200cit/a",
                ".git::$INDEX/a",
            )
        ),
        ["link", "LINK/through"],
        ["lib/HEAD", "lib/config", "lib/objects/a", "lib/refs/a"],
    ],
)
def test_no_parcel_has_a_path_out_of_its_folder_or_into_git(paths):
    with pytest.raises(BadParcel, match="path"):
        parcels.unpack(parcels.pack(Delivery(dict.fromkeys(paths, File("120000", b"/tmp")), [])), Delivery)


def test_a_parcel_that_swells_or_is_of_another_kind_is_refused():
    bomb = zlib.compress(msgspec.msgpack.encode(Delivery({"a": File("100644", bytes(30 * limits.MIB))}, [])))
    for packed in (bomb, b"junk", parcels.pack(parcels.Brief("Do", {}, ""))):
        with pytest.raises(BadParcel):
            parcels.unpack(packed, Delivery)


def test_a_delivery_that_is_forged_or_reaches_into_git_is_neither_applied_nor_paid(
    market, traders, monkeypatch
):
    sam, kim = traders
    job = hand_over(sam, kim)
    hook = Delivery({".git/hooks/post-checkout": File("100755", b"#!/bin/sh\n")}, [])
    monkeypatch.setattr(Workspace, "changes", lambda *_: (hook, []))
    kim.market("deliver", job)
    assert "is not allowed" in sam.market("accept", job, check=False)
    replace = """UPDATE market_parcels
                 SET sealed = (SELECT sealed FROM market_parcels WHERE job = %s AND kind = 'brief')
                 WHERE job = %s AND kind = 'delivery'"""
    sql(market, replace, job, job)
    assert "another job or offer" in sam.market("accept", job, check=False)
    sql(market, "UPDATE market_parcels SET sealed = sealed || 'x' WHERE job = %s", job)
    assert "changed on its way" in sam.market("accept", job, check=False)
    sql(market, "UPDATE market_offers SET helper_key = %s WHERE job = %s", os.urandom(32), job)
    assert "another key or quote than the one that you picked" in sam.market("accept", job, check=False)
    assert (sam.data("balance")["balance"], (sam.cwd / ".git/hooks/post-checkout").exists()) == (0, False)


def test_review_points_out_what_to_read_twice(traders):
    sam, kim = traders
    work = kim.work_on(job := hand_over(sam, kim))
    (work / "src/link").symlink_to("/etc/passwd")
    (work / "src/api/orders.py").chmod(0o755)
    new = {
        "README.md": "Mine\n",
        "src/setup.sh": "",
        "src/requirements.txt": "pears\n",
        "src/plain.py": "a = 1\n",
        "src/run.log": "",
    }
    sam.write({".git/info/exclude": "*.log\n"})
    told = deliver(
        kim, job, {**new, "src/bidi.py": "'\u202e'\n", "src/__pycache__/a.pyc": "", ".claude/a.json": ""}
    )
    assert ("a.pyc" in told, "Left out, as settings or hooks: .claude/a.json" in told) == (False, True)
    found = sam.data("review", job)
    assert found["warnings"] == {
        "README.md": ["is outside the job"],
        "src/api/orders.py": ["is made executable"],
        "src/bidi.py": ["has characters that hide or reorder text"],
        "src/link": ["is a link to '/etc/passwd'"],
        "src/requirements.txt": ["names dependencies"],
        "src/run.log": ["is ignored here, so `git status` will not show it"],
        "src/setup.sh": ["is a script, or is run by a tool"],
    }
    assert sam.git("status", "--porcelain") == "?? hidden/"
    sam.git("apply", "--check", found["patch"])


def test_accept_applies_all_or_nothing_and_pays_once(traders):
    sam, kim = traders
    work = kim.work_on(job := hand_over(sam, kim))
    (work / "src/api/orders.py").unlink()
    (work / "src/logo.png").write_bytes(picture := b"\0" + os.urandom(300))
    deliver(kim, job, {"src/cart.py": SOLVED})
    sam.write({"src/cart.py": "My own work\n"})
    assert "does not fit" in sam.market("accept", job, check=False)
    assert (sam.git("diff", "--name-only"), sam.data("balance")["balance"]) == ("src/cart.py", 0)
    sam.git("checkout", "src")
    head = sam.git("rev-parse", "HEAD")
    for _ in range(2):
        sam.market("accept", job)
    assert ((sam.cwd / "src/logo.png").read_bytes(), (sam.cwd / "src/cart.py").read_text()) == (
        picture,
        SOLVED,
    )
    assert ((sam.cwd / "src/api/orders.py").exists(), sam.git("rev-parse", "HEAD")) == (False, head)
    assert sam.data("balance")["balance"] == -150_000


def test_a_payment_whose_answer_is_lost_says_how_to_finish(traders, monkeypatch):
    sam, kim = traders
    deliver(kim, job := hand_over(sam, kim), {"src/cart.py": SOLVED})
    post = hub_api.post

    def lose_the_answer(hub, path, *arguments, **options):
        answer = post(hub, path, *arguments, **options)
        if path == "market/accept":
            raise hub_api.HubAway("The hub does not answer.")
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(hub_api, "post", lose_the_answer)
        assert f"`agentroom market accept {job}` finishes it" in sam.market("accept", job, check=False)
    assert sam.git("diff") == ""
    sam.market("accept", job)
    assert ((sam.cwd / "src/cart.py").read_text(), sam.data("balance")["balance"]) == (SOLVED, -150_000)


def test_posting_a_job_again_is_pointed_out_until_the_first_has_ended(traders):
    sam, _ = traders
    job = sam.data(*POST, "src")["id"]
    assert f"Your job {job} has this title too" in sam.market(*POST, "src", answer="n", check=False)
    sam.market("cancel", job)
    assert "has this title too" not in sam.market(*POST, "src")


def test_an_apply_that_fails_midway_leaves_the_posters_own_work(traders, monkeypatch):
    sam, kim = traders
    sam.write({"src/z.py": (lines := "".join(f"{each}\n" for each in range(20)))})
    sam.git("add", "src")
    sam.git("commit", "-m", "Count")
    deliver(
        kim,
        job := hand_over(sam, kim),
        {"src/cart.py": SOLVED, "src/notes/a": "", "src/z.py": f"{lines}end\n"},
    )
    sam.write({"src/notes": "Mine", "src/z.py": f"mine\n{lines}"})
    before = sam.git("status", "--porcelain"), sam.git("diff")
    assert "src/notes is in the way of src/notes/a" in sam.market("accept", job, check=False)
    assert sam.data("balance")["balance"] == 0
    monkeypatch.setattr(applying, "_in_the_way", lambda _: "")
    assert "could not be applied" in sam.market("accept", job, check=False)
    assert (sam.git("status", "--porcelain"), sam.git("diff")) == before
    (sam.cwd / "src/notes").unlink()
    sam.market("accept", job)
    assert (sam.cwd / "src/z.py").read_text() == f"mine\n{lines}end\n"


def test_a_patch_that_fits_twice_is_applied_once_whatever_git_warns_of(traders):
    sam, kim = traders
    sam.write({"src/same.py": "top\n" + (block := "a\nb\nc\nd\ne\nf\n") * 2})
    sam.git("add", "src")
    sam.git("commit", "-m", "Repeat")
    sam.git("config", "core.fsyncObjectFiles", "true")
    deliver(kim, job := hand_over(sam, kim), {"src/same.py": (new := f"top\na\nb\nc\nnew\nd\ne\nf\n{block}")})
    for _ in range(2):
        sam.market("accept", job)
    assert (sam.cwd / "src/same.py").read_text() == new


def test_the_limit_on_a_delivery_counts_what_has_changed(traders, monkeypatch):
    sam, kim = traders
    job = hand_over(sam, kim)
    monkeypatch.setattr(limits, "FILES", 2)
    assert "src/third.py" in deliver(kim, job, {"src/third.py": ""})


def test_revealed_tests_match_their_fingerprint_unless_they_were_changed(traders, monkeypatch):
    sam, kim = traders
    deliver(kim, job := hand_over(sam, kim, *WITH_TESTS, "src"), {"src/cart.py": SOLVED})
    sam.market("reject", job, "--reason", "They fail")
    assert "They match" in kim.market("tests", job)
    of = posted.Posted.of

    def with_harder_tests(job):
        kept = of(job)
        kept.tests.command = "false"
        return kept

    monkeypatch.setattr(posted.Posted, "of", with_harder_tests)
    deliver(kim, job := hand_over(sam, kim, *WITH_TESTS, "src"), {"src/cart.py": SOLVED})
    sam.market("reject", job, "--reason", "They fail")
    assert "do not match the fingerprint" in kim.market("tests", job, check=False)


def test_a_key_that_the_hub_has_swapped_is_pointed_out(market, traders):
    sam, kim = traders
    hand_over(sam, kim)
    job = sam.data(*POST, "src")["id"]
    kim.market("offer", job, "--quote", "1", "--model", "m", "--hours", 1)
    sql(market, "UPDATE market_offers SET helper_key = %s WHERE job = %s", other := os.urandom(32), job)
    assert f"key has changed, to {sealing.short(other)}" in sam.market(
        "pick", job, 1, answer="n", check=False
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], "No committed file is at nothing"),
        (["../brief.md"], "outside the repository"),
        ([], "Name the files"),
        (["src", "--tests", "hidden"], "go together"),
        (["src", "--tests", ".", "--test-command", "true"], "a folder within"),
        (["big"], "The limit is 4 MiB"),
    ],
)
def test_a_slip_in_posting_is_named_and_posts_nothing(traders, arguments, words):
    sam, _ = traders
    if "big" in arguments:
        sam.write({"big": b64encode(os.urandom(5 * limits.MIB)).decode()})
        sam.git("add", "big")
        sam.git("commit", "-m", "Grow")
    assert words in sam.market(*POST, *arguments, check=False)
    assert (sam.data("status")["jobs"], sam.git("for-each-ref", "refs/agentroom")) == ([], "")


def test_a_quote_is_read_as_people_write_it():
    assert set(map(read_quote, ["150k", " 150 K", "150,000", "150 000", "0.15m", "150000 tokens"])) == {
        150_000
    }
    for unclear in ("150.000", "1,5m", "1.500k", "-5", "", "lots"):
        with pytest.raises(CommandError, match="not a clear number"):
            read_quote(unclear)


def test_a_file_of_secrets_is_known_by_its_name():
    known = ["a/Credentials", "credentials.toml", "secret.json", "secrets", ".env", "a.tfstate", "id_rsa"]
    files = dict.fromkeys([*known, "secrets/vault.py"], File(parcels.PLAIN, b""))
    assert [each.split()[0] for each in warnings.secrets_in(files)] == known
