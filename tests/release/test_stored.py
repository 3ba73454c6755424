"""What a release stored opens whole in today's code, and can be used from there on."""

import shutil
import socket
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from satchel import InvalidInput, Satchel, SignInError, diagnose
from tests.release import reading, story
from tests.release.processes import make_home, server_in
from tests.support.provider import MockProvider


@pytest.fixture
def nowhere():
    """An address that is ours and refuses every connection."""
    with closing(socket.socket()) as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def stored(release, tmp_path, nowhere, provider):
    return release.unpack(tmp_path / "stored", nowhere, provider.base_url)


@pytest.fixture
def app(stored):
    with opened(stored / "home") as app:
        yield app


@pytest.fixture(scope="module")
def server(release, tmp_path_factory):
    """Today's server on the release's database. Only one test may write to it."""
    folder = tmp_path_factory.mktemp("online")
    with MockProvider() as upstream:
        server = server_in(folder / "server")
        release.unpack(folder, server.url, upstream.base_url)
        server.config = (server.folder / "server.toml").read_text("utf-8")
        with server:
            yield server


@pytest.fixture
def check(release):
    return lambda name, found: reading.check(found, release.expected[name])


def opened(home):
    return Satchel(home, background=False)


def restored(stored, home):
    shutil.copy(stored / "backup.db", make_home(home) / "satchel.db")
    return opened(home)


def prompt(provider):
    return "\n".join(message["content"] or "" for message in provider.requests[-1]["messages"])


def check_search(app):
    def facts(query, db="default", **options):
        return [fact.text for fact in app.memory.named(db).recall(query, **options).facts]

    assert app.sessions.search("feather")[0].content == "And a feather?"
    assert app.sessions.search("привет")[0].content == story.ODD_TEXT
    assert app.sessions.search("zeppelin airship balloon") == []
    assert story.MITOSIS in app.topics.search("biology", "nucleus")[0].text
    assert app.topics.search("biology", "spontaneous appendix") == []
    assert facts("Zürich") == ["lives in Zürich"]
    assert facts("Lisbon", closed=True) == ["lives in Lisbon"]
    assert facts("ferret parrot", closed=True) == []
    assert facts("tomatoes", "work") == ["tomatoes are watered at dawn 🍅"]
    assert "Académie" in [edge.dst for edge in app.memory.recall(entities=["learner"]).edges]


def test_a_home_opens_whole_and_again_after_any_migration(stored, check):
    for _ in range(2):
        with opened(stored / "home") as app:
            assert app.status().account == "learner"
            check("home", reading.contents(app))
            check("unsent", reading.unsent(app))
            check("snapshot", reading.memory(app.memory.snapshot()))
    findings = diagnose(stored / "home")
    assert {each.status for each in findings if each.check in ("config", "store")} == {"ok"}


def test_messages_topics_and_facts_are_found(app):
    check_search(app)
    assert [chunk.text for chunk in app.topics.search("physics", "sliding")] == [story.FRICTION]


def test_a_conversation_goes_on_with_its_branch_pins_summary_and_facts(app, provider):
    chat = app.session("branches")
    before = chat.messages()
    assert chat.send("Where do I live?").status == "complete"
    assert chat.messages()[:-2] == before
    for part in ("So does a hammer.", "Answer in SI units.", "lives in Zürich"):
        assert part in prompt(provider)
    for part in ("And a feather?", "No longer wanted", "secret diary", "ferret"):
        assert part not in prompt(provider)
    assert app.sessions.list()[0].id == "branches"
    chat.restore("start")
    assert chat.messages() == before[:2]

    app.session("summarised").send("Where do I live?")
    assert story.SUMMARY in prompt(provider)
    assert "Zürich" not in prompt(provider)  # this session has the memory switched off


def test_a_new_write_wins_over_the_stored_one(app):
    chat = app.session("branches")
    chat.rename("Renamed")
    chat.pin("style", "Answer in feet.")
    assert (app.sessions.get("branches").title, chat.pins()["style"]) == (
        "Renamed",
        "Answer in feet.",
    )
    assert app.topics.add_text("biology", "Meiosis halves.", source="cells").replaced == ["cells"]
    assert [chunk.text for chunk in app.topics.search("biology", "meiosis nucleus")] == [
        "Meiosis halves."
    ]

    known = [record["id"] for record in app.memory.export(history=True) if "id" in record]
    (home,) = app.memory.recall("Zürich").facts
    moved = app.memory.revise(home.uid, "lives in Oslo")
    assert moved.id > max(known)
    assert (app.memory.show(home.id).state, app.memory.show(moved.id).tags) == ("closed", ["home"])


def test_a_lesson_goes_on_with_its_material_and_mastery(app, provider):
    reply = app.session("lesson").send("Why is there friction between surfaces?")
    assert story.FRICTION in [chunk.text for chunk in reply.citations]
    assert story.RUBRIC[1] in prompt(provider)
    app.progress.override(app.progress.attempts("physics")[0].id, "incorrect")
    assert app.progress.get("physics").current_step == story.RUBRIC[0]


def test_a_local_only_session_stays_local(app):
    pending = app.sync.status().pending
    message = app.session("private").append("user", "Another secret")
    assert app.session("private").delivery()[message.id] == "local_only"
    assert app.sync.status().pending == pending


def test_a_queued_question_is_answered_once_with_its_options(app, provider):
    (reply,) = app.answer_queued()
    assert (reply.session_id, reply.text, reply.status) == ("queued", "Hello from", "truncated")
    assert "On a train" in prompt(provider)
    assert app.answer_queued() == []


def test_an_idempotency_key_is_still_known(app, provider):
    chat = app.session("receipt")
    before = chat.messages()
    assert chat.send(**story.RECEIPT).id == before[-1].id
    assert (chat.messages(), provider.requests) == (before, [])
    with pytest.raises(InvalidInput):
        chat.send(**story.RECEIPT | {"text": "Something else"})


def test_a_reply_that_a_crash_cut_short_is_recovered(stored, check):
    with opened(stored / "crashed") as app:
        check("crashed", reading.threads(app))
        assert app.session("crashed").messages()[-1].status == "interrupted"


def test_a_backup_is_restored_with_its_outbox(stored, tmp_path, check):
    with restored(stored, tmp_path / "restored") as app:
        assert app.status().account is None
        check("home", reading.contents(app))
        check("unsent", reading.unsent(app))
        check_search(app)


def test_an_export_is_imported_whole(release, stored, tmp_path, check):
    with opened(make_home(tmp_path / "empty")) as app:
        check("import report", app.data.import_(stored / "export.jsonl"))
        found = reading.plain(reading.contents(app), release.expected["imported"])
        check("imported", reading.after_import(found))
        check_search(app)


def test_an_export_adds_nothing_to_the_home_that_it_came_from(app, stored, check):
    assert app.data.import_(stored / "export.jsonl").messages == 0
    assert app.memory.import_((stored / "memory.jsonl").read_bytes()).facts == 0
    check("home", reading.contents(app))


def test_the_memorys_own_export_is_imported_whole(stored, tmp_path, check):
    with opened(make_home(tmp_path / "empty")) as app:
        app.memory.import_((stored / "memory.jsonl").read_bytes())
        records = app.memory.export(history=True)
    check("imported memory", [reading.Record(**each) for each in records])


def test_the_server_keeps_its_tokens_courses_and_audit(stored, today, check):
    check("server", reading.server_listings(today, f"sqlite:///{stored}/server/server.db"))


def test_the_outbox_reaches_the_server_and_a_fresh_device_gets_everything(server, tmp_path, check):
    online = server.folder.parent  # where the home is signed in to this server
    with opened(online / "home") as app:
        status = app.sync.now()  # with the token that the release kept
        assert (status.online, status.pending, status.parked) == (True, 0, 0)
        assert app.sessions.load("elsewhere") == [{"role": "user", "content": "Typed on the phone"}]
        with restored(online, tmp_path / "restored") as twin:
            twin.login(server.url, story.token_of("learner"))
            assert twin.sync.now().total == status.total  # the same outbox doubles nothing
            assert reading.threads(twin) == reading.threads(app)

        with opened(make_home(tmp_path / "fresh")) as fresh:
            fresh.login(server.url, story.token_of("learner"))
            fresh.sync.now()
            check("pulled", reading.contents(fresh))
            check_search(fresh)

            reply = app.session("lesson").send("Why is there friction between surfaces?")
            assert (reply.backend, reply.citations[0].text) == ("proxy", story.FRICTION)
            app.session("branches").rename("Renamed")
            app.sessions.clear("tools")
            app.sync.now()
            fresh.sync.now()
            assert fresh.session("lesson").messages() == app.session("lesson").messages()
            assert fresh.sessions.get("branches").title == "Renamed"
            assert fresh.sessions.load("tools") == []

            app.login(server.url, story.token_of("teacher"))
            app.topics.remove("physics", "inertia")
            app.topics.publish("physics")
            fresh.sync.now()
            assert [chunk.text for chunk in fresh.topics.chunks("physics")] == [story.FRICTION]


def test_a_moved_server_is_recognised_and_each_account_keeps_its_store(app, server, check):
    with pytest.raises(SignInError):
        app.login(server.url, story.token_of("former"))  # revoked
    app.login(server.url, story.token_of("teacher"))
    check("further account", reading.contents(app))
    assert app.topics.learners("physics") == ["learner"]
    app.login(server.url, story.token_of("learner"))
    check("unsent", reading.unsent(app))


def test_a_stored_topic_gets_steps_from_its_headings_and_takes_its_reviews_with_it(app):
    assert [step.text for step in app.topics.describe("biology", rubric=[]).steps] == ["Division"]
    some_day = datetime.now(UTC) + timedelta(days=9999)
    assert "biology" in {step.topic for step in app.progress.due(some_day)}
    app.topics.remove("biology")
    assert "biology" not in {step.topic for step in app.progress.due(some_day)}
