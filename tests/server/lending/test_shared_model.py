"""Devices that share the server's own model."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from threading import Event

import pytest
from playwright.sync_api import expect

from satchel.server import app as server_app
from satchel.server import queries, shared_model
from satchel_models.backend import Finish, PromptMessage, Queued, Request, Text
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend
from tests.api.page.test_page import ask, replies
from tests.support.homes import cloud, config_text, local
from tests.support.sidecar import serving
from tests.support.waiting import eventually

EVER = datetime(2000, 1, 1, tzinfo=UTC)


class HeldModel(LlamaBackend):
    """Says a word, and ends its reply only once it is `released`."""

    def __init__(self, path):
        super().__init__(str(path), ModelFiles(path.parent))
        self.released, self.asked = Event(), []

    def stream(self, request, stop):
        self.asked.append(request.messages[-1].content)
        yield Text("Lent.")
        eventually(lambda: self.released.is_set() or stop.is_set())
        if not stop.is_set():
            yield Finish("stop", 1, 0, 1)


@pytest.fixture
def model(school, tiny, monkeypatch):
    model = HeldModel(tiny())
    monkeypatch.setattr(server_app, "configured_backends", lambda *_: {"local": model})
    school.open()
    yield model
    model.released.set()


def asking(proxy, text, **options):
    request = Request([PromptMessage("user", text)], 8, temperature=0, **options)
    return closing(proxy.stream(request, Event()))


def cached(proxy, text):
    with asking(proxy, text) as pieces:
        *said, finish = pieces
    return "".join(piece.text for piece in said), finish.cached_tokens


def own_model(path, wait):
    return config_text(["proxy", "own"], own=local(path, 4096)) + f"[lending]\nwait_seconds={wait}"


def test_a_learner_is_answered_ahead_of_anothers_many_requests(school, model):
    ana, ben = school.proxy("ana"), school.proxy("ben")
    with asking(ana, "a1") as a1, asking(ana, "a2") as a2, asking(ben, "b") as b:
        assert (next(a1), next(a2), next(b)) == (Text("Lent."), Queued(1), Queued(1))
        assert next(a2) == Queued(2)
        model.released.set()
        assert list(a2)[-2] == list(b)[-2] == Text("Lent.")
    assert model.asked == ["a1", "b", "a2"]


def test_a_device_that_hangs_up_leaves_the_queue_and_is_charged_nothing(school, model):
    with asking(school.proxy("ana"), "a") as a, asking(school.proxy("cem"), "c") as c:
        next(a)
        with asking(school.proxy("ben"), "b") as b:
            assert (next(b), next(c)) == (Queued(1), Queued(2))
        assert next(c) == Queued(1)
        model.released.set()
        list(c)
    assert model.asked == ["a", "c"]
    eventually(lambda: queries.audit(school.engine, EVER, "ben", 1)[0].outcome == "disconnected")
    assert queries.audit(school.engine, EVER, "ben", 1)[0].prompt_tokens == 0


def test_a_request_of_the_last_release_waits_among_heartbeats(school, model):
    body = {"messages": [{"role": "user", "content": "b"}], "max_tokens": 8}
    with asking(school.proxy("ana"), "a") as a:
        next(a)
        with school.client("ben").stream("POST", "/v1/proxy/chat", json=body) as answer:
            kinds = (json.loads(line)["type"] for line in answer.iter_lines())
            assert [kind for kind, _ in zip(kinds, range(5), strict=False)][-1] == "heartbeat"


def test_background_work_gives_way_to_a_turn_and_is_then_done_whole(school, model):
    with (
        asking(school.proxy("ana"), "summary", background=True) as work,
        asking(school.proxy("ben"), "turn") as turn,
        ThreadPoolExecutor() as pool,
    ):
        summary = pool.submit(list, work)
        eventually(lambda: model.asked)
        assert Text("Lent.") in turn
        model.released.set()
        assert [piece for piece in summary.result() if isinstance(piece, Text)] == [Text("Lent.")]
    assert model.asked == ["summary", "turn", "summary"]


@pytest.mark.parametrize("mode", [None, "socratic"], ids=["chat", "lesson"])
def test_a_device_with_a_model_answers_itself_and_keeps_the_hub_in_use(school, model, tiny, mode):
    app = school.device("ben", own_model(tiny(), wait=2))
    app.sync.now()
    with asking(school.proxy("ana"), "a") as a:
        next(a)
        events = list(app.session("s", mode=mode).stream("Hello", max_tokens=4))
        model.released.set()
        list(a)
    reply, status = events[-1].reply, app.status()
    assert (reply.backend, reply.fallback) == ("own", True)
    assert "busy with other questions" in reply.notices[0]
    assert [event.error for event in events if event.type == "error"] == reply.notices
    assert "waiting" not in [event.type for event in events]
    assert (status.online, status.backends_down) == (True, [])
    assert app.session("s").send("Again").backend == "proxy"


@pytest.mark.parametrize("content", [None, b"damaged"], ids=["missing", "damaged"])
def test_a_device_without_a_working_model_waits_its_turn(school, model, tmp_path, content):
    if content:
        (tmp_path / "own.gguf").write_bytes(content)
    app = school.device("ben", own_model(tmp_path / "own.gguf", wait=0))
    with asking(school.proxy("ana"), "a") as a:
        next(a)
        stream = app.session().stream("Hello")
        assert "1 question is ahead" in next(e.text for e in stream if e.type == "waiting")
        model.released.set()
        reply = stream.reply()
    assert (reply.backend, reply.text, reply.fallback) == ("proxy", "Lent.", False)


def test_the_page_shows_its_place_in_the_queue(school, model, visit):
    app = school.device("ben", config_text(["proxy"]))
    with serving(app) as api, asking(school.proxy("ana"), "a") as a:
        next(a)
        ask(page := visit(str(api.base_url)), "Hello")
        expect(place := page.get_by_text("1 question is ahead")).to_be_visible()
        model.released.set()
        expect(replies(page)).to_have_text(["Lent."])
        expect(place).to_have_count(0)
        page.close()


def test_the_real_models_cache_serves_one_account_until_it_deletes_or_rests(
    school, model_file, monkeypatch
):
    school.open(config_text(local=local(model_file) | {"threads": 1}))
    app, ana, ben = school.device("ana"), school.proxy("ana"), school.proxy("ben")
    secret = "My locker's number is 4711. What is my locker's number?"
    alone, _ = cached(ben, "What is my locker's number?")
    assert cached(ana, secret)[1] == 0
    assert cached(ana, secret)[1] > 0
    assert cached(ben, "What is my locker's number?") == (alone, 0)

    cached(ana, secret)
    app.session("s").save()
    app.sessions.clear("s")
    app.sync.now()
    assert cached(ana, secret)[1] == 0
    assert not list(school.folder.rglob("*.kv"))

    monkeypatch.setattr(shared_model, "KEEP_CACHE_SECONDS", 0)
    cached(ben, "Hello")
    eventually(lambda: cached(ben, "Hello")[1] == 0)


def test_the_server_finds_its_providers_outage_and_its_end_by_itself(school, provider, tiny):
    provider.fault = "500"
    school.open(config_text(cloud=cloud(provider, 100_000), local=local(tiny(), 2048)))
    app = school.device("ana")
    eventually(lambda: school.proxy("ben").window() == 2048)
    assert app.session("s").send("Hello", max_tokens=4).backend == "proxy"
    assert not provider.requests

    provider.fault = None
    eventually(lambda: school.proxy("ben").window() == 100_000)
    assert app.session("s").send("Again").text == provider.reply


def test_a_long_chat_goes_on_in_the_smaller_window_of_the_servers_model(school, provider, tiny):
    school.open(config_text(cloud=cloud(provider, 100_000), local=local(tiny(), 512)))
    chat = school.device("ana").session("s")
    for _ in range(3):
        assert chat.send("word " * 50).text == provider.reply
    provider.fault = "500"
    reply = chat.send("And now?", max_tokens=4)
    assert (reply.backend, reply.fallback, reply.context.window) == ("proxy", False, 512)
    assert reply.context.dropped_messages
