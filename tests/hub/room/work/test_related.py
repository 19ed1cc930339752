def test_a_claim_brings_up_what_bears_on_the_task_and_nothing_else(room, ada):
    ada.propose_contract_change(doc="models", reason="First", content="Article: title, hero_image")
    ada.propose_contract_change(doc="billing", reason="First", content="Add invoices in src/")
    for what in ("Images are served from a CDN", "We use tabs"):
        room.sam.review_decision(id=ada.record_decision(what=what, why="It is simpler.")["id"], accept=True)
    ada.record_decision(what="Images are PNG", why="Not yet approved")
    room.sam.bring("web", project="web").ask_project(project="main", question="How wide is a hero?")
    task = ada.create_task(title="Add the heroImage to the feed", paths=["src/feed.py"])["id"]
    assert ada.claim_task(id=task)["summary"].splitlines()[2:] == [
        '- Decision 1: "Images are served from a CDN"',
        "- Contract document models v1",
        '- Open question 3 from web to main: "How wide is a hero?"',
    ]
    assert "bear" not in ada.claim_task(id=ada.create_task(title="The ' & ! of it")["id"])["summary"]
