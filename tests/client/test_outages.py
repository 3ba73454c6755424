"""A device behind the real proxy, on a link that fails. The real small model stands in."""

import random

import pytest

from satchel import Satchel
from satchel_models.remote import uplink
from tests.support.homes import configure, local
from tests.support.link import NetworkLink
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess, upstream_config
from tests.support.waiting import eventually

BRIEF = {"max_tokens": 16, "temperature": 0}


@pytest.fixture(scope="module")
def upstream():
    with MockProvider("One, two, three, four, five, six") as mock:
        yield mock


@pytest.fixture(scope="module")
def server(upstream, tmp_path_factory):
    config = upstream_config(upstream, extra="context_window = 128000")
    with ServerProcess(tmp_path_factory.mktemp("server"), config=config) as running:
        yield running


@pytest.fixture
def link(server, upstream):
    with NetworkLink(server.url) as link:
        yield link
    upstream.release()


@pytest.fixture
def app(tmp_path, server, link, model_file):
    home = configure(tmp_path / "home", ["proxy", "local"], local=local(model_file, 1024))
    with Satchel(home) as app:
        app.login(link.url, server.add_user(tmp_path.name))
        yield app


def test_the_status_is_offline_as_soon_as_a_silent_link_has_lost_a_turn(app, link):
    chat = app.session("s")
    assert chat.send("Hi").backend == "proxy"
    eventually(lambda: (status := app.sync.status()).online and not status.pending)
    link.silence()
    assert chat.send("Still there?", **BRIEF).backend == "local"
    assert (app.sync.status().online, app.status().backends_down) == (False, ["proxy"])


@pytest.mark.parametrize("fail", [NetworkLink.cut, NetworkLink.change_network])
def test_a_lesson_that_breaks_off_is_finished_with_its_passage(app, link, upstream, fail):
    app.topics.add_text("counting", "Counting goes one, two, three, four, five.", source="notes")
    app.sync.now()
    upstream.hold_after = 4
    stream = app.session(topic="counting").stream("How does counting go?", **BRIEF)
    next(event for event in stream if "four" in event.text)
    fail(link)
    reply = stream.reply()
    assert reply.text.startswith("One, two, three, four, five")
    assert reply.backends == ["proxy", "local"]
    assert [chunk.source for chunk in reply.citations] == ["notes"]


def test_a_slow_link_keeps_the_proxy_and_gets_shorter_prompts(app, link, upstream, monkeypatch):
    monkeypatch.setattr(uplink, "UPLOAD_SECONDS", 0.5)
    noise = (random.Random(seed).randbytes(150).hex() for seed in range(300))
    roles = ["user", "assistant"] * 150
    app.sessions.save("s", [{"role": r, "content": c} for r, c in zip(roles, noise, strict=True)])
    app.sync.now()
    link.bandwidth = 20_000
    first, second = (app.session("s").send("Hi", **BRIEF) for _ in range(2))
    assert (first.backends, second.backends) == (["proxy"], ["proxy"])
    assert first.context.dropped_messages == 0
    assert 150 < second.context.dropped_messages < 300
