from playwright.sync_api import expect

from tests.support.tools import call, result


def test_calls_and_results_are_shown_as_text(app, api, visit):
    calls = [call(), call("c2", "<b>news</b>", {"on": "<img src=x>"}), "junk"]
    thread = [{"role": "user", "content": "Weather?"}, {"role": "assistant", "tool_calls": calls}]
    app.sessions.save("s", [*thread, result(), result("c2", {"rows": 0})])
    page = visit(str(api.base_url))
    page.locator("#sessions").get_by_text("Weather?").click()
    expect(page.locator(".tool")).to_have_text(
        [
            'Calls weather{"city": "Oslo"}',
            'Calls <b>news</b>{"on":"<img src=x>"}',
            "ResultRain.",
            'Result{"rows":0}',
        ]
    )
