"""`satchel demo` as a process, in Chromium, on the real model."""

import os

from playwright.sync_api import expect

from satchel.base.settings import Config
from satchel.demo.settings import derive
from tests.api.page.test_page import ask, replies
from tests.support.homes import command, configure, local, satchel
from tests.support.sidecar import client_of, started


def test_the_link_is_cut_and_restored_and_the_second_device_catches_up(tmp_path, model_file, visit):
    home = configure(tmp_path / "home", local=local(model_file, 640))
    demo = command(home, "demo", "--no-browser")
    with started(demo) as (process, told):
        page = visit(told["url"], told["token"])
        expect(page.get_by_text("the server's proxy runs on a local model")).to_be_visible()
        expect(page.locator("#topic")).to_have_value("mechanics")
        ask(page, "What is momentum?")
        expect(page.locator(".live .prose")).to_be_visible()
        expect(page.locator(".live .backend")).to_have_text("proxy")

        page.get_by_role("switch").uncheck()
        expect(page.locator(".backend")).to_have_text(["proxy", "local"])
        page.get_by_label("Message", exact=True).press("Escape")
        expect(replies(page)).to_have_count(1)
        expect(page.locator(".delivery")).to_have_text(["Synced", "Pending"])
        expect(page.locator("#status")).to_contain_text("Offline")
        expect(page.locator("#second-device")).to_contain_text("1 message behind")

        page.get_by_role("switch").check()
        expect(page.locator("#second-device")).to_contain_text("Up to date")
        expect(page.locator(".delivery")).to_have_text(["Synced", "Synced"])
        expect(page.get_by_role("button", name="Improve")).to_be_visible()
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Open").click()
        expect(replies(opened.value)).to_have_text(replies(page).text_content())

        page.bring_to_front()
        page.get_by_role("switch").uncheck()
        expect(page.locator("#status")).to_contain_text("Offline")
        with client_of(told["url"], told["token"]) as api:
            [session] = api.get("/sessions").json()
            api.put(f"/sessions/{session['id']}/pins/note", json={"text": "no message"})
            expect(page.locator("#second-device")).to_contain_text("1 change behind")
            api.put("/page/demo", json={"link_up": True})  # as another tab would
            expect(page.get_by_role("switch")).to_be_checked()
            for text in ("replaced", "**bold**"):
                thread = [{"role": "user", "content": "What is momentum?"}]
                thread.append({"role": "assistant", "content": text})
                api.put(f"/sessions/{session['id']}/thread", json=thread)
        expect(page.locator(".screen strong")).to_have_text("bold")
        expect(page.locator(".screen > div")).to_have_count(2)

        assert "A demo is running" in satchel(home, "demo", "--no-browser").stderr
        process.terminate()
        assert process.wait() == 0 or os.name == "nt"  # where that is a kill
    with started(demo) as (_, again), client_of(again["url"], again["token"]) as api:
        assert again["url"] == told["url"]  # under which the browser keeps its drafts
        assert [each["title"] for each in api.get("/sessions").json()] == ["What is momentum?"]
        assert api.post("/sync").json()["online"]


def test_the_proxy_gets_a_provider_only_with_its_key(monkeypatch):
    table = {"kind": "anthropic", "model": "some-model", "api_key_env": "DEMO_KEY"}
    config = Config.model_validate({"backends": {"cloud": table}})
    assert derive(config, None).cloud_model is None
    monkeypatch.setenv("DEMO_KEY", "secret")
    settings = derive(config, "other.gguf")
    assert (settings.cloud_model, settings.server.order[0]) == ("some-model", "cloud")
    assert ("cloud" in settings.device, "other.gguf" in settings.device) == (False, True)
