"""The proxy and a direct provider, over a link that fails or is slow."""

import random
import time
from contextlib import closing
from threading import Event, Timer

import pytest

from satchel_models.backend import Metered, PromptMessage
from satchel_models.errors import Unavailable, Unreachable
from satchel_models.remote import ProxyBackend, provider_backend, uplink, vigil
from tests.support.link import NetworkLink
from tests.support.provider import MockProvider
from tests.support.relay import Relay, Reply
from tests.support.replies import ask, request
from tests.support.server import ServerProcess, upstream_config

WINDOW = 1_000_000
NOISE = [PromptMessage("user", random.Random(seed).randbytes(2500).hex()) for seed in range(40)]


@pytest.fixture(scope="module")
def upstream():
    with MockProvider() as mock:
        yield mock


@pytest.fixture(scope="module")
def server(upstream, tmp_path_factory):
    config = upstream_config(upstream, extra=f"context_window = {WINDOW}")
    with ServerProcess(tmp_path_factory.mktemp("server"), config=config) as server:
        server.token = server.add_user("learner")
        yield server


@pytest.fixture(params=["proxy", "provider"])
def kind(request):
    return request.param


@pytest.fixture
def link(kind, server, upstream):
    with NetworkLink(server.url if kind == "proxy" else upstream.base_url) as link:
        yield link
    upstream.release()


@pytest.fixture
def connect(kind, link, server, tmp_path):
    def connect():
        if kind == "proxy":
            backend = ProxyBackend(link.url, lambda: server.token, learned_dir=tmp_path)
        else:
            options = {"model": "m", "context_window": WINDOW, "learned_dir": tmp_path}
            backend = provider_backend("openai", base_url=link.url, **options)
        backend.probe()
        return backend

    return connect


def contacts_after(fault, backend, upstream, until):
    """What is reported from a fault in mid-reply on. The request is stopped at `until`."""
    upstream.hold_after, stop, contacts = 1, Event(), []

    def watch(contact):
        contacts.append(contact)
        if contact == until:
            stop.set()

    with closing(backend.stream(request(watch=watch), stop)) as pieces:
        next(pieces)
        assert contacts[-1] == "heard"
        contacts.clear()
        fault()
        assert list(pieces) == []
    return contacts


def test_a_cut_link_is_unreachable_without_a_retry(connect, link, upstream):
    backend = connect()
    with pytest.raises(Unreachable, match="broke off"):
        contacts_after(link.cut, backend, upstream, until=None)
    with pytest.raises(Unreachable, match="Cannot reach"):
        ask(backend)


def test_a_silent_link_is_quiet_and_then_lost(connect, link, upstream, monkeypatch):
    monkeypatch.setattr(vigil, "LOST_AFTER", (0.6, 10))

    assert contacts_after(link.silence, connect(), upstream, "lost") == ["quiet", "lost"]


def test_a_change_of_network_is_a_stall(connect, link, upstream, monkeypatch):
    monkeypatch.setattr(vigil, "STALLED_AFTER", 0.5)
    contacts = contacts_after(link.change_network, connect(), upstream, "stalled")

    assert contacts[-1] == "stalled"
    assert "lost" not in contacts


def test_a_model_that_stops_is_a_stall_and_then_a_failure(connect, upstream, monkeypatch):
    monkeypatch.setattr(vigil, "STALL_LIMIT", 0.6)

    with pytest.raises(Unavailable, match="has stalled") as caught:
        contacts_after(lambda: None, connect(), upstream, until=None)
    assert not isinstance(caught.value, Unreachable)


@pytest.mark.parametrize("given_up", [False, True])
def test_a_slow_upload_is_waited_for_and_sizes_later_prompts(connect, link, monkeypatch, given_up):
    monkeypatch.setattr(uplink, "UPLOAD_SECONDS", 0.4)
    backend, stop, contacts = connect(), Event(), []
    assert isinstance(backend, Metered)
    assert backend.affords(NOISE)
    link.bandwidth = 60_000 if given_up else 120_000
    if given_up:
        Timer(1, stop.set).start()

    reply = ask(backend, NOISE, stop=stop, watch=contacts.append)
    assert (reply.finish is None) == given_up
    assert not {"lost", "stalled"} & set(contacts)
    link.bandwidth = None
    later = connect()
    assert later.affords(NOISE[:1])
    assert not later.affords(NOISE)

    for _ in range(20):
        ask(later, NOISE[: max(n for n in range(1, len(NOISE) + 1) if later.affords(NOISE[:n]))])
        if later.affords(NOISE):
            return
    pytest.fail("The estimate never recovered.")


@pytest.mark.parametrize("kind", ["provider"])
def test_a_thinking_model_is_not_taken_for_a_slow_link(connect, upstream, monkeypatch):
    monkeypatch.setattr(uplink, "UPLOAD_SECONDS", 1.5)
    monkeypatch.setattr(upstream, "reply", lambda _: time.sleep(1.7) or "At last.")
    backend = connect()

    assert ask(backend, NOISE).text == "At last."
    assert backend.affords(NOISE)


def test_a_slow_link_is_forgotten_in_time():
    slow = uplink.after_upload(None, uplink.Upload(50_000, 10, 10), now=0)

    assert not slow.affords(NOISE, now=uplink.LIFETIME - 1)
    assert slow.affords(NOISE, now=uplink.LIFETIME + 1)


@pytest.mark.parametrize("kind", ["proxy"])
def test_a_prompt_goes_to_the_proxy_compressed(connect, link, upstream):
    text = "It is the way of the world. " * 5000
    ask(connect(), text)

    assert upstream.requests[-1]["messages"][0]["content"] == text
    assert link.sent < len(text) / 20


def test_a_server_that_cannot_unzip_gets_plain_prompts(server, upstream):
    def as_an_older_server(call):
        call.headers.pop("Content-Encoding", None)
        reply = call.forward()
        return Reply(reply.status, reply.body.replace(b',"unzips":true', b""), reply.headers)

    with Relay(server.url) as relay:
        proxy = ProxyBackend(relay.url, lambda: server.token)
        proxy.probe()
        relay.fault = as_an_older_server
        assert [ask(proxy).text, ask(proxy).text] == [upstream.reply] * 2

    assert [call.body[:1] for call in relay.calls if call.body] == [b"\x1f", b"{", b"{"]
