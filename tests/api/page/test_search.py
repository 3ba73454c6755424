"""Searching in the page: titles, starts of words, marked snippets and the way to the match."""

from playwright.sync_api import expect

# The text of each highlight, and whether it can be seen.
HIGHLIGHTS = """() => CSS.highlights.has("match") &&
[...CSS.highlights.get("match")].map((range) => {
  const { x, y, width, height } = range.getBoundingClientRect();
  const there = document.elementFromPoint(x + width / 2, y + height / 2);
  return [String(range), Boolean(there?.contains(range.startContainer))];
})"""
FILLER = "Some words that say nothing much. 😀\n\n" * 60


def search(page, text):
    page.get_by_label("Search messages").fill(text)


def highlights(page):
    return page.wait_for_function(HIGHLIGHTS).json_value()


def test_titles_and_starts_of_words_are_found_with_the_match_marked(page, app):
    app.session("named").append("user", "Good morning")
    app.session("named").rename("Biology <b>revision</b>")
    texts = ["Hello", "photosynthesis", "she bought a kite", "Işık", "这就是万有引力定律"]
    for text in texts:
        app.session("long").append("user", text if text == "Hello" else FILLER + text)
    for query, marks in {
        "photo": ["photosynthesis"],
        "buying kites": ["bought", "kite"],
        "ışık": ["Işık"],
        "万有引力": ["万有引力"],
    }.items():
        search(page, query)
        expect(page.locator("#sessions small mark")).to_have_text(marks)
        expect(page.locator("#sessions small mark").first).to_be_in_viewport(ratio=0.9)
    search(page, "biol")
    expect(page.locator("#sessions span mark")).to_have_text("Biology")
    expect(page.locator("#sessions button")).to_have_text("Biology <b>revision</b>")
    page.locator("#sessions button").click()
    expect(page.locator(".typed")).to_have_text("Good morning")


def test_a_hit_in_a_long_reply_opens_at_the_match_which_is_marked(page, app):
    code = f"```\n{'x = 1; ' * 60}chlorophyll\n```\n\n"
    reply = f"Light.\n\n{FILLER}Light drives **photo**synthesis.\n\n{FILLER}{code}{FILLER}"
    app.session("s").append("user", "Tell me all")
    app.session("s").append("assistant", reply)
    search(page, "light photo")
    page.locator("#sessions button", has=page.locator("mark")).click()
    assert highlights(page) == [["Light", False], ["Light", True], ["photosynthesis", True]]
    search(page, "")
    page.wait_for_function("() => !CSS.highlights.has('match')")

    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("button", name="Sessions", exact=True).click()
    search(page, "chloro")
    page.locator("#sessions button", has=page.locator("mark")).press("Enter")
    expect(page.locator("#sidebar")).not_to_be_in_viewport()
    assert highlights(page) == [["chlorophyll", True]]
