def test_only_the_present_state_of_the_guards_waits_in_the_inbox(ada):
    def waiting():
        return [each["message"]["text"] for each in ada.snapshot()["inbox"]]

    ada.report_guards(problem="Its hooks are gone.")
    ada.inbox()
    ada.report_guards(problem="Its hooks are off.")
    (warning,) = waiting()
    assert "Its hooks are off." in warning
    ada.report_guards(problem="")
    assert waiting() == ["Your edits are checked against leases again."]
