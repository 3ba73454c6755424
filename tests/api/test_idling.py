"""With nothing to do, the API sleeps. What happens still reaches a page without a look."""

import asyncio
from email.utils import parsedate_to_datetime

import pytest

from satchel import Satchel
from satchel.api import events as stream
from satchel.client.models import Models
from tests.support.sidecar import events, serving
from tests.support.waiting import eventually


@pytest.fixture
def heard(api, monkeypatch):
    monkeypatch.setattr(stream, "LOOK_SECONDS", 3600)
    with api.stream("GET", "/events") as response:
        news = events(response)
        assert [next(news)["type"], next(news)["type"]] == ["status", "downloads"]
        yield news


def status_where(heard, test):
    return next(e["status"] for e in heard if e["type"] == "status" and test(e["status"]))


def test_the_server_sets_no_tick(app, monkeypatch):
    naps, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: naps.append(seconds) or sleep(seconds))
    with serving(app) as api:
        assert (api.get("/healthz").status_code, [each for each in naps if each]) == (200, [])


def test_the_date_is_that_of_the_request(api, monkeypatch):
    api.get("/healthz")
    monkeypatch.setattr("email.utils.time.time", lambda: 2_000_000_000)
    (date,) = api.get("/healthz").headers.get_list("date")
    assert parsedate_to_datetime(date).timestamp() == 2_000_000_000


def test_an_outage_and_its_end_are_told(app, provider, heard):
    provider.stop()
    app.session("s").send("Hi")
    assert status_where(heard, lambda status: status["backends_down"])["backends"] == ["cloud"]
    provider.start()
    assert status_where(heard, lambda status: not status["backends_down"])


def test_a_write_outside_any_session_is_told(app, heard):
    app.memory.remember("A fact")
    assert next(heard)["status"]["pending"] == 1


def test_a_download_is_followed_to_its_end(api, heard, monkeypatch):
    monkeypatch.setattr(Models, "pull", lambda *_, **__: None)
    api.post("/models/downloads", json={})
    assert "done" in (each["state"] for event in heard for each in event.get("downloads", []))


def test_another_process_shows_at_the_next_look(api, home, monkeypatch):
    monkeypatch.setattr(stream, "LOOK_SECONDS", 0.05)
    with api.stream("GET", "/events") as response, Satchel(home, background=False) as other:
        news = events(response)
        assert next(news)["status"]["pending"] == 0
        other.memory.remember("A fact")
        assert status_where(news, lambda status: status["pending"])["pending"] == 1


def test_a_page_that_leaves_ends_its_stream_without_a_look(app, api, monkeypatch):
    monkeypatch.setattr(stream, "LOOK_SECONDS", 3600)
    before = len(app._events._subscribers)
    with api.stream("GET", "/events") as response:
        next(news := events(response))
        assert len(app._events._subscribers) > before
        news.close()
    eventually(lambda: len(app._events._subscribers) == before)
