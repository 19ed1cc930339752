"""The board: its columns, its pages and its tab."""

from agentroom_hub.room.views.board import CARDS
from tests.support.page import RoomPage, expect


def titles(view, column):
    return view.opened.locator(f"#column-{column} .title")


def test_cards_move_between_the_columns_as_the_work_goes_on(room, ada, view):
    ada.create_task(title="Models")
    ada.create_task(title="Orders", depends_on=[1])
    ada.create_task(title="Mail")
    ada.create_task(title="Fax")
    view.page.get_by_role("link", name="Board", exact=True).click()
    expect(view.opened.locator("h3")).to_have_text(["To do · 4", "Working · 0", "Done · 0"])
    expect(view.opened.locator("#card-2")).to_contain_text("waits for #1")

    ada.claim_task(id=3)
    ada.update_task(id=3, status="blocked", note="No mail server")
    expect(view.opened.locator("#column-working #card-3")).to_contain_text("blocked: No mail server")
    expect(view.opened.locator("#card-3 .who")).to_have_text("ada")
    ada.update_task(id=3, status="done")
    ada.claim_task(id=1)
    files = [{"path": "models.py", "reach": "pushed", "blob": ""}]
    ada.hand_over(branch="main", commit="9f3c2ab" + "0" * 33, files=files, task=1)
    expect(view.opened.locator("#card-1")).to_contain_text("1 file")
    ada.update_task(id=1, status="done")
    expect(view.opened.locator("#card-1 code")).to_have_text("9f3c2ab")
    expect(titles(view, "done")).to_have_text(["#1 Models", "#3 Mail"])

    room.sam.update_task(id=4, status="cancelled")
    expect(titles(view, "todo")).to_have_text(["#2 Orders"])
    view.opened.get_by_role("link", name="1 cancelled").click()
    expect(titles(view, "cancelled")).to_have_text(["#4 Fax"])
    view.opened.get_by_role("link", name="Feed").click()
    expect(view.feed).to_be_visible()


def test_each_column_of_10000_tasks_is_paged_on_a_phone(browser, room, ada):
    room.sql(
        """INSERT INTO tasks (room, id, title, description, status, paths, depends_on, note, created_by)
           SELECT %s, id, repeat('Long', 40), '', CASE WHEN id > 9000 THEN 'open' ELSE 'done' END,
                  '{}', '{}', '', 'ada' FROM generate_series(1, 10000) id""",
        room.id,
    )
    with RoomPage(browser, room.sam.link, viewport={"width": 360, "height": 740}) as view:
        view.page.get_by_role("link", name="Board", exact=True).click()
        expect(view.opened.locator("h3")).to_have_text(["To do · 1,000", "Working · 0", "Done · 9,000"])
        expect(view.opened.locator(".card")).to_have_count(2 * CARDS)
        view.opened.locator("#column-done").get_by_role("link", name="Next").click()
        expect(titles(view, "done").first).to_contain_text(f"#{9000 - CARDS} ")
        expect(titles(view, "done").first).to_be_in_viewport(ratio=1)
        assert view.page.evaluate("document.documentElement.scrollWidth") == 360

        view.page.goto(view.page.url.replace(f"offset={CARDS}", "offset=20000"))
        expect(titles(view, "done").last).to_contain_text("#1 ")
