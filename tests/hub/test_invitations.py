"""The hub's side of inviting and joining, on both databases."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from satchel import InvalidInput, NotFound, NotPermitted
from satchel.hub import wire
from satchel.hub.card import make_hub
from satchel.hub.codes import JoinCode
from satchel.server import admission
from satchel.server.accounts import Accounts
from satchel.server.database import default_url, open_database
from satchel.server.invitations import Invitations


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def engine(request, tmp_path_factory):
    url = default_url(tmp_path_factory.mktemp("database"))
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").create_database()
    with open_database(url) as engine:
        yield engine


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_hub(tmp_path_factory.mktemp("hub")).certificate


@pytest.fixture
def hub(engine, certificate):
    return Invitations(engine, certificate)


def asking(code):
    return wire.JoinRequest(code=code, claim=secrets.token_hex(32))


def invited(hub, name, **more):
    return asking(hub.invite(name, **{"teacher": False} | more).code)


def test_of_devices_that_race_for_a_code_one_gets_a_token(hub, engine):
    code = invited(hub, "raced").code
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(hub.redeem, asking(code)) for _ in range(8)]
    (won,) = [each.result() for each in attempts if not each.exception()]
    assert sum("already been used" in str(each.exception()) for each in attempts) == 7
    assert Accounts(engine).owner(won.token) == "raced"
    assert len(Accounts(engine).tokens("raced")) == 1


def test_the_same_device_gets_the_same_answer_until_its_token_is_revoked(hub, engine):
    request = invited(hub, "again")
    assert hub.redeem(request) == hub.redeem(request)
    (token,) = Accounts(engine).tokens("again")
    Accounts(engine).revoke(token.id)
    with pytest.raises(NotPermitted, match="already been used"):
        hub.redeem(request)


def test_a_code_expires(hub, engine, monkeypatch):
    monkeypatch.setattr("satchel.server.invitations.LIFETIME", timedelta(0))
    with pytest.raises(NotPermitted, match="expired on"):
        hub.redeem(invited(hub, "late"))
    assert Accounts(engine).tokens("late") == []


def test_removing_an_account_ends_its_codes_and_a_new_one_opens_a_new_account(hub, engine):
    first, left_over = hub.redeem(invited(hub, "gone")), invited(hub, "gone")
    Accounts(engine).remove("gone")
    with pytest.raises(NotFound, match="does not know this code"):
        hub.redeem(left_over)
    assert hub.redeem(invited(hub, "gone")).server_id != first.server_id
    assert not Accounts(engine).is_removed("gone")


def test_a_teacher_gets_no_code_that_opens_another_persons_chats(hub):
    hub.redeem(invited(hub, "tom", teacher=True))
    handed_out, kept_back = (invited(hub, "pupil", by="tom") for _ in range(2))
    hub.redeem(handed_out)
    with pytest.raises(NotPermitted, match="already joined with another code"):
        hub.redeem(kept_back)
    with pytest.raises(NotPermitted, match="on the hub's own computer"):
        invited(hub, "pupil", by="tom")
    with pytest.raises(NotPermitted, match="not a teacher"):
        invited(hub, "friend", by="pupil")
    assert hub.redeem(invited(hub, "tom", by="tom")).account == "tom"
    assert hub.redeem(invited(hub, "pupil")).account == "pupil"


def test_a_name_in_another_letter_case_makes_no_second_account(hub):
    invited(hub, "Zoë")
    with pytest.raises(InvalidInput, match="'Zoë', which differs"):
        invited(hub, "zoë")


def test_a_guesser_is_held_back_and_nobody_else_is(hub, certificate, monkeypatch):
    app = FastAPI()
    app.include_router(admission.admission_routes(hub, lambda: "nobody"))

    def join(address, code):
        client = TestClient(app, client=(address, 1))
        return client.post(wire.JOIN_PATH, json=asking(code).model_dump())

    ours, theirs = invited(hub, "honest").code, invited(hub, "guesser").code
    guesses = [join("guesser", JoinCode.new(certificate).text) for _ in range(7)]
    assert [each.status_code for each in guesses] == [404] * 5 + [429] * 2
    assert 0 < int(guesses[-1].headers["Retry-After"]) <= 60
    assert join("guesser", theirs).status_code == 429  # or the limit would hide nothing
    # A code that is spent is no guess.
    assert [join("neighbour", ours).status_code for _ in range(7)] == [200] + [403] * 6
    monkeypatch.setattr(admission, "GUESS_SECONDS", 0)
    assert join("guesser", theirs).status_code == 200
