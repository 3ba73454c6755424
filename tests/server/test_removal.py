"""Listing accounts, and erasing one while the server runs."""

import io
import json
import secrets
from contextlib import ExitStack

import pytest
from sqlalchemy import MetaData

from satchel import NotFound, Satchel
from satchel.cli import main
from satchel.hub.card import make_hub
from satchel.hub.wire import JoinRequest
from satchel.server.accounts import Accounts
from satchel.server.invitations import Invitations
from satchel.server.ledger import Tab, Usage
from satchel.server.settings import Budgets
from satchel_sync import wire
from satchel_sync.server import Log
from satchel_sync.server.keys import own_stream
from tests.server.conftest import whoami
from tests.server.test_accounts import exchange, signed
from tests.support.homes import config_text, holds

TEXT_ONLY = "[retrieval]\nvectors = false\n"


class Office:
    """The operator's commands, and devices. Names are unique, as the server is shared."""

    def __init__(self, server, stack, folder, capsys):
        self.server, self.stack, self.folder, self.capsys = server, stack, folder, capsys
        mark = secrets.token_hex(3)
        self.ana, self.ben, self.lee = (f"{name}{mark}" for name in ("ana", "ben", "lee"))

    def run(self, *words, status=0):
        home = self.server.folder / "server-home"
        assert main(["--home", str(home), "server", *words, "--db", self.server.db]) == status
        return self.capsys.readouterr()

    def users(self):
        return {each.pop("account"): each for each in json.loads(self.run("users", "--json").out)}

    def token(self, name, *flags):
        return self.run("add-user", name, *flags).out.strip()

    def device(self, name, *flags):
        (home := self.folder / secrets.token_hex(4)).mkdir()
        (home / "config.toml").write_text(config_text(["proxy"]) + TEXT_ONLY)
        app = self.stack.enter_context(Satchel(home, background=False))
        app.login(self.server.url, self.token(name, *flags))
        return app

    def teacher(self, text, *learners):
        app = self.device(self.lee, "--teacher")
        app.topics.add_text("physics", text, source=text[:8])
        app.topics.publish("physics")
        app.topics.enrol("physics", *(each.status().account for each in learners))
        return app


@pytest.fixture
def office(server, tmp_path, capsys):
    with ExitStack() as stack:
        yield Office(server, stack, tmp_path, capsys)


def tables_with(engine, text):
    (tables := MetaData()).reflect(engine)
    with engine.connect() as conn:
        rows = {name: conn.execute(table.select()).all() for name, table in tables.tables.items()}
    return {name for name, found in rows.items() if text in str(found)}


def texts(app):
    return [chunk.text for topic in app.topics.list() for chunk in app.topics.chunks(topic.name)]


def test_a_removed_learner_leaves_nothing_on_the_server_and_loses_nothing_at_home(
    office, server, engine, upstream
):
    secret = f"Quokka{secrets.token_hex(4)}"
    ana, ben = office.device(office.ana), office.device(office.ana.upper())
    teacher = office.teacher("Inertia resists change.", ana, ben)
    ana.topics.add_text("diary", f"{secret} is a marsupial.")
    for number in range(40):  # between a neighbour's rows, so that erasing moves those
        for app, text in ((ana, secret), (ben, "Kept")):
            app.session("notes").append("user", f"{text} {'.' * number * 9}")
            if number % 8 == 7:
                app.sync.now()
    assert ana.session(topic="diary").send(f"What is {secret}?").backend == "proxy"
    half = wire.Piece("big", "note/1", "big", 1, 9000, 0, secret * 200)
    request = {"nonce": "n", "cursor": wire.START, "ops": [], "page_bytes": 1, "piece": half}
    Log(engine).serve(wire.Exchange(account=office.ana, **request))
    assert tables_with(engine, secret) == {"sync_log", "sync_log_pieces"}
    assert holds(server.folder / "server-home", secret)

    assert f"Removed {office.ana}." in office.run("remove-user", office.ana).err
    assert tables_with(engine, secret) == tables_with(engine, office.ana) == set()
    assert holds(server.folder, secret) == []
    assert teacher.topics.learners("physics") == [office.ana.upper()]
    assert ben.sync.now().pulled == ben.sync.status().total > 40
    assert office.ana not in office.users()

    ana.session("notes").append("user", "Still mine.")
    status = ana.sync.now()
    assert status.paused
    assert "removed. Nothing on this device is lost" in status.last_error
    assert (len(ana.session("notes").messages()), len(texts(ana))) == (41, 2)
    assert "has no account" in office.run("remove-user", office.ana, status=1).err


def test_a_removed_teachers_course_leaves_even_a_learner_whom_a_namesake_enrols(office, engine):
    ana, ben = office.device(office.ana), office.device(office.ben)
    office.teacher(old := f"Former {secrets.token_hex(4)}.", ana, ben)
    ana.sync.now(), ben.sync.now()
    assert texts(ana) == texts(ben) == [old]
    office.run("remove-user", office.lee)
    ana.sync.now()
    assert texts(ana) == holds(ana.home, old) == list(tables_with(engine, old)) == []

    office.token(office.lee)
    assert (office.users()[office.lee]["role"], office.users()[office.lee]["courses"]) == (
        "learner",
        [],
    )
    namesake = office.teacher("Another course.", ben)
    ana.sync.now(), ben.sync.now()
    assert (texts(ana), texts(ben)) == ([], ["Another course."])
    assert namesake.topics.learners("physics") == [office.ben]


@pytest.mark.parametrize("moved", [False, True])
def test_a_namesake_on_the_same_laptop_gets_the_old_store_only_by_asking(office, engine, moved):
    laptop = office.device(office.ana)
    laptop.session("notes").append("user", words := f"Mine {secrets.token_hex(4)}")
    laptop.sync.now()
    office.run("remove-user", office.ana)

    laptop.login(office.server.url, office.token(office.ana), moved=moved)
    assert laptop.sync.now().online
    assert len(laptop.sessions.list()) == len(tables_with(engine, words)) == moved
    if not moved:
        laptop.session("new").append("user", "The namesake's.")
        laptop.login(office.server.url, office.token(office.ana))
        assert [each.id for each in laptop.sessions.list()] == ["new"]
        assert not laptop.accounts.switch(f"{office.ana} (removed)").signed_in
        assert [each.content for each in laptop.session("notes").messages()] == [words]


def test_what_a_request_under_way_wrote_after_the_removal_is_not_inherited(office, server, engine):
    office.token(office.ana)
    office.run("remove-user", office.ana)
    late = {"nonce": "n", "account": office.ana, "cursor": wire.START, "page_bytes": 1}
    Log(engine).exchange(
        own_stream(office.ana), wire.Exchange(ops=[["a", "k", "s", 1, "1"]], **late)
    )
    Tab(engine, Budgets(), office.ana, None).settle("stop", Usage(5, 5))
    assert exchange(server, office.token(office.ana), office.ana).json()["page"] == []
    assert tables_with(engine, office.ana) == {"tokens"}


def test_a_removed_jwt_account_is_refused_until_it_is_added_again(office, server):
    name, token = f"jwt:{office.ana}", signed(sub=office.ana)
    assert name not in office.users()
    exchange(server, token, name, [["a", "note/1", "s", 1, '"text"']])
    assert office.users()[name]["tokens"] == 0
    office.run("remove-user", name)
    assert (whoami(server, token).status_code, name in office.users()) == (401, False)
    assert office.token(name) == ""
    assert exchange(server, token, name).json()["page"] == []


def test_users_shows_roles_tokens_courses_and_last_use(office, engine):
    office.teacher("Inertia resists change.", office.device(office.ana))
    office.token(office.ana), office.token(office.ben)
    Accounts(engine).revoke(Accounts(engine).tokens(office.ben)[0].id)
    users, course = office.users(), [f"{office.lee}/physics"]
    shown = [(*map(users[name].get, ("role", "tokens", "courses")),) for name in users]
    assert {
        name: row for name, row in zip(users, shown, strict=True) if office.ana[3:] in name
    } == {
        office.ana: ("learner", 2, course),
        office.ben: ("learner", 0, []),
        office.lee: ("teacher", 1, course),
    }
    assert users[office.ana]["last_used_at"]
    assert users[office.ben]["last_used_at"] is None
    assert [office.ben, "learner", "0", "-", "-"] in map(
        str.split, office.run("users").out.split("\n")
    )


def test_add_user_tells_a_new_account_from_another_token_and_from_a_slip_of_case(office):
    first, second, slip = (
        office.run("add-user", n) for n in (office.ana, office.ana, office.ana.title())
    )
    assert all(len(each.out.split()) == 1 for each in (first, second, slip))
    assert first.err == f"Made a new account, {office.ana}.\n"
    assert second.err == f"Made another token for {office.ana}.\n"
    assert f"{office.ana} is a different account" in slip.err
    assert "Did you mean" in office.run("remove-user", office.ana.upper(), status=1).err


def test_an_account_that_is_only_invited_is_listed_and_removed_with_its_code(office, engine):
    invitations = Invitations(engine, make_hub(office.folder).certificate)
    for name in (office.ana, office.ben):
        code = invitations.invite(name, teacher=False).code
    assert "another token" in office.run("add-user", office.ana).err
    assert office.users()[office.ben]["tokens"] == 0
    office.run("remove-user", office.ben)
    with pytest.raises(NotFound, match="withdrawn"):
        invitations.redeem(JoinRequest(code=code, claim="0" * 64, device=""))
    assert tables_with(engine, office.ben) == set()


@pytest.mark.parametrize(("typed", "removed"), [("\n", False), ("", False), (" Yes\n", True)])
def test_a_terminal_is_asked_first(office, monkeypatch, typed, removed):
    office.token(office.ana)
    terminal = io.StringIO(typed)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    assert "[y/N]" in office.run("remove-user", office.ana, status=int(not removed)).err
    assert (office.ana not in office.users()) == removed
