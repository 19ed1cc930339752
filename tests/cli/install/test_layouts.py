"""Joining, both guards, `doctor` and leaving, in each layout of repository and with each hook manager."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.programs import need, need_reftable_git
from tests.support.team import Teammate
from tests.support.working import by_hand

CLONE = 'git clone -q "$origin" shop && cd shop'
COMMIT = "git add -A && git commit -qnm 'Set up'"
LINT = "echo theirs ran >&2"
FRAMEWORK = """\
repos:
- repo: local
  hooks: [{id: lint, name: theirs ran, language: system, entry: 'true', always_run: true}]
"""

# Each script starts in the home, and ends in the folder where the agent works.
LAYOUTS = {
    "plain": CLONE,
    "worktree": f"{CLONE} && git worktree add -q ../work && cd ../work",
    "worktree inside": f"{CLONE} && git worktree add -q .trees/work && cd .trees/work",
    "bare in .bare": """git clone -q --bare "$origin" shop/.bare; cd shop; echo 'gitdir: ./.bare' > .git
                        git worktree add -q main; git worktree add -q work; cd work""",
    "bare beside": 'git clone -q --bare "$origin" shop.git; git -C shop.git worktree add -q ../work; cd work',
    "separate git folder": 'git clone -q --separate-git-dir store "$origin" shop; cd shop',
    "submodule": """git init -q outer; cd outer
                    git -c protocol.file.allow=always submodule add -q "$origin" shop; cd shop""",
    "sparse": 'git clone -q --sparse "$origin" shop; cd shop; git sparse-checkout set web',
    "shallow": 'git clone -q --depth 1 "file://$origin" shop; cd shop',
    "partial": """git -C "$origin" config uploadpack.allowFilter true
                  git clone -q --filter=blob:none "file://$origin" shop; cd shop""",
    "reftable": 'git clone -q --ref-format=reftable "$origin" shop; cd shop',
    "detached": f"{CLONE} && git switch -q --detach",
    "through a symlink": f"{CLONE} && ln -s shop ../alias && cd ../alias",
    "tracked settings": f"{CLONE}; mkdir .claude; echo '{{}}' > .claude/settings.local.json; {COMMIT}",
}
HOOK_MANAGERS = {
    "hooksPath": f"""{CLONE}; mkdir .githooks; printf '#!/bin/sh\\n{LINT}\\n' > .githooks/pre-commit
                     chmod +x .githooks/*; git config core.hooksPath .githooks; {COMMIT}""",
    "husky": f"{CLONE}; husky; echo '{LINT}' > .husky/pre-commit; {COMMIT}",
    "lefthook": f"""{CLONE}; echo 'pre-commit: {{jobs: [{{run: "{LINT}"}}]}}' > lefthook.yml; {COMMIT}
                    lefthook install""",
    "pre-commit": f'{CLONE}; echo "{FRAMEWORK}" > .pre-commit-config.yaml; {COMMIT}; pre-commit install',
}


def set_up(machine, origin, name):
    if name == "reftable":
        machine.install("git", need_reftable_git())
    elif name in ("husky", "lefthook"):
        machine.install(name, need(name))
        machine.install("node", need("node"))
    elif name == "pre-commit":
        machine.install(name, Path(sys.executable).with_name(name))
    script = f"origin={origin}\n{(LAYOUTS | HOOK_MANAGERS)[name]}\npwd"
    return Path(by_hand(machine, machine.home, script).splitlines()[-1])


def files_of_the_user(machine):
    """Without what git and the hook managers themselves keep changing."""
    changing = {"objects", "index", "logs", "COMMIT_EDITMSG", "ORIG_HEAD", "refs", "reftable", ".cache"}
    ours = machine.home / ".agentroom"
    return {
        path: path.read_bytes()
        for path in machine.home.rglob("*")
        if path.is_file() and changing.isdisjoint(path.parts) and not path.is_relative_to(ours)
    }


@pytest.mark.long
@pytest.mark.parametrize("layout", LAYOUTS | HOOK_MANAGERS)
def test_a_held_file_is_safe_and_leaving_restores_everything(machine, origin, room, rival, layout):
    tree = set_up(machine, origin, layout)
    before = files_of_the_user(machine)
    rival.claim_paths(paths=["web/"])

    teammate = Teammate(room, machine, tree)
    assert "You are sam-claude," in teammate.hook("SessionStart", source="startup").context
    assert machine.git("status", "--porcelain", cwd=tree) == ""
    assert "leased by kim-codex" in teammate.edit("web/cart.js").refusal

    command = {"tool_name": "Bash", "tool_input": {"command": "./tidy"}, "tool_use_id": "tidy"}
    teammate.hook("PreToolUse", **command)
    by_hand(machine, tree, "echo plums | tee -a README.md web/cart.js")
    teammate.hook("PostToolUse", **command)
    stopped = machine.run("git", "commit", "-am", "All", cwd=tree, check=False)
    assert stopped.returncode == 1
    assert "`web/cart.js` is leased by kim-codex" in stopped.stdout + stopped.stderr
    made = machine.run("git", "commit", "-m", "Readme", "README.md", cwd=tree)
    assert ("theirs ran" in made.stdout + made.stderr) == (layout in HOOK_MANAGERS)

    doctor = machine.agentroom("doctor", "--json", cwd=tree, env={"PATH": str(machine.bin)}, check=False)
    (agent,) = json.loads(doctor.stdout)["agents"]
    assert [check for check in agent["checks"] if check["status"] == "failed"] == []

    machine.agentroom("leave", cwd=tree)
    machine.git("reset", "--hard", "HEAD^", cwd=tree)
    after = files_of_the_user(machine)
    assert [path for path in before | after if before.get(path) != after.get(path)] == []
    assert [agent["name"] for agent in room.sam.snapshot()["agents"]] == ["kim-codex"]
