"""A device trusts its hub's certificate, and nothing else about it."""

import shutil
import socket
import threading
from contextlib import contextmanager
from datetime import datetime

import pytest
import trustme

from satchel import Satchel, SignInError, StoreError, diagnose
from satchel.base.accounts import Registry
from satchel.base.http import in_background, listen
from satchel.client.calls import server_client
from satchel.hub import card
from satchel.hub.card import KEY_FILE, make_hub
from satchel_sync import Remote
from tests.hub.conftest import eavesdropper
from tests.support.classroom import LoopbackHub
from tests.support.homes import cloud, configure
from tests.support.link import NetworkLink
from tests.support.waiting import eventually


@contextmanager
def impostor(key_file):
    app, heard = eavesdropper()
    with listen("127.0.0.1", 0) as listener, in_background(app, listener, key_file):
        yield f"https://127.0.0.1:{listener.getsockname()[1]}", heard


@pytest.fixture(params=["named like a hub", "vouched for by an authority"])
def other_key(request, tmp_path, monkeypatch):
    if request.param == "named like a hub":
        make_hub(tmp_path)
    else:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        issued = authority.issue_cert("127.0.0.1", common_name="Satchel hub")
        issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / KEY_FILE)
    return tmp_path / KEY_FILE


def test_another_certificate_gets_neither_code_nor_token(hub, device, other_key):
    code = hub.invite("careful")
    with impostor(other_key) as (url, heard):
        with pytest.raises(SignInError, match="does not have the certificate"):
            device.join(code, url)
        device.join(code, hub.url)
        with pytest.raises(SignInError, match="does not have the certificate"):
            device.hub.locate(url)

        Registry(device.home).readdress(hub.certificate, url)  # it has taken the hub's address
        assert "another certificate than the hub's" in device.sync.now().last_error
        assert device.session("s").send("Hello?").status == "queued"
        with pytest.raises(SignInError, match="No answer came"):
            device.hub.invite("someone")
        assert {each.status for each in diagnose(device.home) if each.check == "server"} == {
            "error"
        }
        device.login(url, (device.home / "token").read_text())  # as when offline
        link = NetworkLink(url)
        Registry(device.home).readdress(hub.certificate, link.url)
        with link, Satchel(device.home) as running:  # which also polls
            eventually(lambda: link.connections > 4)
            assert not running.status().online
    assert heard == []


def test_no_proxy_of_the_environment_gets_a_hubs_traffic(hub, device, monkeypatch):
    """The hub is given a name, since loopback addresses are never sent through a proxy."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: look_up("127.0.0.1", *rest))
    with NetworkLink(hub.url) as proxy:
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url.replace("https", "http"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        device.join(hub.invite("direct"), f"teacher.test:{hub.port}")
        assert device.sync.now().online
        assert device.session("s").send("Hello?").backend == "proxy"
    assert proxy.connections == 0


def test_a_certificate_is_trusted_whatever_the_clock_says(tmp_path, monkeypatch):
    def long_ago(year, *_, tzinfo):
        return datetime(min(year, 1980), 1, 1, tzinfo=tzinfo)

    monkeypatch.setattr(card, "datetime", long_ago)
    certificate = make_hub(tmp_path).certificate
    with (
        impostor(tmp_path / KEY_FILE) as (url, heard),
        server_client(Remote(url, "", lambda: "", certificate=certificate)) as client,
    ):
        client.get("/")
    assert heard == ["/"]


def test_signing_in_again_by_token_keeps_the_pin(hub, device):
    device.join(hub.invite("back"), hub.url)
    token = (device.home / "token").read_text()
    device.logout()
    assert device.login(f"https://localhost:{hub.port}", token) == "back"
    assert device.sync.now().online
    assert len(device.accounts.list()) == 1


def test_a_hub_that_lost_its_database_is_refilled_from_the_same_store(tmp_path, hub, device):
    device.join(hub.invite("kept"), hub.url)
    device.session("s").append("user", "Keep me.")
    device.sync.now()
    (home := tmp_path / "restored").mkdir()
    shutil.copy(hub.home / KEY_FILE, home)
    with LoopbackHub(home) as restored:
        device.join(restored.invite("kept"), restored.url)
        assert len(device.session("s").messages()) == 1
        assert device.sync.now().total == device.status().pulled > 0


def test_a_damaged_pin_is_reported_with_its_file(hub, device):
    device.join(hub.invite("damaged"), hub.url)
    path = device.home / "accounts.json"
    path.write_text(path.read_text().replace("BEGIN CERTIFICATE", "BEGIN"))
    with pytest.raises(StoreError, match=r"accounts\.json"):
        Satchel(device.home)


def test_an_offline_turn_does_not_wait_for_the_search(hub, tmp_path, provider, monkeypatch):
    searching, release = threading.Event(), threading.Event()

    def search_until_released(*_):
        searching.set()
        release.wait()

    monkeypatch.setattr("satchel.client.accounts.find_again", search_until_released)
    home = configure(tmp_path / "away", ["proxy", "spare"], spare=cloud(provider))
    with NetworkLink(hub.url) as link, Satchel(home) as app:
        app.join(hub.invite("away"), link.url)
        link.cut()
        try:
            assert app.session("s").send("Hello?").backend == "spare"
            assert searching.wait(60)
            assert app.session("s").send("Again?").backend == "spare"
            app.close()
        finally:
            release.set()
