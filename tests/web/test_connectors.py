"""A real runner's connectors on the page."""

import json
import sys

from tests.support.connectors import NeedsKey, entry, update
from tests.support.http_server import serving
from tests.support.page import expect
from tests.support.room import refused

SECRET = "pears-in-the-vault"


def test_a_working_a_broken_and_a_sign_in_connector(machine, start_up, room, view, kim, kims):
    tab = view.page.locator("#story").get_by_role("link", name="Connectors")
    expect(tab).to_be_hidden()
    with serving(NeedsKey) as server:
        servers = {
            "tracker": entry(machine, SECRET) | {"env": {"KEY": SECRET}},
            "database": {"command": sys.executable, "args": ["-c", f"exit('Bad password {SECRET}')"]},
            "designs": {"type": "http", "url": f"{server.url}/{SECRET}", "headers": {"X-Team": SECRET}},
        }
        update(machine.home / ".claude.json", mcpServers=servers)
        up = start_up()
        tab.click()
        tracker, database, designs = (view.opened.get_by_role("group", name=each) for each in servers)
        expect(tracker).to_contain_text("connected")
        expect(database).to_contain_text("down")
        expect(database).to_contain_text("agentroom connectors on its machine")
        expect(designs).to_contain_text("needs sign-in")
        expect(designs).to_contain_text("run /mcp in Claude Code")
    tracker.get_by_text("3 tools").click()
    expect(tracker.locator("details .row")).to_have_text(
        ["list_issues read-only", "add_issue adds only", "drop_issue destructive"]
    )
    assert SECRET not in str(room.sql("SELECT r::text FROM connector_reports r WHERE room = %s", room.id))

    ada = room.sam.bring("ada", "claude-code")
    ada.report_activity(turn="working", calls=[{"tool": "mcp__tracker__list_issues"}])
    expect(tracker).to_contain_text("In use by ada: list_issues")
    ada.report_activity(turn="working", calls=[{"tool": "Bash"}])
    expect(tracker).to_contain_text("Last used by ada")

    update(machine.home / ".claude.json", mcpServers={"database": entry(machine, "database")})
    view.press("Try again")
    expect(database).to_contain_text("connected")
    view.press("Switch off", '[aria-label="tracker"]')
    expect(tracker).to_contain_text("switched off for hired agents")
    expect(tracker.get_by_text("3 tools")).to_be_hidden()
    listed = json.loads(up.run("connectors", "--json").stdout)["connectors"]
    assert [each["name"] for each in listed if each["status"] == "off"] == ["tracker"]
    view.press("Switch on")
    expect(tracker).to_contain_text("3 tools")

    expect(kims.page.locator("#story").get_by_role("link", name="Connectors")).to_be_hidden()
    assert "designs" not in kims.page.request.get(f"{room.hub.url}/room/{room.id}/connectors").text()
    with refused("forbidden"):
        kim.switch_connector(machine="Sam", host="claude-code", name="tracker", on=False)
