from tests.support.page import expect


def test_a_long_wait_reaches_the_holders_person_who_can_end_it(room, ada, bob, view, kims):
    def wait_long_for(file):
        bob.report_refusal(files=[file])
        room.sql("UPDATE waits SET since = now() - interval '6 minutes' WHERE room = %s", room.id)
        bob.send_message(text=f"Still waiting for {file}")
        expect(view.needs).to_contain_text("bob has waited 6 minutes for ada")

    ada.claim_paths(paths=["web/"])
    wait_long_for("web/pay.js")
    expect(kims.needs).to_have_count(0)
    view.needs.get_by_role("button", name="Let it wait").click()
    expect(view.needs).to_have_count(0)

    wait_long_for("web/cart.js")
    view.press("Release", within="#needs", confirm=True)
    expect(view.needs).to_have_count(0)
    assert "`web/cart.js` is free now" in bob.inbox()
