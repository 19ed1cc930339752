import subprocess

from playwright.sync_api import expect

from tests.support.page import RoomPage


def test_a_visitor_sees_scripted_agents_work_and_has_a_request_answered(machine, browser):
    command = ["agentroom", "demo", "--pace", "0.1"]
    with subprocess.Popen(
        command, cwd=machine.home, env=machine.env, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            link = next(line.split()[1] for line in demo.stdout if line.startswith("Open "))
            with RoomPage(browser, link) as page:
                expect(page.feed).to_contain_text("was kept out of src/api/orders.py", timeout=60_000)
                page.request("Prices must show tax.")
                mine = page.feed.locator(".request", has_text="Prices must show tax.")
                expect(mine).to_contain_text("Settled by scripted-api")
                expect(mine).to_contain_text("I will fit it into the checkout page.")
                page.page.get_by_role("button", name="Allow", exact=True).click()
                expect(page.feed).to_contain_text("The migration is done")
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert list(machine.tmp.glob("agentroom-demo-*")) == []
    assert not (machine.home / ".agentroom").exists()
    assert str(machine.tmp) not in machine.run("ps", "-eww", "-o", "args=").stdout
