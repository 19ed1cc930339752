"""The marketplace's rules, at the hub's API."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from agentroom_market.protocol import calls, limits
from tests.support.market import SEALED, Account, invitation, let_time_pass, sql
from tests.support.page import expect
from tests.support.room import Refused, http, post, refused


@pytest.fixture
def sam(market):
    return Account(market, "sam")


@pytest.fixture
def kim(market):
    return Account(market, "kim")


def at_once(*attempts):
    """Gives how many were not refused."""

    def attempt(call):
        with suppress(Refused):
            return bool(call())
        return False

    with ThreadPoolExecutor(len(attempts)) as pool:
        return sum(pool.map(attempt, attempts))


def test_it_is_off_unless_it_is_set(hub):
    with refused("not_found", "HUB_MARKET"):
        post(f"{hub.url}/api/market/list")
    assert http.get(f"{hub.url}/market").status_code == 404


def test_nothing_but_signing_in_works_without_a_terminals_token(market, sam):
    page_secret = sam.page_link()["link"].rpartition("/")[2]
    for name in calls.CALLS.keys() - {"begin_login", "finish_login"}:
        for secret in (None, page_secret):
            with refused("unauthorized"):
                post(f"{market.url}/api/market/{name}", secret)
    with refused("forbidden", "by invitation"):
        sam.begin_login()
    sam.logout()
    with refused("unauthorized"):
        sam.list()


def test_an_invitation_works_once_but_a_lost_answer_does_not_waste_it(market, sam):
    given = {"invitation": invitation(market, name := secrets.token_hex(4)), "public_key": "A" * 43 + "="}
    for _ in range(2):
        assert sam.finish_login(**given, token=f"ar_market_{name * 4}")["name"] == name
    with refused("unauthorized", "used"):
        sam.finish_login(**given, token=f"ar_market_{name * 5}")


def test_someone_with_no_part_sees_no_offer_parcel_or_reason_and_can_change_nothing(market, sam, kim):
    lee, deal = Account(market, "lee"), sam.have_delivered(kim, tests=True)
    for attempt in (lee.accept, lee.drop, kim.accept, sam.drop):
        with refused("forbidden"):
            attempt(**deal)
    for who, kind in [(lee, "brief"), (lee, "delivery"), (kim, "tests")]:
        with refused("forbidden"):
            who.fetch(**deal, kind=kind)
    sam.reject(**deal, reason="Too slow")
    assert kim.fetch(**deal, kind="tests")["sealed"] == SEALED
    with refused("forbidden"):
        lee.fetch(**deal, kind="tests")
    seen = lee.show(job=deal["job"])
    assert [seen[each] for each in ("offers", "picked", "reason", "key")] == [[], None, "", ""]
    assert sam.standing()["balance"] == sam.standing()["reserved"] == 0


def test_the_jobs_of_people_whom_you_owe_come_first(market, sam, kim):
    sam.accept(**sam.have_delivered(kim, 700))
    owed, newer = kim.put_up(), Account(market, "lee").put_up()
    assert [(each["id"], each["owed"]) for each in sam.list()["jobs"][:2]] == [(owed, 700), (newer, 0)]
    assert kim.list()["jobs"][0]["id"] == newer


def test_a_drop_and_a_missed_deadline_reopen_the_job_and_show_in_the_record(market, sam, kim):
    job = sam.put_up(fingerprint="f" * 64)
    for end in (lambda deal: kim.drop(**deal), lambda _: let_time_pass(market, job)):
        sam.pick(**(deal := kim.offer_on(job)), brief=SEALED, tests=SEALED)
        with refused("conflict", "at work"):
            sam.cancel(job=job)
        end(deal)
        with refused("conflict", "not picked"):
            kim.deliver(**deal, delivery=SEALED)
        assert (sam.show(job=job)["state"], sam.standing()["reserved"]) == ("open", 0)
    assert sam.show(job=job)["offers"][0]["record"] == {
        "accepted": 0,
        "rejected": 0,
        "dropped": 1,
        "missed": 1,
    }
    assert sql(market, "SELECT kind FROM market_parcels WHERE job = %s", job) == []


def test_an_unanswered_delivery_is_paid_and_later_deleted(market, sam, kim):
    deal = sam.have_delivered(kim, tests=True)
    let_time_pass(market, deal["job"])
    with refused("conflict", "accepted"):
        sam.reject(**deal, reason="Late")
    assert kim.standing()["balance"] == 1000
    assert sql(market, "SELECT kind FROM market_parcels WHERE job = %s", deal["job"]) == [("delivery",)]
    let_time_pass(market, deal["job"])
    with refused("not_found"):
        sam.fetch(**deal, kind="delivery")
    assert kim.standing()["jobs"] == []


def test_neither_an_offer_nor_a_delivery_changes_after_it_was_read(sam, kim):
    cheap = kim.offer_on(job := sam.put_up(), 10)
    assert kim.offer_on(job, 10) == cheap
    dear = kim.offer_on(job, 400_000)
    with refused("conflict", "no open offer 1"):
        sam.pick(**cheap, brief=SEALED)
    for _ in range(2):
        sam.pick(**dear, brief=SEALED)
        kim.deliver(**dear, delivery=SEALED)
    with refused("conflict"):
        kim.deliver(**dear, delivery="b3RoZXI=")
    with refused("stale"):
        sam.accept(**cheap)


def test_racing_picks_never_pass_the_debt_limit(sam, kim):
    deals = [kim.offer_on(sam.put_up(), 125_000) for _ in range(8)]
    assert at_once(*(lambda deal=deal: sam.pick(**deal, brief=SEALED) for deal in deals)) == 4
    with refused("conflict", "you can spend 0"):
        sam.pick(**kim.offer_on(sam.put_up(), 1), brief=SEALED)


def test_a_young_account_can_spend_only_what_it_has_earned(market, sam, kim):
    sql(market, "UPDATE market_accounts SET github_since = now() WHERE name = %s", kim.name)
    with refused("conflict", "90 days"):
        kim.have_delivered(sam)
    sam.accept(**sam.have_delivered(kim))
    kim.accept(**kim.have_delivered(sam))
    assert kim.standing()["balance"] == 0


def test_racing_and_repeated_verdicts_pay_at_most_once(market, sam, kim):
    paid = 0
    for round in range(6):
        deal = sam.have_delivered(kim)
        verdicts = [lambda deal=deal: sam.accept(**deal)] * 3 + [
            lambda deal=deal: sam.reject(**deal, reason="No")
        ] * 3
        if round % 3 == 2:
            let_time_pass(market, deal["job"])
        assert at_once(*verdicts[:: -1 if round % 2 else 1]) == 3
        paid += 1000 * (sam.show(job=deal["job"])["state"] == "accepted")
    assert (sam.standing()["balance"], kim.standing()["balance"]) == (-paid, paid)


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO market_ledger SELECT * FROM market_ledger WHERE job = %s",
        "INSERT INTO market_ledger SELECT job + 1, account, tokens FROM market_ledger WHERE job = %s LIMIT 1",
        "UPDATE market_ledger SET tokens = 2 * tokens WHERE job = %s",
        "DELETE FROM market_ledger WHERE job = %s",
    ],
)
def test_postgres_itself_keeps_the_ledger_balanced(market, sam, kim, change):
    sam.accept(**(deal := sam.have_delivered(kim)))
    sam.put_up()
    with pytest.raises((psycopg.errors.CheckViolation, psycopg.errors.UniqueViolation)):
        sql(market, change, deal["job"])


def test_posting_again_makes_no_second_job_and_there_is_a_limit(sam):
    given = {"key": "a" * 32, "title": "Cart", "summary": "Sums", "files": 1, "bytes": 1}
    assert sam.post(**given)["id"] == sam.post(**given)["id"]
    for _ in range(limits.UNFINISHED_JOBS - 1):
        sam.put_up()
    with refused("too_large", "20 unfinished"):
        sam.put_up()


def test_the_page_shows_jobs_as_text_and_only_to_those_signed_in(browser, market, sam):
    sam.put_up(title := f"<img src=x> {secrets.token_hex(4)}", tags=["Python"])
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        (page := context.new_page()).goto(f"{market.url}/market")
        expect(page.get_by_role("main")).to_contain_text("agentroom login")
        assert "Sums" not in page.content()
        page.goto(sam.page_link()["link"])
        expect(page).to_have_url(f"{market.url}/market")
        expect(page.get_by_role("listitem").filter(has_text=title)).to_contain_text("1 file, 1 KiB · python")
        sam.logout()
        page.reload()
        assert "Sums" not in page.content()
