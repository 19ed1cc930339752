"""Calls of the real `gh`, with no runner."""

import asyncio

import pytest

from agentroom_cli.errors import CommandError
from agentroom_cli.git.async_process import Git
from agentroom_cli.runner.landing.pull_requests.gh import Gh, Repository, repository_at, repository_of
from agentroom_cli.runner.landing.pull_requests.github import GitHub
from tests.support.github import HOST


@pytest.fixture
def connect(github, machine, clone):
    """`connect(**variables)` gives the repository, once `gh` has been checked."""
    machine.enter()

    def connect(host=HOST, **variables):
        git = Git(clone, github.env | {"PATH": str(machine.bin)} | variables)
        gh = Gh(git, Repository(host, "acme", "shop"))
        asyncio.run(gh.check())
        return GitHub(gh)

    return connect


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://github.com/acme/shop.git", "github.com/acme/shop"),
        ("https://sam:secret@GitHub.com/acme/shop.js/", "github.com/acme/shop.js"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com/acme/shop"),
        ("git@git.example.com:acme/shop", "git.example.com/acme/shop"),
        ("https://git.example.com/group/acme/shop", ""),
        ("/srv/acme/shop.git", ""),
        ("backups.old/acme/shop", ""),
    ],
)
def test_the_repository_is_named_from_the_remotes_address(url, name):
    assert "/".join(repository_at(url) or ()) == name


@pytest.mark.parametrize(("remote", "words"), [("", "has none"), ("origin", "names no repository on GitHub")])
def test_a_remote_that_is_absent_or_a_folder_is_explained(machine, clone, remote, words):
    with pytest.raises(CommandError, match=words):
        asyncio.run(repository_of(Git(clone, machine.env), remote))


def test_a_missing_or_old_gh_is_explained(connect, machine):
    (program := machine.bin / "gh").unlink()
    with pytest.raises(CommandError, match="not installed"):
        connect()
    program.write_text("#!/bin/sh\necho 'gh version 2.4.0+dfsg1 (2022-03-23)'\n")
    program.chmod(0o755)
    with pytest.raises(CommandError, match="too old"):
        connect()


def test_no_token_goes_to_a_host_that_gh_does_not_know(connect, github):
    with pytest.raises(CommandError, match=r"forge\.localhost is not GitHub"):
        connect("forge.localhost", GH_ENTERPRISE_TOKEN="dummy")
    assert github.calls == []


def test_a_failed_call_is_never_an_empty_answer(connect, github):
    with pytest.raises(CommandError, match="signed out"):
        asyncio.run(connect("github.com", GH_TOKEN="").find_open("cart", "main"))
    repository = connect()
    github.is_down = True
    with pytest.raises(CommandError, match="502"):
        asyncio.run(repository.find_open("cart", "main"))


def test_only_an_open_pull_request_of_the_repositorys_own_branch_is_found(connect, github):
    repository = connect()
    for other in ({"state": "MERGED"}, {"state": "CLOSED"}, {"from_fork": True}):
        github.add("main", **other)
    assert asyncio.run(repository.find_open("main", "main")) is None
    assert github.add("main").number == asyncio.run(repository.find_open("main", "main"))


def test_a_title_and_a_body_stay_text(connect, github):
    title, body = "--admin $(touch x) {owner}", "@README.md\n:repo a=b"
    assert asyncio.run(connect().open("main", "main", title, body)) == 1
    assert (github.pulls[0].title, github.pulls[0].body) == (title, body)


def test_a_merge_that_a_rule_blocks_fails_without_advice_to_bypass_the_rule(connect, github):
    pull = github.add("main", status="BLOCKED")
    with pytest.raises(CommandError, match="policy prohibits the merge") as caught:
        asyncio.run(connect().merge(pull.number, pull.head, "squash"))
    assert "--a" not in str(caught.value)
    assert github.merges == []
