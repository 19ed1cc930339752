"""A room filled by calling every operation, so that it holds every kind of record in every state.

A new feature adds a step, or extends one. A step is left out on a release that lacks the operation it needs.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.support.played_crew import CARD, PlayedCrew, PlayedPlaybook
from tests.support.played_runner import PlayedRunner
from tests.support.room import Room, http, post, refused

STEPS = []
SHA = "a1" * 20


def step(needs=None):
    return lambda function: STEPS.append((function, needs))


class Caller:
    """A member whose every answer is kept in `tour.results`."""

    def __init__(self, tour, member):
        self.tour, self.member, self.name, self.url = tour, member, member.name, member.url

    def __getattr__(self, operation):
        return partial(self.call, operation)

    def call(self, operation, **arguments):
        result = getattr(self.member, operation)(**arguments)
        self.tour.results.append((operation, result))
        return result


class Tour:
    """Sam owns the room and brings ada. Kim brings bob, and cy in the project api."""

    def __init__(self, hub, room=None):
        self.hub, self.room, self.results = hub, room or Room(hub), []
        self.sam, self.kim = Caller(self, self.room.sam), Caller(self, self.room.seat("Kim"))
        self.ada = self.bring(self.sam, "ada", "claude-code", tree="sams")
        self.bob = self.bring(self.kim, "bob", "codex", tree="kims")
        self.cy = self.bring(self.kim, "cy", "other", project="api")
        self.sams_browser = Caller(self, self.sam.member.in_browser())
        self.kims_browser = Caller(self, self.kim.member.in_browser())
        paths = http.get(f"{hub.url}/openapi.json").json()["paths"]
        for function, needs in STEPS:
            if needs is None or f"/api/{needs}" in paths:
                function(self)

    def bring(self, person, name, host="other", **more):
        return Caller(self, person.member.bring(name, host, **more))

    def events(self):
        events = []
        while page := self.room.sam.list_events(after=len(events))["events"]:
            events += page
        return events


@step()
def members(t):
    t.sam.update_room(name="Pear shop", away_minutes=45, unleased=["**/package.json"])
    t.room.seat("Vic", "viewer")
    guest = Caller(t, t.room.seat("Gus", "guest"))
    guest.new_link(replace="browsers")
    t.sam.set_tier(person="Vic", tier="guest")
    t.sam.set_tier(person="Vic", tier="viewer")
    t.room.seat("Lee")
    t.sam.remove(name="Lee")
    t.room.code = t.sam.rotate_code()["code"]
    t.sam.invite()
    t.pairing_code = t.kim.pair()["code"]
    t.bring(t.sam, "passer")
    t.bring(t.sam, "passer").leave()
    t.sam.pause(agent="bob")
    t.sam.resume(agent="bob")
    other = Caller(t, Room(t.hub, "gone").sam)
    other.delete_room(name="gone")


@step(needs="list_devices")
def devices(t):
    dee = Caller(t, t.room.seat("Dee"))
    dee.member.in_browser()
    dee.end_device(id=dee.list_devices()["devices"][1]["id"])
    dee.end_other_devices()


@step()
def contract(t):
    def propose(doc, content, **more):
        return t.ada.propose_contract_change(doc=doc, reason="For pears", content=content, **more)["id"]

    first = propose("models", "# Pear\n\nprice: float\n")
    stale = t.bob.propose_contract_change(doc="models", reason="Mine", content="# Plum\n")["id"]
    t.sam.review_proposal(id=first, accept=True)
    t.bob.set_baseline()
    edits = [{"old": "float", "new": "cents"}]
    second = t.ada.propose_contract_change(doc="models", reason="Exact", edits=edits, base_version=1)["id"]
    t.bob.review_proposal(id=second, accept=True, note="Good")
    t.bob.review_proposal(id=propose("api", "GET /pears\n"), accept=False, note="Later")
    t.ada.withdraw_proposal(id=propose("layout", "src/\n"))
    t.sam.review_proposal(id=propose("legacy", "XML\n"), accept=True)
    t.sam.deprecate_document(doc="legacy", reason="Nobody reads it")
    t.open_proposal = propose("routes", "GET /plums\n")
    t.bob.get_proposal(id=stale)
    t.bob.get_proposed_text(id=first)
    t.bob.get_contract(doc="models")
    t.bob.get_drift(doc="models")


@step(needs="turn_away")
def reviewer_who_leaves(t):
    """The first release has no event for this."""
    reviewer = t.bring(t.kim, "reviewer")
    id = t.ada.propose_contract_change(doc="crates", reason="For pears", content="Wood\n")["id"]
    reviewer.leave()
    t.ada.withdraw_proposal(id=id)


@step()
def decisions(t):
    def decide(what, accept, **more):
        id = t.ada.record_decision(what=what, why="Pears are cheap", **more)["id"]
        if accept is not None:
            t.sam.review_decision(id=id, accept=accept, note="Read")
        return id

    decide("Count in cents", True, replaces=decide("Count in euros", True))
    decide("Count in shells", False)
    decide("Round down", None)
    t.bob.list_decisions()


@step()
def tasks(t):
    def claimed(agent, title, *paths):
        id = t.sam.create_task(title=title, description="Sell pears 🍐", paths=paths, project="main")["id"]
        agent.claim_task(id=id)
        return id

    done = claimed(t.ada, "Orders", "src/api/")
    t.ada.report_tests(passed=True, summary="12 pears passed", task=done)
    files = [
        {"path": f"src/api/{reach}.py", "reach": reach, "blob": SHA, "marks": ["beef"]}
        for reach in ("uncommitted", "unpushed", "pushed")
    ]
    t.ada.hand_over(branch="orders", commit=SHA, files=files, task=done)
    t.ada.update_task(id=done, status="done", note="Pushed")
    t.bob.update_task(id=claimed(t.bob, "Prices", "prices/"), status="blocked", note="No list yet")
    t.ada.update_task(id=claimed(t.ada, "Logo"), status="open")
    t.sam.update_task(id=t.sam.create_task(title="Fax", assignee="bob")["id"], status="cancelled")
    t.cart_task = claimed(t.ada, "Cart", "web/")
    t.checkout_task = t.ada.create_task(title="Checkout", depends_on=[t.cart_task])["id"]
    t.sam.update_task(id=t.checkout_task, title="Pay for pears")
    with refused("not_ready"):
        t.bob.claim_task(id=t.checkout_task)
    t.bob.list_tasks()


@step()
def leases(t):
    t.bob.claim_paths(paths=["docs/**/*.md", "notes/"])
    t.bob.release_paths(paths=["notes/"])
    t.ada.release_paths(paths=["web/lent.js"], to="bob")
    t.ada.claim_edit(files=["README.md", "package.json"])
    with refused("leased"):
        t.bob.claim_edit(files=["web/cart.js"])
    t.bob.report_refusal(files=["README.md"])
    t.bob.report_edited(files=["web/cart.js", "build [1].sh"])
    t.sam.release_lease(id=t.bob.claim_paths(paths=["tmp/"])["leases"][0]["id"])
    t.bob.list_leases()


@step(needs="end_wait")
def waits_and_hosts(t):
    t.sam.end_wait(waiter="bob", holder="ada", paths=["README.md"], release=False)
    t.bob.report_host(supervised=False)


@step(needs="report_guards")
def guards(t):
    t.cy.report_guards(problem="Its hooks are gone.")


@step(needs="report_worktree")
def worktrees(t):
    t.cy.report_worktree(tree="another")


@step()
def projects(t):
    t.cy.report_project(about="The pears API", stack=["Python"], branch="main", commit=SHA, roots=[SHA])
    t.cy.report_tests(passed=False, summary="1 failed")
    for answers in ([], [False], [True, False], [True]):
        id = t.ada.request_access(project="api", path=f"db/{len(t.results)}.sql", reason="For types")["id"]
        for grant in answers:
            t.kims_browser.answer_access(id=id, grant=grant)
    with t.cy.member.socket() as socket, ThreadPoolExecutor() as pool:

        def answered(call, **answer):
            asking = pool.submit(call)
            t.cy.answer_inquiry(key=socket.next("inquiry")["key"], shares=True, **answer)
            return asking.result()

        evidence = [{"path": "db/schema.sql", "line": 1, "text": "CREATE TABLE pears"}]
        first, _ = (
            answered(partial(t.ada.ask_project, project="api", question=question), evidence=evidence)
            for question in ("Which table?", "Can a pear be null?")
        )
        answered(partial(t.ada.read_project_file, project="api", path="db/schema.sql"), content="pears")
        t.inquiries = [frame for frame in socket.frames if frame["kind"] == "inquiry"]
    t.ada.close_question(id=first["id"])
    t.ada.list_projects()
    t.ada.list_access()


@step()
def consults(t):
    def start():
        return t.ada.share_consult(task="Ship pears", pattern="deliberation", advisors=["a"], seconds=3600)[
            "id"
        ]

    suggestions = [{"title": "Crate the pears", "paths": ["crates/"]}]
    for outcome, accept in [("finished", True), ("finished", False), ("failed", None), ("cancelled", None)]:
        id = start()
        t.ada.share_turn(id=id, advisor="a", runtime="openai-api", stage="opinion", text="Use crates.")
        t.ada.end_consult(id=id, outcome=outcome, conclusion="Crates", suggestions=suggestions)
        if accept is not None:
            t.sam.review_consult(id=id, accept=accept, note="Read")
    t.sam.get_consult(id=start())
    t.ada.report_panel(folder="20260101-120000-beef")


@step(needs="renew_consult")
def renewed_consult(t):
    t.bob.renew_consult(
        id=t.bob.share_consult(task="Ripen", pattern="solo", advisors=["a"], seconds=60)["id"]
    )


@step()
def messages(t):
    def acknowledge(agent, id, note=""):
        agent.read_inbox(id=id)
        agent.ack(ids=[id], note=note)

    hello = t.ada.send_message(text="Pears are in «web/» 🍐", to="bob")["id"]
    t.bob.mark_seen(ids=[hello])
    t.bob.send_message(text="Thanks", reply_to=hello)
    t.sam.dismiss(id=t.ada.send_message(text="Which pears?", to="Sam")["id"])
    t.sam.ask(text="How far are you?", to=["ada"])
    acknowledge(t.ada, t.bob.send_message(text="Stop, the price moved", to="ada", urgent=True)["id"])
    t.sam.withdraw_request(id=t.sam.request(text="Sell plums")["id"])

    # A Request is led by an agent of the person who made it, until that agent leaves.
    lou = Caller(t, t.room.seat("Lou"))
    first_lead = t.bring(lou, "first-lead")
    settled = lou.request(text="Use cents")["id"]
    second_lead = t.bring(lou, "second-lead")
    first_lead.leave()
    for agent in (t.ada, t.bob, t.cy, second_lead):
        acknowledge(agent, settled, "Will do")
    second_lead.settle_request(id=settled, note="Pears cost cents")
    t.bob.wait_for_messages(seconds=0)
    t.open_request = t.sam.request(text="Weigh the pears")["id"]
    acknowledge(t.ada, t.open_request, "In grams")


@step()
def activity(t):
    for key, allow in (("allowed", True), ("denied", False), ("waiting", None)):
        t.ada.ask_approval(key=key, tool="Bash", detail="rm -r build", seconds=600)
        if allow is not None:
            t.sams_browser.answer_approval(key=key, allow=allow)
    t.ada.withdraw_approval(key="denied")
    for turn in ("gone", "idle", "needs_you", "working"):
        t.ada.report_activity(turn=turn, calls=[{"tool": "Bash", "detail": "make pears"}])
    t.bob.report_stall()
    t.sam.pause(agent="cy")


@step(needs="report_hindrance")
def hindrance(t):
    t.ada.report_hindrance(tool="Bash", detail="make pears", hindrance="denied")


@step(needs="hire")
def hiring(t):
    with PlayedRunner(Caller(t, t.room.sam), open_to=["Kim"]) as laptop:
        laptop.at_hub = Caller(t, laptop.at_hub)
        laptop.entries = [{"kind": "reply", "text": "Pears"}]
        for name in ("stays", "goes"):
            laptop.hire(name, tokens=100, cost=0.25)
        t.kim.prompt_agent(agent="stays", text="Peel the pears")
        for order in (t.sam.stop_agent, t.sam.park_agent, t.sam.retry_agent, t.sam.retire_agent):
            order(agent="goes")
        t.sam.read_conversation(agent="stays")
        t.sam.read_uncommitted(agent="stays")
        laptop.at_hub.end_hire(key=laptop.key_of("goes"), note="Its work is under a ref.")
        t.sam.list_agents()
        t.sam.list_needs()


@step(needs="read_browser")
def connectors_and_a_browser(t):
    with PlayedRunner(Caller(t, t.room.sam), id="ba" * 8, name="tablet") as tablet:
        tablet.at_hub = Caller(t, tablet.at_hub)
        tablet.report_connectors()
        t.sam.try_connectors(machine="tablet")
        t.sam.switch_connector(machine="tablet", host="claude-code", name="database", on=False)
        tablet.hire("surfer", browser=True)
        t.sam.read_browser(agent="surfer")


@step(needs="submit_task")
def landing(t):
    one, two, merged = (digit * 40 for digit in "123")
    work = {"commit": one, "clone": "cd" * 8, "pushed": True}
    run = {"key": "ef" * 8, "commit": merged, "passed": True}
    with PlayedRunner(Caller(t, t.room.sam), id="cd" * 8, name="desk") as desk:
        runner, asking = Caller(t, desk.at_hub), {"key": "12" * 8, "commands": {"test": "make"}}
        runner.sync_landing(rules={"configured": True, "has_test": True}, asking=asking, wants_queue=True)
        Caller(t, t.room.sam.in_browser()).accept_commands(key=asking["key"])
        runner.report_base(run=run | {"passed": False})
        t.sam.retry_landing()
        author = Caller(t, t.room.sam.bring("lander"))
        author.submit_task(note="Peels pears", work=work | {"branch": "pears"})
        t.sam.submit_change(project="main", work=work | {"branch": "plums", "commit": two})
        t.sam.read_diff(id=1)
        t.sam.read_changed_files(id=1)
        t.sam.read_test_log(key=run["key"])
        comments = [{"path": "pears.py", "line": 1, "text": "Ripe ones"}]
        for id, commit in ((1, one), (2, two)):
            t.sam.review_change(id=id, commit=commit, accept=True, comments=comments)
        runner.sync_landing(wants_queue=True, testing=[1, 2])
        runner.report_change(id=2, commit=two, returned="It conflicts.")
        t.sam.withdraw_change(id=2)
        runner.begin_push(
            commit=merged, onto=two, changes=[{"id": 1, "commit": one}], run=run, to_remote=True
        )
        runner.settle_push(commit=merged, arrived=True)
        t.sam.list_changes(id=1)


@step(needs="hire_crew")
def crews(t):
    # A crew nudges nobody while a Request is open, so this one is made again at the end.
    t.sam.withdraw_request(id=t.open_request)
    with PlayedRunner(Caller(t, t.room.sam), id="cd" * 8, name="desk") as desk:
        desk.at_hub = Caller(t, desk.at_hub)
        crew = PlayedCrew(desk, goal="Bottle the pears", check_in="plan")
        crew.lead = Caller(t, crew.lead)
        (task,) = crew.propose("jars")
        t.sam.review_plan(id=crew.id, accept=True)
        crew.sync(crew.worker(task).name)
        t.sam.change_crew(id=crew.id, size=2)
        t.sam.stop_crew(id=crew.id)
        t.sam.resume_crew(id=crew.id, budget=30)
        crew.land(task)
        crew.sync()
        crew.deliver("Bottled.")
        t.sam.extend_crew(id=crew.id, text="And plums")
        t.sam.cancel_crew(id=crew.id)
        t.sam.list_crews()
        crew.end_retired()

        book = PlayedPlaybook(desk)
        agent = Caller(t, book.start())
        agent.report_steps(note="Listed")
        t.sam.correct_run(id=1, text="Pears first", remember=True)
        agent.report_steps(note="Listed again")
        t.sam.continue_run(id=1)
        agent.report_steps(note="Written")
        book.check(newly_allowed=["make pears"])
        t.sam.remember_allowed(id=1)
        book.start()
        t.sam.cancel_run(id=2)
        t.sam.delete_playbook(name=str(PlayedPlaybook(desk, CARD.replace("Release", "Pear")).id))
    t.open_request = t.sam.request(text="Weigh the pears")["id"]
    t.ada.read_inbox()
    t.ada.ack(ids=[t.open_request], note="In grams")


@step()
def waiting_room(t):
    t.sam.update_room(waiting_room=True)
    knock = partial(post, f"{t.hub.url}/api/join", code=t.room.code)
    t.tickets = {you: knock(you=you, name=f"{you}-agent", agent="codex")["ticket"] for you in ("Ann", "Max")}
    t.sam.admit(name="Ann")


@step(needs="turn_away")
def turn_away(t):
    post(f"{t.hub.url}/api/join", code=t.room.code, you="Robin")
    t.sam.turn_away(name="Robin")


@step()
def reads(t):
    t.ada.briefing()
    t.ada.head()
    t.bob.snapshot()
    t.sam.list_events()
    t.sam.search_room(query="pears")


@step(needs="brief_snapshot")
def brief_snapshot(t):
    t.bob.brief_snapshot()
