"""People in a marketplace: on a machine with the real commands, or straight at the hub's API."""

import json
import os
import secrets
import subprocess
from base64 import b64encode
from functools import partial

import psycopg
import pytest

from agentroom_hub.room.core.tokens import digest
from tests.support import in_process
from tests.support.hubs import running_hubs
from tests.support.programs import AGENTROOM
from tests.support.room import post

SEALED = b64encode(b"sealed").decode()
BRIEF = "Make total() add up the zebra prices.\n"
SOLVED = "def total(prices):\n    return sum(prices)  # quokka\n"
HIDDEN_TEST = "from src.cart import total\nassert total([2, 3]) == 5, 'narwhal'\n"


def sql(hub, query, *values):
    with psycopg.connect(hub.database_url) as connection:
        cursor = connection.execute(query, values or None)
        return cursor.fetchall() if cursor.description else None


def let_time_pass(hub, job):
    sql(hub, "UPDATE market_jobs SET due = now() WHERE id = %s", job)


def invitation(hub, name):
    """As `hub market-invite` makes one, which takes a second to start."""
    code = secrets.token_hex()
    query = """WITH new AS (
                   INSERT INTO market_accounts (name, folded_name) VALUES (%s, lower(%s)) RETURNING id)
               INSERT INTO market_secrets (hash, account, kind) SELECT %s, id, 'invitation' FROM new"""
    sql(hub, query, name, name, digest(code))
    return code


def unique(name):
    return f"{name}-{secrets.token_hex(3)}"


class Account:
    """Any other attribute is the call of that name. It seals nothing."""

    def __init__(self, hub, name):
        self.hub, self.name, self.token = hub, unique(name), f"ar_market_{secrets.token_hex(16)}"
        key = b64encode(secrets.token_bytes(32)).decode()
        self.finish_login(token=self.token, public_key=key, invitation=invitation(hub, self.name))

    def __getattr__(self, call):
        return partial(post, f"{self.hub.url}/api/market/{call}", self.token)

    def put_up(self, title="Cart", **more):
        return self.post(key=secrets.token_hex(16), title=title, summary="Sums", files=1, bytes=9, **more)[
            "id"
        ]

    def offer_on(self, job, quote=1000):
        found = self.offer(job=job, quote=quote, model="small", hours=1)
        return {"job": job, "offer": found["offers"][-1]["number"]}

    def have_delivered(self, helper, quote=1000, *, tests=False):
        deal = helper.offer_on(self.put_up(fingerprint="f" * 64 * tests), quote)
        self.pick(**deal, brief=SEALED, tests=SEALED * tests)
        helper.deliver(**deal, delivery=SEALED)
        return deal


class Trader:
    """Someone at a machine. With `processes`, each command is one, and has a real terminal as its input."""

    def __init__(self, machine, *, processes=False):
        self.machine, self.cwd, self._processes = machine, machine.home, processes

    def run(self, *arguments, answer="y", check=True):
        """With no answer, its input is no terminal."""
        if not self._processes:
            done = in_process.agentroom(
                arguments, self.cwd, f"{answer}\n", self.machine.env, at_a_terminal=answer is not None
            )
        elif answer is None:
            done = self.machine.agentroom(*map(str, arguments), cwd=self.cwd, input="y\n", check=False)
        else:
            keyboard, terminal = os.openpty()
            with os.fdopen(keyboard, "wb", 0) as typing, os.fdopen(terminal, "rb") as stdin:
                typing.write(f"{answer}\n".encode())
                command = [AGENTROOM, *map(str, arguments)]
                done = subprocess.run(
                    command, cwd=self.cwd, env=self.machine.env, stdin=stdin, capture_output=True, text=True
                )
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done

    def market(self, *arguments, **options):
        """Gives all that it printed."""
        done = self.run("market", *arguments, **options)
        return done.stderr + done.stdout

    def data(self, *arguments):
        return json.loads(self.run("market", *arguments, "--json").stdout)

    def open_shop(self, origin, files=None):
        """A clone with a job to do, a brief beside it, and hidden tests that are not committed."""
        self.cwd = self.machine.clone(origin)
        self.write({"src/cart.py": "def total(prices):\n    return 0  # okapi\n", **(files or {})})
        self.git("add", "--force", ".")
        self.git("commit", "-m", "Add a cart")
        self.write({"../brief.md": BRIEF, "hidden/test_cart.py": HIDDEN_TEST})

    def write(self, files, folder=None):
        for path, text in files.items():
            (file := (folder or self.cwd) / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def git(self, *arguments):
        return self.machine.git(*arguments, cwd=self.cwd)

    def work_on(self, job):
        return self.machine.home / f"agentroom-jobs/{job}/work"


POST = ("post", "--title", "Sum the cart", "--summary", "One function", "--brief", "../brief.md")
WITH_TESTS = ("--tests", "hidden", "--test-command", "python3 -m hidden.test_cart")


def hand_over(poster, helper, *arguments):
    """Posts, offers, picks and takes. Gives the job's id."""
    job = poster.data(*POST, *(arguments or ["src"]))["id"]
    helper.market("offer", job, "--quote", "150k", "--model", "small", "--hours", 2)
    poster.market("pick", job, 1)
    helper.market("take", job)
    return job


@pytest.fixture(scope="session")
def market(tmp_path_factory, new_database):
    """A hub whose marketplace is by invitation."""
    with running_hubs(
        1, tmp_path_factory, DATABASE_URL=new_database(), HUB_MARKET="invite", HUB_RATE_LIMIT=0
    ) as (hub,):
        yield hub


@pytest.fixture
def traders(market, new_machine, origin):
    """A poster in their clone, and a helper."""
    pair = Trader(new_machine("sam")), Trader(new_machine("kim"))
    for each in pair:
        each.name = unique(each.machine.name)
        each.run("login", "--hub", market.url, "--invite", invitation(market, each.name))
    pair[0].open_shop(origin)
    return pair
