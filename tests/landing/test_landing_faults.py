"""Runners and the hub are killed or frozen, and people push from outside, while changes land.

The remote's own record then shows what was put at the head of main. CHAOS_SEED and CHAOS_ROUNDS vary the run.
"""

import os
import random
import re
import signal
from contextlib import suppress

import httpx
import pytest

from tests.support.landing import FAILING, Developer, project_files
from tests.support.room import Refused, Room
from tests.support.waiting import until

SEED, ROUNDS = int(os.environ.get("CHAOS_SEED", 1)), int(os.environ.get("CHAOS_ROUNDS", 1))
# At the next push to main, each hook runs the commands in a file of its name, once.
HOOK = """#!/bin/sh
read -r old new ref
[ "$ref" = refs/heads/main ] || exit 0
[ "${0##*/}" = pre-receive ] || echo "$old $new" >> heads
if mv "trap-${0##*/}" "sprung-$$" 2>/dev/null; then exec setsid sh "sprung-$$"; fi
"""


class Scene:
    def __init__(self, hub, origin, new_machine):
        self.hub, self.origin, self.room, self.random = hub, origin, Room(hub), random.Random(SEED)
        people = {"sam": self.room.sam, "kim": self.room.seat("Kim"), "outsider": None}
        machines = {name: new_machine(name) for name in people}
        self.sam, self.kim, self.outsider = (
            Developer(people[name], each, each.clone(origin)) for name, each in machines.items()
        )
        self.outsider.push_to_main(project_files(land="squash" if SEED % 2 else "merge"))
        self.developers = [each.start_up("--test-for", "all") for each in (self.sam, self.kim)]
        self.sam.machine.enter()
        for name in ("pre-receive", "post-receive"):
            (origin / "hooks" / name).write_text(HOOK)
            (origin / "hooks" / name).chmod(0o755)
        # Commits: every one that was submitted, those approved, and those pushed from outside.
        self.submitted, self.approved, self.outside = set(), set(), set()
        self.bad, self.withdrawn = set(), set()

    def submit(self, *, is_bad=False):
        name = f"work{len(self.submitted)}"
        change = self.sam.submit(name, {name: "1"} | (FAILING if is_bad else {}))
        self.submitted.add(change["commit"])
        self.bad |= {change.id} if is_bad else set()
        return self.approve(change)

    def approve(self, change):
        commit = change["commit"]
        self.approved.add(commit)
        self.sam.person.review_change(id=change.id, commit=commit, accept=True)
        return change

    def trap(self, hook, command):
        """It is set only once its own change is approved, since an earlier one's push may spring it."""
        for each in self.developers:
            each.hold_tests()
        self.submit()
        # In one step, so that no hook runs half a file.
        (draft := self.origin / "draft").write_text(command)
        file = draft.rename(self.origin / f"trap-{hook}")
        for each in self.developers:
            each.release_tests()
        until(lambda: not file.exists(), 90, self.explain)

    def kill_runners_at(self, hook):
        self.trap(hook, f"kill -9 {' '.join(str(each.up.process.pid) for each in self.developers)}")
        for each in self.developers:
            each.up.process.wait(60)
        self.let_claim_lapse()
        for each in self.random.sample(self.developers, 2):
            each.up.start("--test-for", "all")

    def kill_runners_before_the_push_arrives(self):
        self.kill_runners_at("pre-receive")

    def kill_runners_after_the_push_arrives(self):
        self.kill_runners_at("post-receive")

    def kill_hub_as_the_push_arrives(self):
        self.trap("post-receive", f"kill -9 {self.hub.process.pid}")
        self.hub.process.wait(60)
        self.push_from_outside()
        self.hub.start()

    def kill_a_runner_at_any_moment(self):
        self.submit()
        (victim := self.random.choice(self.developers)).up.kill()
        self.let_claim_lapse()
        self.submit(is_bad=True)
        victim.up.start("--test-for", "all")

    def freeze_the_runner_that_is_pushing(self):
        """Its push goes on only after the other runner has taken the queue and landed the same change."""
        self.trap("pre-receive", "while [ ! -e thaw ]; do sleep 0.05; done; rm thaw")
        ((holder,),) = self.room.sql("SELECT r.person FROM base_branches JOIN runners r ON r.id = claimed_by")
        frozen = next(each for each in self.developers if each.person.name == holder).up.process
        frozen.send_signal(signal.SIGSTOP)
        head = self.sam.main
        self.let_claim_lapse()
        until(lambda: self.sam.main != head, 90, self.explain)
        (self.origin / "thaw").touch()
        frozen.send_signal(signal.SIGCONT)

    def push_from_outside(self):
        name, outsider = f"outside{len(self.outside)}", self.outsider

        def pushed():
            outsider.git("fetch")
            outsider.git("reset", "--hard", "origin/main")
            self.outside.add(outsider.commit({name: "1"}))
            return outsider.machine.run("git", "push", cwd=outsider.clone, check=False).returncode == 0

        until(pushed)

    def push_from_outside_during_a_batch(self):
        for is_bad in self.random.sample([True, False, False], 3):
            self.submit(is_bad=is_bad)
        self.push_from_outside()

    def change_minds(self):
        again, withdrawn = self.submit(), self.submit()
        with suppress(Refused):
            self.sam.person.withdraw_change(id=withdrawn.id)
            self.withdrawn.add(withdrawn.id)
        tree = self.sam.worktree(again["branch"])
        commit = self.sam.commit({"never-approved": str(again.id)}, tree)
        if self.sam.run("change", "submit", cwd=tree, check=False).returncode == 0:
            self.submitted.add(commit)

    def let_claim_lapse(self):
        self.room.sql("UPDATE base_branches SET claimed_until = now() WHERE claimed_by IS NOT NULL")

    def changes(self):
        return self.sam.person.list_changes()["changes"]

    def explain(self):
        with suppress(httpx.HTTPError):
            return "\n".join([f"Seed {SEED}", *(each.explain() for each in self.developers)])


FAULTS = [
    Scene.kill_runners_before_the_push_arrives,
    Scene.kill_runners_after_the_push_arrives,
    Scene.kill_hub_as_the_push_arrives,
    Scene.kill_a_runner_at_any_moment,
    Scene.freeze_the_runner_that_is_pushing,
    Scene.push_from_outside_during_a_batch,
    Scene.change_minds,
]


@pytest.mark.long
@pytest.mark.timeout(300 * ROUNDS)
def test_main_gets_only_what_was_approved_and_tested_and_gets_it_once(start_hub, origin, new_machine):
    scene = Scene(start_hub(), origin, new_machine)
    for fault in [each for _ in range(ROUNDS) for each in scene.random.sample(FAULTS, len(FAULTS))]:
        fault(scene)
    until(lambda: not {"queued", "testing"} & {each["stage"] for each in scene.changes()}, 120, scene.explain)
    scene.sam.wait_for_base()
    sam, changes = scene.sam, scene.changes()

    passed, landed = {commit for each in scene.developers for commit in each.runs("passed")}, {}
    for old, new in map(str.split, (origin / "heads").read_text().splitlines()):
        assert sam.on_main("merge-base", old, new) == old
        if new not in scene.outside:
            assert new in passed
            log = sam.on_main("log", "--first-parent", f"{old}..{new}")
            for commit in re.findall(r"Submitted-commit: (\w+)", log):
                assert commit in scene.approved
                assert landed.setdefault(commit, new) == new, "It landed twice."
    assert len(landed) >= 7

    files = sam.files_on_main()
    assert not {"never-approved", *FAILING} & files
    for change in changes:
        assert change["landed_as"] == landed.get(change["commit"], "")
        if change["commit"] not in scene.approved:
            assert change["stage"] == "review"
        elif change["id"] in scene.bad:
            assert change["stage"] == "returned"
        elif change["id"] not in scene.withdrawn:
            assert (change["stage"], change["branch"] in files) == ("landed", True)
    pinned = sam.on_main("for-each-ref", "--format=%(objectname)", "refs/agentroom/changes").split()
    assert scene.submitted <= set(pinned) & {each for c in changes for each in [c["commit"], *c["earlier"]]}
    assert scene.hub.failed_chores() == []
    assert [each.up.output() for each in scene.developers if "Traceback" in each.up.output()] == []
