"""A project whose changes land: a real repository, a real runner, and a test script that keeps a record."""

import json

import pytest

from tests.support.runners import Up, configure
from tests.support.waiting import until

# It passes if every script in checks/ does, and waits for as long as the machine's home has a file `hold`.
TEST_SCRIPT = """\
git rev-parse HEAD >> "$HOME/runs"
while [ -e "$HOME/hold" ]; do sleep 0.05; done
for check in checks/*; do
    [ ! -e "$check" ] || sh "$check" || exit 1
done
git rev-parse HEAD >> "$HOME/passed"
"""
FAILING = {"checks/bad": "echo 'AssertionError: 2 is not 3'; exit 1\n"}
# About a second.
QUICK = {"fetch_minutes": 0.016}


def project_files(**settings):
    """A setting of None is left out."""
    chosen = {key: value for key, value in ({"test": "sh test.sh"} | settings).items() if value is not None}
    toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in chosen.items())
    return {"agentroom.toml": toml, "test.sh": TEST_SCRIPT}


def write(tree, files):
    """A text of None removes the file."""
    for path, text in files.items():
        (file := tree / path).parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if text is None else file.write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )


class Developer:
    """A person with a clone. They work on branches in worktrees, and leave its checkout on main."""

    def __init__(self, person, machine, clone):
        self.person, self.machine, self.clone = person, machine, clone
        self.up = None

    def git(self, *arguments, cwd=None, **options):
        return self.machine.git(*arguments, cwd=cwd or self.clone, **options)

    def run(self, *arguments, cwd=None, **options):
        return self.machine.agentroom(*map(str, arguments), cwd=cwd or self.clone, **options)

    def start_up(self, *flags, accepts=True, env=None, **timings):
        configure(self.machine, **QUICK | timings)
        room = ("--hub", self.person.url, "--pair", self.person.pair()["code"])
        self.up = Up(self.machine, self.clone, *room, *["--accept-commands"] * accepts, *flags, env=env)
        return self

    @property
    def has_remote(self):
        return bool(self.git("remote"))

    @property
    def _source(self):
        """The repository that has the true main."""
        return self.git("remote", "get-url", "origin") if self.has_remote else "."

    def commit(self, files, tree=None, message="Work"):
        write(tree or self.clone, files)
        self.git("add", "--force", "--", *files, cwd=tree)
        self.git("commit", "-m", message, cwd=tree)
        return self.git("rev-parse", "HEAD", cwd=tree)

    def push_to_main(self, files):
        """Past the queue."""
        if not self.has_remote:
            return self.commit(files)
        self.git("pull", "--ff-only", self._source, "main")
        commit = self.commit(files)
        self.git("push", "origin", "main")
        return commit

    def worktree(self, branch):
        if not (tree := self.machine.home / "branches" / branch).exists():
            # By its URL, so that no ref moves which the clone's runner may be fetching too.
            self.git("fetch", self._source, "main")
            self.git("worktree", "add", "--no-track", "-b", branch, tree, "FETCH_HEAD")
        return tree

    def submit(self, branch, files, *flags):
        """Commits the files on that branch, and gives its change."""
        tree = self.worktree(branch)
        if files:
            self.commit(files, tree, branch.capitalize())
        submitted = json.loads(self.run("change", "submit", "--json", *flags, cwd=tree).stdout)
        return Change(self, submitted["id"])

    def runs(self, record="runs"):
        """The commits on which this machine's test script has started, or with "passed" has passed."""
        file = self.machine.home / record
        return file.read_text().split() if file.exists() else []

    def hold_tests(self):
        (self.machine.home / "hold").touch()

    def release_tests(self):
        (self.machine.home / "hold").unlink()

    @property
    def main(self):
        """Its head, where changes land."""
        return self.git("ls-remote", self._source, "refs/heads/main").split()[0]

    def on_main(self, *arguments):
        return self.git("-C", self._source, *arguments)

    def files_on_main(self):
        return set(self.on_main("ls-tree", "-r", "--name-only", "main").splitlines())

    def base_run(self):
        return self.person.list_changes()["bases"][0]["run"]

    def wait_for_base(self, *, passed=True):
        """Until the head of main has that result."""
        until(
            lambda: (run := self.base_run()) and run["passed"] == passed and run["commit"] == self.main,
            60,
            self.explain,
        )

    def explain(self):
        return f"{self.person.list_changes()}\n{self.up.output() if self.up else ''}"


class Change:
    def __init__(self, developer, id):
        self.developer, self.id = developer, id

    def __getitem__(self, field):
        return next(
            each for each in self.developer.person.list_changes()["changes"] if each["id"] == self.id
        )[field]

    def approve(self, by=None, **more):
        (by or self.developer.person).review_change(id=self.id, commit=self["commit"], accept=True, **more)
        return self

    def wait(self, stage):
        until(lambda: self["stage"] == stage, 60, self.developer.explain)
        return self

    def wait_for(self, field):
        return until(lambda: self[field], 60, self.developer.explain)

    def wait_for_note(self, words):
        until(lambda: words in self["note"], 60, self.developer.explain)
        return self["note"]

    def land(self):
        return self.approve().wait("landed")


@pytest.fixture
def sams(room, machine, clone):
    """Sam's clone, with no runner yet. Its commands run in the test's process."""
    machine.enter()
    return Developer(room.sam, machine, clone)


@pytest.fixture
def start_shop(sams):
    """`start_shop(*flags, **settings)` commits agentroom.toml, runs `up`, and waits for a green main."""

    def start(*flags, files=None, env=None, **settings):
        sams.push_to_main(project_files(**settings) | (files or {}))
        sams.start_up(*flags, env=env)
        if settings.get("test", "") is not None:
            sams.wait_for_base()
        return sams

    return start


@pytest.fixture
def shop(start_shop):
    return start_shop()


@pytest.fixture
def kims(kim, new_machine, origin):
    """Kim's clone of the same remote, in the room but with no runner yet."""
    machine = new_machine("kim")
    developer = Developer(kim, machine, machine.clone(origin))
    developer.run(
        "join", "--hub", kim.url, "--pair", kim.pair()["code"], "--agent", "other", "--name", "kims"
    )
    return developer
