"""Inviting and joining through the library, the command line and the local API."""

import json
from xml.etree import ElementTree

import httpx
import pytest

from satchel import InvalidInput, NotPermitted, Satchel, SignInError, diagnose
from satchel.cli import main
from satchel.client.calls import server_client
from satchel.hub import wire
from satchel.hub.card import own_hub
from satchel.hub.codes import JoinCode
from satchel_sync import Remote
from tests.support.classroom import LoopbackHub
from tests.support.homes import holds
from tests.support.sidecar import serving


def test_a_device_joins_syncs_and_borrows_the_hubs_provider(hub, device, tmp_path):
    device.session("before").append("user", "Written before joining.")
    code = hub.invite("ana")
    assert device.join(code.lower().replace("-", " "), f"127.0.0.1:{hub.port}") == "ana"
    assert device.session("s").send("Hello?").text == "Hello from the hub."
    assert device.sync.now().pending == 0
    assert {each.status for each in diagnose(device.home) if each.check == "server"} == {"ok"}
    with pytest.raises(SignInError, match="already been used"):
        device.join(code, hub.url)
    with Satchel(tmp_path / "second", background=False) as second:
        second.join(hub.invite("ana"), hub.url)
        second.sync.now()
        assert {each.id for each in second.sessions.list()} == {"before", "s"}
    token = (device.home / "token").read_text()
    for secret in (code, JoinCode.read(code).text[:10], token):
        assert holds(hub.home, secret) == []
    assert not list(device.home.glob("join-*"))


def test_an_answer_that_is_lost_does_not_spend_the_code(hub, device, tmp_path, monkeypatch):
    code, post = hub.invite("unlucky"), httpx.Client.post

    def post_and_lose(*args, **more):
        assert post(*args, **more).is_success
        raise httpx.ReadError("lost")

    with monkeypatch.context() as patch:
        patch.setattr(httpx.Client, "post", post_and_lose)
        with pytest.raises(SignInError, match="try the same again"):
            device.join(code, hub.url)
    with Satchel(tmp_path / "other") as other, pytest.raises(SignInError, match="been used"):
        other.join(code, hub.url)
    with Satchel(device.home, background=False) as restarted:
        assert restarted.join(code, hub.url) == "unlucky"
        assert restarted.sync.now().online


def test_a_signed_in_teacher_invites_and_enrols_a_learner_who_has_yet_to_join(hub, device):
    device.join(hub.invite("tom", teacher=True), hub.url)
    device.topics.add_sample("motion")
    device.topics.publish("motion")
    assert device.hub.info().may_invite
    invitation = device.hub.invite(" ben ")
    assert device.topics.enrol("motion", "ben") == ["ben"]
    with pytest.raises(InvalidInput, match="letters, digits"):
        device.hub.invite("half \ud83d")

    assert device.join(invitation.code) == "ben"  # a shared laptop knows where the hub is
    device.sync.now()
    assert [each.teacher for each in device.topics.list()] == ["tom"]
    assert not device.hub.info().may_invite
    with pytest.raises(NotPermitted, match="ben is not a teacher"):
        device.hub.invite("friend")
    device.logout()
    with pytest.raises(SignInError, match="signed out"):
        device.hub.invite("friend")
    assert own_hub(device.home) is None


def test_the_teachers_own_device_shares_the_home_and_follows_the_hub(tmp_path, capsys):
    home = tmp_path / "laptop"
    assert main(["hub", "invite", "tom", "--teacher", "--home", str(home)]) == 0
    code, said = capsys.readouterr()
    assert code == JoinCode.read(code).shown() + "\n"
    assert "█▀▀▀▀▀█" in said
    assert "expires on" in said
    with LoopbackHub(home) as hub:
        assert main(["join", *code.split("-"), "--json", "--home", str(home)]) == 0
        assert json.loads(capsys.readouterr().out)["server"] == hub.url
    with Satchel(home, background=False) as app:
        assert not app.sync.now().online
        with hub:  # on another port
            assert app.sync.now().online
            assert app.status().server == hub.url


def test_the_local_api_invites_and_joins(hub, device):
    with Satchel(hub.home, background=False) as own, serving(own) as api:
        assert api.get("/hub").json() == {
            "own": True,
            "joined": False,
            "may_invite": True,
            "url": hub.url,
            "fingerprint": own_hub(hub.home).fingerprint,
        }
        invitation = api.post("/hub/invitations", json={"name": "cai"}).json()
        assert api.post("/hub/invitations", json={"name": "Cai Li"}).status_code == 400
    assert ElementTree.fromstring(invitation["qr"]).tag == "{http://www.w3.org/2000/svg}svg"
    with serving(device) as api:
        assert api.get("/hub").json()["url"] is None
        assert api.put("/hub/url", json={"url": hub.url}).status_code == 400
        typo = api.post("/account/join", json={"code": invitation["code"][1:]})
        assert (typo.status_code, typo.json()["error"]["code"]) == (400, "invalid_input")
        joined = api.post("/account/join", json={"code": invitation["code"], "url": hub.url})
        assert joined.json()["account"] == "cai"
        named = f"https://localhost:{hub.port}"
        assert api.put("/hub/url", json={"url": named}).json()["url"] == named
        assert api.post("/sync").json()["online"]


@pytest.mark.parametrize(
    ("body", "status"), [(b"", 400), (b'{"code": "\\ud83d"}', 400), (b" " * 5000, 413)]
)
def test_a_request_that_is_no_join_is_refused(hub, body, status):
    with server_client(Remote(hub.url, "", lambda: "", certificate=hub.certificate)) as client:
        assert client.post(wire.JOIN_PATH, content=body).status_code == status
        assert client.post(wire.INVITE_PATH, json={"name": "eve"}).status_code == 401


def test_a_locked_store_keeps_its_hub_and_lets_the_next_learner_join(hub, device):
    device.join(hub.invite("first"), hub.url)
    device.lock("a passphrase of her own")
    assert device.sync.now().online
    device.close_store()
    assert (device.hub.info().joined, device.hub.info().may_invite) == (True, False)
    assert device.join(hub.invite("next")) == "next"
    assert device.sync.now().online
