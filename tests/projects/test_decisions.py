"""Decisions, drift and export, through the page and the commands."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.hub.raw_calls import over_mcp
from tests.support.page import RoomPage, expect
from tests.support.room import http, refused


def decide(room, agent, what, why="It is simpler.", **more):
    id = agent.record_decision(what=what, why=why, **more)["id"]
    room.sam.review_decision(id=id, accept=True)
    return id


def test_a_decision_binds_once_approved_on_the_page_until_it_is_replaced(room, ada, bob, browser):
    first = ada.record_decision(what="Prices are floats", why="It is <b>quick</b>.")["id"]
    assert "floats" not in bob.briefing()["text"]
    with RoomPage(browser, room.sam.link) as page:
        page.needs.get_by_role("link", name="Review").click()
        expect(page.opened).to_contain_text("It is <b>quick</b>.")
        page.press("Approve", within="#view")
        expect(page.page.locator("#decisions")).to_contain_text("Prices are floats")
        assert 'Decision 1: "Prices are floats"' in bob.briefing()["text"]
        assert "Sam has approved decision 1" in bob.inbox()

        rival = bob.record_decision(what="Prices are strings", why="Exact", replaces=first)["id"]
        decide(room, ada, "Prices are cents", replaces=first)
        with refused("stale", "1 is replaced"):
            room.sam.review_decision(id=rival, accept=True)
        room.sam.review_decision(id=rival, accept=False)
        page.jump("decisions")
        expect(page.opened.locator(".row")).to_have_text(
            [
                "3. Prices are cents · in place of 1 approved",
                "2. Prices are strings · in place of 1 rejected",
                "1. Prices are floats replaced",
            ]
        )
    assert "floats" not in bob.briefing()["text"]
    assert [(hit["kind"], hit["id"]) for hit in bob.search_room(query="float")["hits"]] == [("decision", 1)]


def test_status_and_the_briefing_say_what_changed_since_the_baseline(room, teammate):
    def status(*flags):
        return teammate.machine.agentroom("status", *flags, cwd=teammate.clone).stdout

    me = teammate.at_hub
    for doc in ("api", "models"):
        me.propose_contract_change(doc=doc, reason="First", content="one\ntwo\n")
    first = decide(room, me, "Floats")
    teammate.machine.agentroom("baseline", cwd=teammate.clone)
    assert status().endswith("baseline\n- Nothing.\n")
    for version, text in ((1, "one\n2\n"), (2, "one\nthree\n")):
        me.propose_contract_change(doc="api", reason="Next", content=text, base_version=version)
    decide(room, me, "Cents", replaces=first)
    changes = '- api: v1 → v3\n- Decision 1 (replaced): "Floats"\n- Decision 2, replacing 1: "Cents"\n'
    assert changes in teammate.tool("briefing")
    assert status("--diff", "--room", "Shop").endswith(
        f"{changes}\n--- api\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n"
    )
    assert "> -two\n> +three" in teammate.tool("get_drift", doc="api")


@pytest.mark.processes
def test_an_export_keeps_its_shape_whatever_was_written_and_replaces_only_an_export(room, teammate):
    def export(*flags, **options):
        return teammate.machine.agentroom("export", *flags, cwd=teammate.clone, **options)

    me, long = teammate.at_hub, "# Routes\n```\n" + "GET /orders\n" * 1000
    me.propose_contract_change(doc="api", reason="First", content=long)
    decide(room, me, "Use <b>cents</b>", why="## Because")
    me.create_task(title="The *API*", description="# Big", paths=["src/**"])
    for number in range(201):
        me.send_message(text=f"Line {number}")
    export("--out", "docs/room.md")
    text = (teammate.clone / "docs/room.md").read_text()
    tokens = MarkdownIt().parse(text)
    outline = [
        tokens[at + 1].content
        for at, each in enumerate(tokens)
        if (each.type, each.level) == ("heading_open", 0)
    ]
    assert outline == ["shop", "Contract", "api v1", "Decisions", r"1. Use \<b\>cents\</b\>", "Tasks"]
    assert text.count("> GET /orders\n") == 1000
    assert "left alone" in export("--out", "README.md", check=False).stderr
    for place in ("new/", "/dev/stdout"):
        assert "is not a file" in export(place, check=False).stderr
    assert export("--out", "-").stdout == text
    export("--out=~/room.JSON")
    assert json.loads((teammate.machine.home / "room.JSON").read_text())["room"]["name"] == "shop"
    export("--json", "--out", "docs/room.md")
    everything = json.loads((teammate.clone / "docs/room.md").read_text())
    assert [event["seq"] for event in everything["events"]] == list(range(1, everything["seq"] + 1))
    assert (everything["events"][-1]["text"], everything["proposal_texts"]) == ("Line 200", {"1": long})


@pytest.mark.processes
def test_both_mcp_servers_offer_the_same_prompts(teammate):
    teammate.tool("briefing")
    listed = teammate.rpc("prompts/list")["prompts"]
    assert [each["name"] for each in listed] == [
        "start_work",
        "plan_together",
        "resolve_blockers",
        "review_shared",
    ]
    assert over_mcp(teammate.at_hub, "prompts/list").json()["result"]["prompts"] == listed
    remote = over_mcp(teammate.at_hub, "prompts/get", '{"name": "start_work"}').json()["result"]
    assert remote["messages"] == teammate.rpc("prompts/get", name="start_work")["messages"]
    assert (
        "There are start_work"
        in over_mcp(teammate.at_hub, "prompts/get", '{"name": "x"}').json()["error"]["message"]
    )


def test_a_decisions_view_names_its_neighbours_and_offers_no_approval_that_must_fail(room, ada):
    room.sam.review_decision(id=ada.record_decision(what="Floats", why="Easy")["id"], accept=True)
    for what in ("Cents", "Decimals"):
        ada.record_decision(what=what, why="Exact", replaces=1)
    headers = {"Cookie": f"room_{room.id}={room.sam.in_browser().secret}", "HX-Request": "true"}

    def view(id):
        return http.get(f"{room.hub.url}/room/{room.id}/decisions/{id}", headers=headers).text

    assert ("<bdi>Floats</bdi>" in view(3), ">Approve<" in view(3)) == (True, True)
    room.sam.review_decision(id=2, accept=True)
    assert "<bdi>Cents</bdi>" in view(1)
    assert (">Approve<" in view(3), ">Reject<" in view(3)) == (False, True)
