"""The page in Chromium, on a real device whose provider is a mock."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from satchel import Satchel
from satchel.client import progress
from tests.api.page.test_markdown import HOSTILE
from tests.support.homes import cloud, configure
from tests.support.sidecar import TOKEN, serving


def ask(page, text):
    expect(page.locator("#send")).to_be_visible()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def replies(page):
    return page.locator(".message.assistant:not(.live) .prose")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_reply_streams_as_markdown_with_maths_and_code(page, provider):
    provider.reply = "**Force** is $F = ma$ so\n\n```python\nreturn m * a\n```"
    provider.hold_after = 2
    ask(page, "What is force?")
    expect(page.locator(".live strong")).to_have_text("Force")
    expect(page.locator("#question")).to_have_value("")
    provider.release()
    expect(replies(page).locator(".katex-html")).to_have_text("F=ma")
    expect(replies(page).locator("pre .code-k")).to_have_text("return")
    expect(page.locator(".backend")).to_have_text("cloud")
    expect(page.locator(".delivery")).to_have_text(["Saved", "Saved"])
    expect(page.locator("#context")).to_contain_text("of 4,096 tokens on cloud")
    expect(page.locator("#sessions")).to_contain_text("What is force?")
    assert TOKEN not in page.url


def test_a_reload_keeps_the_draft_and_attaches_to_the_reply_which_escape_stops(page, provider):
    provider.hold_after = 2
    ask(page, "Hello?")
    expect(page.locator(".live")).to_contain_text("Hello")
    page.keyboard.type("Not sent yet")
    page.reload()
    expect(page.locator(".live")).to_contain_text("Hello")
    expect(page.locator("#question")).to_have_value("Not sent yet")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Stopped")).to_be_visible()


def test_a_question_whose_answer_is_lost_stays_in_the_box_and_is_stored_once(page, app):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    app.session("s").append("assistant", "Welcome.")
    page.locator("#sessions button").click()
    expect(replies(page)).to_have_count(1)
    page.route(
        "**/messages", lambda r: lose_the_answer(r) if r.request.post_data else r.continue_()
    )
    ask(page, "Hello?")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#question")).to_have_value("Hello?")
    page.unroute_all(behavior="wait")
    expect(page.locator("#send")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#question")).to_have_value("")
    assert len(app.session("s").messages(all_branches=True)) == 3


def test_edit_and_regenerate_make_versions_and_search_finds_the_hidden_one(page, provider):
    ask(page, "About zebras")
    expect(replies(page)).to_have_text("Hello from the provider.")
    provider.reply = "Second try."
    button(page, "Regenerate").click()
    expect(replies(page)).to_have_text("Second try.")
    button(page, "Previous version").click()
    expect(replies(page)).to_have_text("Hello from the provider.")
    button(page, "Edit").click()
    page.get_by_label("Edited message").fill("About lions")
    page.keyboard.press("Enter")
    expect(page.locator(".typed")).to_have_text("About lions")
    expect(replies(page)).to_have_text("Second try.")
    page.get_by_label("Search messages").fill("zebra")
    page.locator("#sessions small", has_text="About zebras").click()
    expect(page.locator(".typed")).to_have_text("About zebras")


def test_a_long_thread_loads_its_end_and_reaches_back_on_request(page, app, api):
    texts = ["Start", "zebra", *map(str, range(208))]
    app.sessions.save("s", [{"role": "user", "content": text} for text in texts])
    assert [m["content"] for m in api.get("/sessions/s/messages?last=2").json()] == texts[-2:]
    page.locator("#sessions button").click()
    button(page, "Show more of 110 earlier messages").click()
    expect(page.locator(".message")).to_have_count(200)
    page.get_by_label("Search messages").fill("zebra")
    page.locator("#sessions small", has_text="zebra").click()
    expect(page.locator(".message", has_text="zebra")).to_be_focused()


def test_an_added_file_is_cited_and_a_gap_brings_a_nudge(page, provider):
    button(page, "New topic").click()
    page.get_by_label("Name", exact=True).fill("optics")
    page.keyboard.press("Enter")
    expect(page.locator('input[accept*=".markdown"]')).to_have_count(1)
    with page.expect_file_chooser() as chooser:
        button(page, "Add files").click()
    lenses = b"# Lenses\n\nA convex lens bends light to its focus. <script>alert(1)</script>"
    files = {"lenses.md": lenses, "broken.pdf": b"junk"}
    chooser.value.set_files([{"name": n, "mimeType": "x/y", "buffer": b} for n, b in files.items()])
    expect(page.get_by_role("alert")).to_contain_text("broken.pdf: the file is damaged")
    button(page, "Dismiss").click()
    provider.reply = "It focuses it. [PREREQUISITE_GAP: refraction]"
    ask(page, "What does a convex lens do to light?")
    page.get_by_role("group", name="Sources").get_by_role("button").click()
    expect(page.get_by_role("dialog")).to_contain_text("A convex lens bends light")
    page.keyboard.press("Escape")
    expect(page.locator("#nudge")).to_contain_text("refraction")
    button(page, "Explain it").click()
    expect(page.locator(".typed").last).to_have_text("Please explain refraction first.")


def test_a_graded_answer_moves_mastery_and_falls_due(page, app, provider, monkeypatch):
    class NextYear(datetime):
        now = staticmethod(lambda _: datetime.now(UTC) + timedelta(days=365))

    verdict = '{"verdict": "correct", "feedback": "Well put."}'
    hint = "Think of a compass."
    provider.reply = lambda body: verdict if "<answer>" in str(body["messages"]) else hint
    monkeypatch.setattr(progress, "datetime", NextYear)
    button(page, "Add the sample course").click()
    expect(page.locator("#mastery")).to_be_visible()
    app.quiz.add("mechanics", "Why is velocity not speed?", ["It has a direction."], step="1")
    page.get_by_role("button", name="Test me: Tell speed").click()
    button(page, "Hint").click()
    expect(replies(page)).to_have_text("Think of a compass.")
    expect(page.get_by_label("Your answer", exact=True)).to_be_focused()
    page.keyboard.type("It also says which way the thing goes.\n")
    expect(page.locator("#thread .grade")).to_contain_text("Well put.")
    expect(page.locator("#mastery h2 span")).not_to_have_text("0%")
    expect(page.locator("#reviews")).to_contain_text("Tell speed")


def test_hostile_text_is_only_ever_shown(page, app):
    page.on("dialog", lambda dialog: page.close())
    chat = app.session("<img src=x>")
    chat.append("user", HOSTILE[1])
    chat.append("assistant", "\n\n".join(HOSTILE))
    page.locator("#sessions button").click()
    expect(replies(page)).to_contain_text(HOSTILE[0])
    expect(page.locator("h1")).to_have_text(HOSTILE[1])
    assert page.locator("#thread :is(img, script), #sessions img").count() == 0
    write = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    assert page.evaluate(write) == "TypeError"


def test_a_narrow_window_works_by_keyboard_in_both_themes(page):
    def press_on(label):
        for _ in range(30):
            if page.evaluate("document.activeElement.ariaLabel") == label:
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {label}")

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.set_viewport_size({"width": 360, "height": 640})
    page.keyboard.type("x" * 200 + "\n")
    expect(replies(page)).to_have_count(1)
    assert page.evaluate("scroller.scrollWidth <= innerWidth && document.body.scrollWidth <= 360")
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    press_on("Sessions")
    press_on("Switch between light and dark")
    assert background() == light
    page.keyboard.press("Escape")
    press_on("Delete session")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("New session")


def test_a_wrong_token_is_asked_for_and_a_missing_model_is_offered(tmp_path, provider, visit):
    missing = {"kind": "llama", "model": "missing.gguf"}
    home = configure(tmp_path / "h", cloud=cloud(provider), local=missing)
    with Satchel(home) as app, serving(app) as api:
        page = visit(str(api.base_url), "wrong")
        page.get_by_label("That token is wrong").fill(TOKEN)
        page.keyboard.press("Enter")
        button(page, "Download").click()
        expect(page.locator("#download")).to_contain_text("There is no file missing.gguf")
        page.close()
