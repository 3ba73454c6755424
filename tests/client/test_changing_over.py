"""Several learners on one device, with the server out of reach."""

import json
import secrets
import subprocess
import time

import jwt
import pytest

from satchel import InvalidInput, NotFound, Satchel, SignInError, StoreError
from satchel.base.accounts import MAX_DIGESTS
from tests.support.homes import command, configure, holds, satchel
from tests.support.relay import Relay
from tests.support.server import ServerProcess
from tests.support.sidecar import serving

SECRET = "a secret that is at least thirty-two bytes long"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = '[jwt]\nsecret_env = "JWT_SECRET"\naudience = "app"\n'
    folder = tmp_path_factory.mktemp("server")
    with ServerProcess(folder, config=config, env={"JWT_SECRET": SECRET}) as running:
        yield running


@pytest.fixture
def link(server):
    with Relay(server.url) as relay:
        yield relay


@pytest.fixture
def home(tmp_path):
    return configure(tmp_path / "home", ["proxy"])


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


class Learner:
    def __init__(self, name, server):
        self.name = f"{name}-{secrets.token_hex(3)}"
        self.token = server.add_user(self.name)

    def visit(self, app, url):
        app.login(url, self.token)
        app.session(self.name).append("user", f"A secret of {self.name}")
        assert app.sync.now().pending == 0
        return self


@pytest.fixture
def ana(app, server, link):
    """Her store lies in the home folder itself."""
    return Learner("ana", server).visit(app, link.url)


@pytest.fixture
def ben(ana, app, server, link):
    return Learner("ben", server).visit(app, link.url)


def cut(link):
    link.fault = lambda call: None


def ids(app):
    return sorted(session.id for session in app.sessions.list())


def signed(subject, issuer="school"):
    claims = {"sub": subject, "iss": issuer, "aud": "app", "exp": time.time() + 600}
    return jwt.encode(claims, SECRET)


def as_released(home):
    """Version 0.1 kept only the token in use, in the file `token`, and no digests."""
    saved = json.loads((home / "accounts.json").read_text())
    for binding in saved["bindings"]:
        del binding["digests"], binding["token_place"]
    if place := saved["token_place"]:
        (home / place.replace("file", "token")).replace(home / "token")
        saved["token_place"] = "file"
    (home / "accounts.json").write_text(json.dumps(saved))


@pytest.mark.parametrize("given", [str, lambda token: lambda: token], ids=["string", "callable"])
def test_offline_a_token_opens_its_own_store_and_syncs_there_later(app, link, ana, ben, given):
    cut(link)
    assert (app.login(link.url, given(ana.token)), ids(app)) == (ana.name, [ana.name])
    app.session("offline").append("user", "hi")
    link.heal()
    assert app.sync.now().pending == 0
    app.login(link.url, ben.token)
    assert (app.sync.now().online, ids(app)) == (True, [ben.name])


def test_offline_an_unknown_token_needs_its_account_each_time(app, server, link, ana, ben):
    fresh = server.add_user(ana.name)
    cut(link)
    with pytest.raises(SignInError, match="--account NAME"):
        app.login(link.url, lambda: fresh)
    with pytest.raises(SignInError, match="first sign-in on this device needs the server"):
        app.login(link.url, fresh, account="stranger")
    assert app.status().account == ben.name
    app.login(link.url, fresh, account=ben.name)  # a mistake, which must not be remembered
    app.session("of ben").append("user", "hi")
    assert (app.login(link.url, fresh, account=ana.name), ids(app)) == (ana.name, [ana.name])
    link.heal()
    assert app.sync.now().online
    app.accounts.switch(ben.name)
    assert (app.sync.now().online, app.status().pending) == (False, 1)


@pytest.mark.parametrize("offline", [False, True])
def test_an_account_that_contradicts_the_token_changes_nothing(app, home, link, ana, ben, offline):
    if offline:
        cut(link)
    before = (home / "accounts.json").read_bytes()
    with pytest.raises(SignInError, match=f"belongs to '{ana.name}', not to '{ben.name}'"):
        app.login(link.url, ana.token, account=ben.name)
    assert ((home / "accounts.json").read_bytes(), ids(app)) == (before, [ben.name])


def test_offline_a_renewed_jwt_is_known_by_its_issuer_and_subject(app, link):
    for subject in ("ana", "ben"):
        app.login(link.url, signed(subject))
    cut(link)
    assert app.login(link.url, lambda: signed("ana")) == "jwt:ana"
    for stranger in (signed("ben", "elsewhere"), signed("cy")):
        with pytest.raises(SignInError, match="does not know whose"):
            app.login(link.url, stranger)
    with pytest.raises(SignInError, match="belongs to 'jwt:cy'"):
        app.login(link.url, signed("cy"), account="jwt:ben")
    assert app.status().account == "jwt:ana"


def test_digests_are_salted_and_bounded(app, home, server, link, ana):
    def digests():
        return json.loads((home / "accounts.json").read_text())["bindings"][0]["digests"]

    first = digests()
    app.login(link.url, ana.token)
    assert (len(digests()), digests() == first) == (1, False)
    for _ in range(MAX_DIGESTS + 1):
        app.login(link.url, server.add_user(ana.name))
    assert (len(digests()), holds(home, ana.token)) == (MAX_DIGESTS, [])


def test_a_released_home_knows_its_kept_token_and_jwts_and_keeps_that_token(home, server, link):
    with Satchel(home, background=False) as app:
        ana = Learner("ana", server).visit(app, link.url)
        app.login(link.url, lambda: signed("cy"))
        ben = Learner("ben", server).visit(app, link.url)
    as_released(home)
    cut(link)
    with Satchel(home, background=False) as app:
        with pytest.raises(SignInError, match="does not know whose"):
            app.login(link.url, ana.token)
        assert app.login(link.url, signed("cy")) == "jwt:cy"
        assert app.login(link.url, ana.token, account=ana.name) == ana.name
        link.heal()
        app.accounts.switch(ben.name)
        assert app.sync.now().online
        cut(link)
        assert app.login(link.url, ben.token) == ben.name


def test_each_account_keeps_its_token_until_it_signs_out(app, home, link, ana, ben):
    app.logout()
    status = app.status()
    assert (status.account, status.owner, holds(home, ben.token)) == (None, ben.name, [])
    listed = [(each.name, each.in_use, each.signed_in) for each in app.accounts.list()]
    assert listed == [(ana.name, False, True), (ben.name, True, False)]
    link.calls.clear()
    with Satchel(home, background=False) as other:
        assert other.accounts.switch(ana.name).signed_in
    assert (ids(app), len(link.calls), app.sync.now().online) == ([ana.name], 0, True)
    app.accounts.switch(ben.name)
    assert (ids(app), app.status().account, app.sync.now().online) == ([ben.name], None, False)
    with pytest.raises(NotFound, match="accounts list"):
        app.accounts.switch("nobody")


def test_a_callable_serves_its_account_again_after_a_switch(app, link, ana, ben):
    app.login(link.url, lambda: ana.token)
    app.accounts.switch(ben.name)
    assert (app.accounts.switch(ana.name).signed_in, app.sync.now().online) == (True, True)


def test_namesakes_on_two_servers_are_told_apart(app, link, ana, tmp_path):
    with ServerProcess(tmp_path / "second") as second:
        app.login(second.url, second.add_user(ana.name))
    for verb in (app.accounts.switch, app.accounts.remove):
        with pytest.raises(InvalidInput, match="--server URL"):
            verb(ana.name)
    app.accounts.switch(ana.name, server=link.url + "/")
    app.accounts.remove(ana.name, server=second.url)
    assert (ids(app), [each.server for each in app.accounts.list()]) == ([ana.name], [link.url])


def test_removing_the_first_account_leaves_the_rest_of_the_home(app, home, link, ana, ben):
    app.accounts.switch(ana.name)
    app.memory.remember(f"A fact of {ana.name}")
    app.memory.checkpoint()
    app.sync.now()
    app.accounts.switch(ben.name)
    (home / "satchel.db.backup").write_text("mine")
    cut(link)
    app.accounts.remove(ana.name)
    left = {
        path.name for path in home.iterdir() if not path.name.startswith(("accounts", "token-"))
    }
    assert left == {"config.toml", "satchel.db.backup"}
    assert (holds(home, ana.name), holds(home, ana.token), ids(app)) == ([], [], [ben.name])
    link.heal()
    app.login(link.url, ana.token)
    assert (ids(app), app.sync.now().online, ids(app)) == ([], True, [ana.name])


def test_the_account_in_use_is_removed_only_as_the_last(app, home, server, link, ana, ben):
    with pytest.raises(InvalidInput, match="accounts switch"):
        app.accounts.remove(ben.name, force=True)
    app.accounts.remove(ana.name)
    app.accounts.remove(ben.name)
    assert (app.status().owner, ids(app), app.accounts.list()) == (None, [], [])
    assert holds(home, ben.name) == holds(home, ben.token) == []
    app.session("early").append("user", "before signing in")
    cy = Learner("cy", server).visit(app, link.url)
    assert (ids(app), len(list(home.glob("accounts/*")))) == ([cy.name, "early"], 1)


@pytest.mark.parametrize(
    ("write", "named"),
    [
        (lambda app: app.session("s").append("user", "hi"), "unsent changes: 1"),
        (lambda app: app.session("s", local_only=True).append("user", "hi"), "only sessions: 1"),
        (lambda app: app.memory.remember("A fact", local_only=True), "only facts: 1"),
    ],
)
def test_what_the_server_lacks_is_removed_only_by_force(app, ana, ben, write, named):
    write(app)
    app.accounts.switch(ana.name)
    with pytest.raises(InvalidInput, match=f"{named}.*--force"):
        app.accounts.remove(ben.name)
    assert len(app.accounts.list()) == 2
    app.accounts.remove(ben.name, force=True)
    assert [each.name for each in app.accounts.list()] == [ana.name]


def test_a_damaged_store_is_removed_by_force(app, home, ana, ben):
    (home / "satchel.db").write_text("no database " * 100)
    with pytest.raises(StoreError, match="--force"):
        app.accounts.remove(ana.name)
    app.accounts.remove(ana.name, force=True)
    assert not (home / "satchel.db").exists()


def test_a_store_that_another_process_has_open_is_not_removed(app, home, ana):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(home, "chat"), **pipes) as chat:
        assert b"Session" in chat.stdout.readline()
        with pytest.raises(StoreError, match="Another program"):
            app.accounts.remove(ana.name, force=True)
        assert (ids(app), app.sync.now().online) == ([ana.name], True)
        chat.communicate()
    app.accounts.remove(ana.name)
    assert ids(app) == []


def test_the_command_line_changes_over_and_says_whose_store_is_open(app, home, link, ana, ben):
    app.close()
    cut(link)
    assert f"store of {ben.name} stays open" in satchel(home, "logout").stderr
    assert f"signed out, in the store of {ben.name}" in satchel(home, "status").stdout
    refused = satchel(home, "login", link.url, "--account", ben.name, input=ana.token)
    assert (refused.returncode, "belongs to" in refused.stderr) == (1, True)
    assert json.loads(satchel(home, "accounts", "switch", ana.name, "--json").stdout)["in_use"]
    assert satchel(home, "accounts", "remove", ben.name).returncode == 0
    listed = satchel(home, "accounts", "list").stdout.split()
    assert listed == ["*", ana.name, link.url, "signed", "in"]


def test_the_local_api_changes_over(app, link, ana, ben):
    cut(link)
    with serving(app) as api:
        wrong = api.put("/account", json={"url": link.url, "token": ana.token, "account": ben.name})
        assert wrong.json()["error"]["code"] == "sign_in"
        assert api.post("/accounts/switch", json={"name": ana.name}).json()["signed_in"]
        assert api.delete(f"/accounts/{ben.name}").status_code == 204
        assert [each["name"] for each in api.get("/accounts").json()] == [ana.name]
        status = api.get("/status").json()
    assert (status["owner"], status["device"]) == (ana.name, app._current().store.device)
