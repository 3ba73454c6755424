import os
import stat

import pytest

from satchel import Chunk, InvalidInput, Satchel, SignInError, StoreError
from satchel.base.accounts import check_server_url
from tests.support.homes import cloud, configure, holds
from tests.support.server import ServerProcess


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def home(tmp_path):
    return configure(tmp_path / "home", ["proxy"])


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


def ids(app):
    return sorted(session.id for session in app.sessions.list())


def test_the_first_account_adopts_earlier_writes_and_another_gets_its_own_store(app, server):
    first, second = server.add_user("first"), server.add_user("second")
    app.session("early").append("user", "before signing in")
    assert app.login(server.url, first) == "first"
    app.logout()
    assert (app.status().account, app.sync.now().pending) == (None, 1)
    app.login(server.url, second)
    app.session("theirs").append("user", "hi")
    assert (app.sync.now().pending, ids(app)) == (0, ["theirs"])
    app.login(server.url + "/", first)
    assert (app.sync.now().pending, ids(app)) == (0, ["early"])


def test_a_switch_to_a_store_that_cannot_be_opened_changes_nothing(app, home, server):
    tokens = [server.add_user(name) for name in ("sound", "damaged")]
    for token in (*tokens, tokens[0]):
        app.login(server.url, token)
    (store,) = home.glob("accounts/*/satchel.db")
    store.write_text("no database " * 100)
    with pytest.raises(StoreError, match="not a database"):
        app.login(server.url, tokens[1])
    app.session("mine").append("user", "hi")
    assert (app.status().account, app.sync.now().pending) == ("sound", 0)
    with Satchel(home, background=False) as reopened:
        assert (reopened.status().account, ids(reopened)) == ("sound", ["mine"])


def test_a_switch_that_cannot_be_followed_lets_nothing_into_the_former_store(app, home, server):
    former = server.add_user("former")
    app.login(server.url, former)
    with Satchel(home, background=False) as other:
        other.login(server.url, server.add_user("latter"))
    (store,) = home.glob("accounts/*/satchel.db")
    store.write_text("no database " * 100)
    for _ in range(2):
        with pytest.raises(StoreError, match="not a database"):
            app.session("theirs").append("user", "hi")
    app.login(server.url, former)
    assert ids(app) == []


def test_an_applications_material_and_subscribers_outlast_a_switch(tmp_path, server, provider):
    class Notes:
        def search(self, question):
            return [Chunk("n1", "Apples fall.")]

        def resolve(self, ids):
            return self.search("")

    with Satchel(configure(tmp_path / "own", cloud=cloud(provider)), background=False) as app:
        chat, heard = app.session("s", material=Notes()), []
        app.sessions.subscribe(heard.append)
        for name in ("before", "after"):
            app.login(server.url, server.add_user(name))
        assert chat.send("Why?").citations == chat.citations(chat.messages()[-1]) != []
        assert heard


def test_a_wrong_token_changes_nothing(app, server):
    app.login(server.url, server.add_user("steady"))
    with pytest.raises(SignInError, match="token"):
        app.login(server.url, "wrong")
    assert (app.status().account, app.sync.now().online) == ("steady", True)


def test_a_sign_in_by_another_process_is_picked_up(app, home, server):
    with Satchel(home, background=False) as other:
        other.login(server.url, server.add_user("elsewhere"))
        assert app.sync.now().online
        other.logout()
        assert not app.sync.now().online


def test_a_store_follows_its_server_to_a_new_url_but_not_to_a_namesake(app, server, tmp_path):
    token = server.add_user("mover")
    app.login(server.url, token)
    app.session("mine").append("user", "hi")
    app.login(server.url.replace("127.0.0.1", "localhost"), token)
    assert ids(app) == ["mine"]
    with ServerProcess(tmp_path / "namesake") as namesake:
        app.login(namesake.url, namesake.add_user("mover"))
        assert ids(app) == []


def test_moved_takes_a_store_to_a_new_server_under_the_same_name(app, server, tmp_path):
    app.login(server.url, server.add_user("migrant"))
    app.session("mine").append("user", "hi")
    app.sync.now()
    with ServerProcess(tmp_path / "new") as new, Satchel(tmp_path / "b", background=False) as other:
        with pytest.raises(SignInError, match="does not belong"):
            app.login(new.url, new.add_user("stranger"), moved=True)
        token = new.add_user("migrant")
        app.login(new.url, token, moved=True)
        app.sync.now()
        other.login(new.url, token)
        other.sync.now()
        assert ids(other) == ["mine"]


def test_a_callable_token_is_never_stored_and_can_be_given_again_offline(home, tmp_path):
    with ServerProcess(tmp_path / "own") as server:
        token = server.add_user("hosted")
        with Satchel(home, background=False) as app:
            app.login(server.url, lambda: token)
        assert holds(home, token) == []
        server.stop()
        with Satchel(home, background=False) as app:
            assert app.login(server.url, lambda: token) == "hosted"
            server.start()
            assert app.sync.now().online


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_without_a_keyring_only_the_owner_can_read_the_token(app, home, server):
    token = server.add_user("filed")
    app.login(server.url, token)
    assert holds(home, token) == ["token"]
    assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
    app.logout()
    assert holds(home, token) == []


def test_with_a_keyring_the_token_is_in_no_file(app, home, server, ring):
    token = server.add_user("ringed")
    app.login(server.url, token)
    assert (holds(home, token), list(ring.values()), app.sync.now().online) == ([], [token], True)
    app.logout()
    assert ring == {}


def test_plain_http_beyond_loopback_needs_permission():
    url = "http://chat.example.invalid"
    with pytest.raises(InvalidInput, match="allow-http"):
        check_server_url(url, allow_http=False)
    assert check_server_url(url, allow_http=True) == url
    assert check_server_url("http://[::1]:1/", allow_http=False) == "http://[::1]:1"


@pytest.mark.parametrize("url", ["localhost:8700", "https://a:b@host", "https://host:x", None])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidInput, match="must look like"):
        check_server_url(url, allow_http=True)


def test_a_token_cannot_carry_a_header(app, server):
    with pytest.raises(InvalidInput, match="visible ASCII"):
        app.login(server.url, "abc\r\nX-Other: 1")
