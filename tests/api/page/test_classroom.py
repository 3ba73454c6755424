"""A teacher's page and a learner's, through a real hub and by memory stick."""

from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from satchel import Satchel
from satchel.tutor.reports.records import StepMastery
from tests.api.page.test_accounts import choose, enter, form
from tests.api.page.test_page import ask, button
from tests.support.classroom import LoopbackHub
from tests.support.sidecar import serving
from tests.support.waiting import eventually

STEPS = ["Inertia", "<b>Friction</b>"]
RIGHT_IN_OTHER_WORDS = "The rough floor rubs on it and takes its speed"


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def laptop(tmp_path, stack):
    def open_home(name):
        (home := tmp_path / name).mkdir(exist_ok=True)
        settings = '[chat]\nbackends = ["proxy"]\n[retrieval]\nvectors = false\n'
        (home / "config.toml").write_text(settings)
        return stack.enter_context(Satchel(home))

    return open_home


@pytest.fixture
def hub(tmp_path, stack):
    return stack.enter_context(LoopbackHub(tmp_path / "teacher"))


@pytest.fixture
def teacher(hub, laptop):
    app = laptop("teacher")
    app.topics.add_text("physics", "Friction slows a rolling ball.")
    app.topics.describe("physics", title="Physics", rubric=STEPS)
    app.quiz.add("physics", "What is 6 times 7?", answers=["42"], step=STEPS[0])
    why = "Why does the ball stop?"
    app.quiz.add("physics", why, answers=["Friction slows it."], kind="text", step=STEPS[1])
    return app


@pytest.fixture
def published(teacher, hub):
    teacher.join(hub.invite("lee", teacher=True), hub.url)
    teacher.topics.publish("physics")


@pytest.fixture
def ana(teacher, published, hub, laptop):
    app = laptop("ana")
    app.join(hub.invite("ana"), hub.url)
    teacher.topics.enrol("physics", "ana")
    app.sync.now()
    product, why = app.quiz.list("physics")
    app.quiz.answer(product.id, "41")
    assert app.quiz.answer(why.id, RIGHT_IN_OTHER_WORDS).verdict == "pending"
    return app


@pytest.fixture
def page_of(visit, stack):
    def open_page(app):
        page = visit(str(stack.enter_context(serving(app)).base_url))
        stack.callback(page.close)
        return page

    return open_page


def agree(page, label):
    button(page, label).click()
    form(page).get_by_role("button").last.click()
    expect(form(page)).to_be_hidden()


def saved(page, folder, press):
    with page.expect_download() as started:
        press()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def hand_in_one_answer_and_chat_another(page):
    button(page, f"Test me: {STEPS[1]}").click()
    expect(page.get_by_label("Your answer")).to_be_visible()
    ask(page, "The grass grabs at it privately")
    expect(page.locator("#thread .grade")).to_have_count(1)
    page.get_by_label("Your answer").fill("The ground holds it back")
    page.keyboard.press("Enter")
    expect(page.locator("#thread .grade")).to_have_count(2)


def test_a_teacher_publishes_invites_updates_and_unenrols(teacher, hub, laptop, page_of):
    page = page_of(teacher)
    choose(page, "Teach from this computer")
    enter(page, {"Your name": "lee"})
    expect(page.locator("#account")).to_contain_text("Signed in as lee, a teacher")
    page.keyboard.press("Escape")
    button(page, "Publish").dblclick()
    button(page, "Learners").click()
    button(page, "Invite").click()
    enter(page, {"Name": "ana"})
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    expect(form(page)).to_contain_text(hub.url)
    (ana := laptop("ana")).join(page.locator(".large-code").inner_text(), hub.url)
    eventually(lambda: [each.title for each in ana.topics.list()] == ["Physics"])
    page.keyboard.press("Escape")

    agree(page, "Unenrol ana")
    eventually(lambda: ana.topics.list() == [])
    button(page, "Enrol").click()
    form(page).get_by_label("Account names").fill("ana, nobody")
    form(page).get_by_role("button", name="Enrol").click()
    expect(form(page).get_by_role("status")).to_contain_text("nobody")
    form(page).get_by_label("Account names").fill(" ana\n")
    form(page).get_by_role("button", name="Enrol").click()
    expect(page.locator("#listing li")).to_have_text(["ana"])
    page.keyboard.press("Escape")

    teacher.topics.describe("physics", title="Forces")
    button(page, "Update").click()
    eventually(lambda: [each.title for each in ana.topics.list()] == ["Forces"])
    agree(page, "Unpublish")
    expect(page.locator("#class")).to_contain_text("Only you have this topic")
    eventually(lambda: ana.topics.list() == [])

    button(page, "Publish").click()
    eventually(ana.topics.list)
    agree(page, "Delete topic")
    eventually(lambda: ana.topics.list() == teacher.topics.list() == [])


def test_shared_progress_is_reported_marked_and_withdrawn(teacher, ana, page_of, tmp_path):
    teaching, learning = page_of(teacher), page_of(ana)
    button(teaching, "Report").click()
    report = teaching.locator("#report")
    expect(report.locator("section", has_text="Not shared")).to_contain_text("ana")
    expect(button(learning, "Share progress")).to_be_visible()
    expect(button(learning, "Publish")).to_have_count(0)

    agree(learning, "Share progress")
    button(learning, "See what is shared").click()
    expect(learning.locator("#listing li")).to_contain_text([RIGHT_IN_OTHER_WORDS, "41"])
    learning.keyboard.press("Escape")
    cells = report.get_by_role("row", name="ana").locator("td:not(.heard)")
    expect(cells).to_have_text(["0%", "0%", "–"])
    expect(report.get_by_role("columnheader")).to_contain_text(STEPS)
    expect(report.locator("section", has_text="missed")).to_contain_text("6 times 7")
    assert "ana" in saved(teaching, tmp_path, button(teaching, "Save as CSV").click).read_text()

    button(teaching, "Mark 1 answer").click()
    expect(teaching.locator("#listing li")).to_contain_text(RIGHT_IN_OTHER_WORDS)
    button(teaching, "Right").click()
    expect(button(teaching, "Right")).to_have_attribute("aria-pressed", "true")
    expect(button(teaching, "Right")).to_be_focused()
    expect(learning.locator("#pending")).to_be_hidden()
    teaching.go_back()
    button(teaching, "ana").click()
    teaching.locator("#listing li", has_text="41").get_by_role("button", name="Right").click()
    eventually(lambda: {each.verdict for each in ana.progress.attempts("physics")} == {"correct"})
    teaching.go_back()
    expect(cells).to_have_text(["50%"] * 3)

    hand_in_one_answer_and_chat_another(learning)
    eventually(lambda: "ground" in repr(teacher.topics.answers("physics", pending=True)))
    assert "privately" not in repr(teacher.topics.answers("physics"))

    agree(learning, "Stop sharing")
    expect(report).to_contain_text("Shared by 0 of 1 learner")
    agree(learning, "Leave the course")
    expect(learning.locator("#class")).to_be_hidden()
    eventually(lambda: teacher.topics.learners("physics") == [])


def test_a_thousand_learners_are_sorted_and_paged_on_a_phone(teacher, ana, page_of, monkeypatch):
    ana.progress.share("physics")
    real = eventually(lambda: (found := teacher.topics.report("physics"))[0].shared and found)
    learners = [
        replace(real[0], learner=f"pupil{n}", steps=[StepMastery(s, n / 1000, 1) for s in STEPS])
        for n in range(1, 1001)
    ]
    monkeypatch.setattr(teacher.topics, "report", lambda _: replace(real, learners=learners))
    page = page_of(teacher)
    page.set_viewport_size({"width": 360, "height": 640})
    button(page, "Course").click()
    button(page, "Report").click()
    names = page.locator(".heat tbody button")
    expect(names).to_have_count(50)
    button(page, "Next learners").click()
    expect(names.first).to_have_text("pupil51")
    page.locator(".heat").get_by_role("button", name="Inertia").dblclick()
    expect(names.first).to_have_text("pupil1000")
    page.get_by_label("Find a learner").fill("PUPIL123")
    expect(page.get_by_role("row", name="pupil123").locator(".weak").last).to_have_text("12%")
    assert page.locator("#report").evaluate("(it) => it.scrollWidth <= it.clientWidth")


def test_a_laptop_that_is_never_online_learns_by_stick(
    teacher, published, hub, laptop, page_of, tmp_path
):
    teaching, learning = page_of(teacher), page_of(ben := laptop("ben"))
    expect(button(teaching, "Report")).to_be_visible()
    choose(teaching, "Make a kit")
    kit = saved(teaching, tmp_path, lambda: enter(teaching, {"Learner's name": "ben"}))
    code = teaching.locator(".large-code").inner_text()
    teaching.keyboard.press("Escape")
    hub.stop()

    choose(learning, "Open a kit")
    form(learning).get_by_label("File").set_input_files(kit)
    form(learning).get_by_role("button", name="Open").click()
    expect(form(learning).get_by_role("status")).to_contain_text("it needs its code.")
    enter(learning, {"Code": code.lower().replace("-", "–")})
    expect(form(learning)).to_contain_text("Your courses: lee/physics")
    learning.keyboard.press("Escape")
    ben.session("s").append("user", "By stick")
    pack = saved(learning, tmp_path, lambda: choose(learning, "Make a pack"))
    expect(form(learning)).to_contain_text("Your pack is ready")
    learning.keyboard.press("Escape")

    (cut := tmp_path / "cut.pack").write_bytes(pack.read_bytes()[:-9])
    choose(teaching, "Answer packs")
    form(teaching).get_by_label("Packs").set_input_files([cut, pack])
    answer = saved(teaching, tmp_path / "back", button(teaching, "Answer").click)
    expect(form(teaching).locator("h2")).to_have_text("Answered 1 of 2 packs")
    expect(form(teaching).locator("li")).to_contain_text(["cut off", "from ben"])

    choose(learning, "Open a pack")
    form(learning).get_by_label("File").set_input_files(answer)
    form(learning).get_by_role("button", name="Open").click()
    expect(form(learning).locator("h2")).to_have_text("The pack is open")
    assert (answer.name, ben.status().pending) == (pack.name, 0)
