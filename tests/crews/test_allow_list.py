"""Which of the commands that a person has allowed a playbook may remember."""

import pytest

from agentroom_cli.runner.allow_list import allows, entry_for

ENTRIES = {
    "npm test": "npm test *",
    "  npm   test -- tests/cart.test.js 2>&1": "npm test *",
    "/bin/bash -lc 'npm run build'": "npm run build *",
    "uv run pytest -q tests/test_cart.py::test_total": "uv run pytest *",
    "python3 -m unittest": "python3 -m unittest *",
    "go test ./...": "go test *",
    "bundle exec rspec": "bundle exec rspec *",
    "git log --stat": "git log *",
    # The exact line.
    "make test": "make test",
    "npm install left-pad": "npm install left-pad",
    "npm test --script-shell=./x": "npm test --script-shell=./x",
    "pytest --basetemp /srv": "pytest --basetemp /srv",
    "pytest ../other": "pytest ../other",
    "git diff --output=x": "git diff --output=x",
    "git push origin main": "git push origin main",
    'git commit -m "Add notes"': "git commit -m 'Add notes'",
    "python3 scripts/notes.py 1.2": "python3 scripts/notes.py 1.2",
}
NEVER = r"""
rm x | /bin/rm x | "rm" x | RM x | git rm x | busybox rm x | npx rimraf x | find . -delete | xargs ls
sudo ls | env ls | timeout 5 ls | X=1 ls | go test -exec=rm | git push -f
git push --force-with-lease | git push -uf o m
git push origin +main | git push origin :main | git push --mirror | git push --delete o m | git clean -x
git reset --hard | git -c alias.x=y x | git branch -D x | python -c pass | python3.13 -Ic pass | python -
node -e 1 | node --eval=1 | perl -pe 1 | ruby -e1 | php -r 1 | uv run python -c pass | deno eval 1
sed -i d x
bash -xc ls | sh -c 'rm x' | sh -c 'ls; ls' | sh -c 'sh -c ls' | ls; ls | ls && ls | ls & | ls > x | ls $(id)
ls `id` | ls $HOME | ls * | r\m x | ls 'open | sh -c ls extra | bash -lc 'ls'";id" | ls '2>&1' x
"""


@pytest.mark.parametrize(("command", "entry"), ENTRIES.items())
def test_a_runner_with_its_verb_or_else_the_exact_line(command, entry):
    assert entry_for(command) == entry
    assert allows([entry], command)


def test_what_destroys_or_hides_something_has_no_entry_even_if_a_card_lists_it():
    commands = [each for line in NEVER.strip().splitlines() for each in line.split(" | ")]
    for command in [*commands, "ls | cat", "ls\nls", "", " ", "2>&1", "ls " + "x" * 500]:
        assert (command, entry_for(command)) == (command, None)
        assert not allows([command, f"{command.partition(' ')[0]} *"], command)


def test_an_entry_allows_further_plain_words_and_nothing_else():
    assert allows(["npm test *"], "npm test -- cart")
    for command in (
        "npm test --prefix /",
        "npm testx",
        "npm run test",
        "npm test; ls",
        "npm test /etc",
        "xnpm test",
    ):
        assert not allows(["npm test *"], command)
    assert not allows(["make test"], "make test deploy")
    assert [allows(["pytest a"], each) for each in ("pytest  a", "pytest b")] == [True, False]
