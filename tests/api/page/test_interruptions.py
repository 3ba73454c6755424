"""The page while things happen under it: slow answers, deletions, restarts and downloads."""

import re
import threading

from playwright.sync_api import expect

from satchel import Satchel
from satchel.api.app import create_api
from satchel.api.guard import Access
from satchel.base.http import in_background, listen, url_of
from satchel_models.files import ModelFiles
from tests.api.page.test_page import ask, button, replies
from tests.support.homes import cloud, configure
from tests.support.hub import MockHub
from tests.support.sidecar import TOKEN, serving


def held(page, pattern):
    """Holds back the page's requests to these addresses. Returns the function that frees them."""
    routes, free = [], threading.Event()
    page.route(pattern, lambda route: route.continue_() if free.is_set() else routes.append(route))

    def release():
        free.set()
        for route in routes:
            route.continue_()

    return release


def test_a_draft_outlives_a_session_that_is_deleted_elsewhere(page, app):
    app.session("s").append("assistant", "Welcome.")
    page.locator("#sessions button").click()
    expect(replies(page)).to_have_count(1)
    page.keyboard.type("A long thought")
    app.sessions.clear("s")
    expect(page.locator("h1")).to_have_text("New session")
    expect(page.locator("#question")).to_have_value("A long thought")
    expect(page.get_by_role("alert")).to_contain_text("deleted elsewhere")


def test_a_first_question_that_fails_stays_in_the_box_and_says_why(page):
    def crash(route):
        return route.fulfill(status=500, body="No") if route.request.post_data else route.fallback()

    release = held(page, "**/sessions/*/messages")
    page.route("**/sessions/*/messages", crash)
    ask(page, "Hello?")
    expect(page.get_by_role("alert")).to_contain_text("status 500")
    release()
    expect(button(page, "Delete session")).to_be_visible()
    expect(page.locator("#question")).to_have_value("Hello?")


def test_a_question_sent_while_its_session_loads_changes_no_setting(page, app):
    app.session("s", mode="quiz").append("assistant", "Welcome.")
    page.get_by_label("Mode").select_option("socratic")
    release = held(page, "**/sessions/s")
    page.locator("#sessions button").click()
    ask(page, "Hello?")
    release()
    expect(replies(page)).to_have_count(2)
    expect(page.locator("#question")).to_have_value("")
    assert app.sessions.get("s").type == "quiz"


def test_an_edit_survives_a_reload_and_a_reply_which_escape_stops_from_anywhere(page, provider):
    ask(page, "First")
    expect(replies(page)).to_have_count(1)
    button(page, "Edit").click()
    page.get_by_label("Edited message").fill("Rewritten")
    button(page, "Edit").click()
    provider.hold_after = 1
    button(page, "Regenerate").click()
    expect(page.locator(".live")).to_contain_text("Hello")
    button(page, "Ask this").click()
    expect(page.get_by_role("alert")).to_contain_text("Wait for the reply")
    page.get_by_role("region", name="Conversation").press("Escape")
    expect(page.get_by_text("Stopped")).to_be_visible()
    expect(page.get_by_label("Edited message")).to_have_value("Rewritten")
    page.reload()
    expect(page.get_by_label("Edited message")).to_have_value("Rewritten")


def test_a_question_typed_while_satchel_is_down_is_sent_after_its_restart(app, visit, monkeypatch):
    monkeypatch.setattr("satchel.base.http.SHUTDOWN_SECONDS", 0)
    with listen("127.0.0.1", 0) as first:
        address = first.getsockname()
        with in_background(create_api(app, Access(TOKEN)), first):
            page = visit(url_of(first))
            expect(page.locator("#status")).to_contain_text("On this device")
    expect(page.locator("#status")).to_contain_text("does not answer")
    ask(page, "Hello?")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with listen(*address) as second, in_background(create_api(app, Access(TOKEN)), second):
        expect(page.get_by_role("alert")).to_be_empty()
        page.keyboard.press("Enter")
        expect(replies(page)).to_have_count(1)
        page.close()


def test_a_hidden_tab_gives_up_its_connection_and_catches_up_when_shown(page, app):
    hide = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/events")):
        page.evaluate(hide, True)
    app.session("s").append("user", "Meanwhile")
    page.evaluate(hide, False)
    expect(page.locator("#sessions")).to_contain_text("Meanwhile")


def test_a_download_shows_its_progress_after_a_reload(tmp_path, provider, visit, monkeypatch):
    pull, go_on = ModelFiles.pull, threading.Event()

    def pausing(files, name, *, progress, notice):
        def report(step, done, total):
            progress(step, done, total)
            if done >= total / 2:
                go_on.wait()

        return pull(files, name, progress=report, notice=notice)

    monkeypatch.setattr(ModelFiles, "pull", pausing)
    wanted = {"kind": "llama", "model": "owner/model"}
    home = configure(tmp_path / "h", cloud=cloud(provider), local=wanted)
    with MockHub() as hub, Satchel(home) as app, serving(app) as api:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        hub.repositories["owner/model"] = {"model-Q4_K_M.gguf": bytes(4 << 20)}
        page = visit(str(api.base_url))
        button(page, "Download").click()
        expect(page.locator("#download")).to_contain_text(re.compile(r"Q4_K_M\.gguf[1-9]\d?%"))
        page.reload()
        expect(page.get_by_label("Model download")).to_be_visible()
        go_on.set()
        expect(page.locator("#download")).to_be_hidden()
        assert app.models.has("owner/model")
        page.close()
