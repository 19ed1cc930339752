"""Two homes, the real commands at real terminals, real bubblewrap, and a stand-in for GitHub."""

import json
import stat
import subprocess
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

import pytest

from agentroom_hub.postgres_programs import installed
from tests.support.http_server import serving
from tests.support.market import BRIEF, HIDDEN_TEST, POST, SOLVED, WITH_TESTS, Trader, hand_over, sql
from tests.support.programs import need

CLIENT = "the-oauth-app"


class GitHub(BaseHTTPRequestHandler):
    """Its `answers` are those to each poll in turn: an error's name, or a user's name and age in days."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        assert (form["client_id"], "scope" in form) == ([CLIENT], False)
        if self.path == "/login/device/code":
            code = {"device_code": "d" * 40, "user_code": "WDJB-MJHT", "expires_in": 900, "interval": 0}
            self.send(code | {"verification_uri": f"{self.server.url}/login/device"})
            return
        assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:device_code"]
        answer = self.server.answers.pop(0)
        self.send(
            {"error": answer} if isinstance(answer, str) else {"access_token": "gho_{}_{}".format(*answer)}
        )

    def do_GET(self):
        _, login, days = self.headers["Authorization"].split("_")
        self.send(
            {
                "id": int(days),
                "login": login,
                "created_at": (datetime.now(UTC) - timedelta(int(days))).isoformat(),
            }
        )

    def send(self, answer):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with serving(GitHub) as server:
        yield server


@pytest.fixture
def hub(start_hub, github):
    return start_hub(HUB_MARKET=" GitHub", HUB_GITHUB_CLIENT_ID=CLIENT, HUB_GITHUB_URL=github.url)


@pytest.mark.long
def test_one_job_is_paid_another_is_rejected_and_the_hub_can_read_neither(hub, github, new_machine, origin):
    need("bwrap")
    sam, kim = (Trader(new_machine(name), processes=True) for name in ("sam", "kim"))
    github.answers = ["authorization_pending", ("sam", 400)]
    assert "WDJB-MJHT" in sam.run("login", "--hub", hub.url).stderr
    operator = {"DATABASE_URL": hub.database_url, "HUB_MARKET": "github", "HUB_GITHUB_CLIENT_ID": CLIENT}
    code = json.loads(sam.machine.agentroom("hub", "market-invite", "Kim", "--json", env=operator).stdout)[
        "code"
    ]
    kim.run("login", "--hub", hub.url, "--invite", code)
    assert stat.S_IMODE((sam.machine.home / ".agentroom/market/key").stat().st_mode) == 0o600
    sam.open_shop(origin)
    assert "no terminal" in sam.market(*POST, "src", answer=None, check=False)

    assert hand_over(sam, kim, *WITH_TESTS, "src") == 1
    assert (kim.work_on(1).parent / "brief.md").read_text() == BRIEF
    assert kim.machine.git("ls-files", cwd=kim.work_on(1)).split() == ["src/api/orders.py", "src/cart.py"]
    kim.write({"src/cart.py": SOLVED}, kim.work_on(1))
    kim.market("deliver", 1)

    assert len(sql(hub, "SELECT kind FROM market_parcels")) == 3
    dump = subprocess.run(
        [installed("pg_dump"), hub.database_url], capture_output=True, text=True, check=True
    ).stdout
    assert "Sum the cart" in dump
    # Each parcel's label is sealed without being compressed, so it would show in one that was only packed.
    for word in (b" of job ", b"zebra", b"okapi", b"quokka", b"narwhal", b"cart.py", b"hidden", b"gho_sam"):
        spellings = (word.decode(), word.hex(), b64encode(word).decode()[:-2])
        assert [each for each in spellings if each in dump.partition("COPY public.market_")[2]] == []

    assert "The hidden tests pass" in sam.market("check", 1)
    assert (sam.cwd / "src/cart.py").read_text() == SOLVED
    assert sam.git("status", "--porcelain").split() == ["M", "src/cart.py", "??", "hidden/"]
    assert (sam.data("balance")["balance"], kim.data("balance")["balance"]) == (-150_000, 150_000)
    assert "cannot be done with job 1 now. It is accepted" in kim.market("tests", 1, check=False)

    assert hand_over(sam, kim, *WITH_TESTS, "src") == 2
    kim.write({"src/cart.py": "def total(prices):\n    return 4\n"}, kim.work_on(2))
    kim.market("deliver", 2)
    assert "AssertionError: narwhal" in sam.market("check", 2)
    assert sam.data("show", 2)["fingerprint"] in kim.market("tests", 2, answer=None)
    assert (kim.work_on(2).parent / "tests/hidden/test_cart.py").read_text() == HIDDEN_TEST
    told = kim.run("status").stdout
    assert "sam owes you 150,000" in told
    assert "It is rejected: The hidden tests ended with status 1" in told
    assert sql(hub, "SELECT sum(tokens), count(*) FROM market_ledger") == [(0, 2)]


def test_a_young_github_account_has_no_credit_and_keeps_its_account_under_a_new_name(hub, github, machine):
    new = Trader(machine)
    github.answers = ["access_denied", ("new", 89), ("renamed", 89), ("new", 91)]
    assert "cancelled at GitHub" in new.run("login", "--hub", hub.url, check=False).stderr
    found = []
    for _ in range(3):
        new.run("login", "--hub", hub.url)
        found.append(tuple(new.data("balance")[each] for each in ("name", "credit")))
        new.run("logout")
    assert found == [("new", 0), ("new", 0), ("new-91", 500_000)]
