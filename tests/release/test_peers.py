"""A release's own code, from history, beside today's: each device with the other's server."""

import json
import re
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from satchel import Satchel
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel_models.controls import Controls, JsonFormat
from satchel_models.errors import Unsupported
from satchel_models.remote import ProxyBackend
from tests.release import reading, story
from tests.release.processes import TEXT_ONLY, Driver, make_home, server_in
from tests.release.releases import Source
from tests.support.homes import cloud, config_text
from tests.support.provider import MockProvider
from tests.support.relay import Relay
from tests.support.replies import ask
from tests.support.supabase import open_tables, supabase_database
from tests.support.waiting import eventually

PROMPTS = '[prompts]\nsocratic = "The server asks."\n'
NUMBERS = count()
PAIRINGS = ["old device, new server", "new device, old server"]


@pytest.fixture(scope="module")
def source(release, tmp_path_factory):
    commit = release.facts["commit"]
    found = Source.extract(commit, tmp_path_factory.mktemp("source"))
    return found or pytest.skip(f"Git's history here lacks the released commit {commit}.")


@pytest.fixture(scope="module")
def old(source, tmp_path_factory):
    with Driver(tmp_path_factory.mktemp("old"), source) as driver:
        yield driver


@pytest.fixture(scope="module")
def upstream():
    with MockProvider() as mock:
        yield mock


@pytest.fixture(scope="module", params=PAIRINGS)
def server_is_old(request):
    return request.param.endswith("old server")


@pytest.fixture(scope="module")
def server(server_is_old, source, upstream, tmp_path_factory):
    config = config_text(upstream=cloud(upstream)) + TEXT_ONLY + PROMPTS
    env = source.env | {"PYTHONVERBOSE": "1"} if server_is_old else {}  # logs what it imports
    with server_in(tmp_path_factory.mktemp("server"), config, env) as running:
        yield running


@pytest.fixture
def relay(server):
    with Relay(server.url) as running:
        yield running


@pytest.fixture
def sign_in(old, today, server_is_old, server, relay, tmp_path):
    """Opens a device of the version that the server is not, or with `native` of the one it is."""
    number, tokens = next(NUMBERS), {}
    operator = old if server_is_old else today  # a newer command would migrate the database

    def device(role="learner", *, native=False, background=False):
        name, home = f"{role}-{number}", make_home(tmp_path / f"home-{next(NUMBERS)}")
        if name not in tokens:
            flags = ["--teacher"] if role == "teacher" else []
            tokens[name] = operator.add_user(server.db, name, *flags)
        opening = old.open if server_is_old == native else Satchel
        app = stack.enter_context(opening(home, background=background))
        assert app.login(relay.url, tokens[name]) == name
        return app

    with ExitStack() as stack:
        yield device
    old.check_imports()


def sync(*apps):
    for app in apps:
        status = app.sync.now()
        assert (status.online, status.pending, status.parked) == (True, 0, 0), status.last_error


def check_same(*apps):
    """In the fields that the release has, less the numbers that each device gives to facts."""
    first, second = sorted(apps, key=lambda app: isinstance(app, Satchel))
    seen = reading.plain(reading.contents(first))
    for memory in seen["memories"].values():
        for record in memory["facts"] + memory["edges"]:
            for numbered in record.keys() & {"id", "revises", "provenance"}:
                del record[numbered]
    reading.check(reading.contents(second), seen)


def prompt(provider):
    return "\n".join(message["content"] for message in provider.requests[-1]["messages"])


def test_the_old_side_runs_the_releases_code(source, old, server, server_is_old):
    old.check_imports()
    loaded = re.findall(r"^# code object from '?(.*?)'?$", server.log, re.MULTILINE)
    assert any(Path(file).is_relative_to(source.folder) for file in loaded) == server_is_old


def test_an_upgrade_closes_the_tables_that_the_release_left_open_on_supabase(old, postgres):
    url = supabase_database(postgres)
    token = old.add_user(url, "learner")
    assert {"alembic_version", "sync_log", "tokens"} <= open_tables(url)

    with open_database(url) as engine:
        assert Accounts(engine).owner(token) == "learner"
    assert open_tables(url) == set()


def test_devices_of_both_versions_see_each_others_writes(sign_in, upstream):
    upstream.reply = "Noted."
    apps = sign_in(), sign_in(native=True)
    for name, app in zip("ab", apps, strict=True):
        chat = app.session(name)
        chat.append("assistant", None, tool_calls=[story.TOOL_CALL])
        chat.send(story.ODD_TEXT)
        chat.checkpoint("start")
        chat.regenerate().reply()
        chat.pin("odd", story.ODD_TEXT)
        chat.set_metadata("view", {"tabs": [1, None]})
        chat.set_memory_strategy({"type": "sliding_window", "window_size": 4})
        app.session("both").append("user", f"From {name}")
        app.session("both").rename(name)
        app.topics.add_text(name, story.MITOSIS, source="cells")
        app.topics.describe(name, title="Life", rubric=story.RUBRIC)
        app.progress.override(app.progress.record(name, story.RUBRIC[0], "partial").id, "correct")
        memory = app.memory.named(name)
        memory.describe("Places", tags=["maps"], owner="learner")
        fact = memory.remember("lives in Lisbon", entity="learner", links=[("likes", "trams")])
        memory.revise(fact.id, "lives in Zürich")
        memory.unlink("learner", "likes", "trams")
    sync(*apps, *apps)
    for app in apps:
        assert {info.id for info in app.sessions.list()} == {"a", "b", "both"}
        assert len(app.session("both").branches()) == 2
    check_same(*apps)


def test_a_reply_of_two_backends_reaches_an_old_device_whole(sign_in):
    old, new = sorted((sign_in(), sign_in(native=True)), key=lambda app: isinstance(app, Satchel))
    details = {"backend": "local", "backends": ["proxy", "local"], "breaks": [4], "fallback": True}
    with new.session("s")._edit() as session:
        session.append({"role": "assistant", "content": "One, two"}, None, reply=details)
    sync(new, old)
    [reply] = old.session("s").messages()
    assert (reply.content, reply.backend) == ("One, two", "local")


def test_an_old_device_keeps_what_it_knows_of_a_quiz_and_a_long_rubric(sign_in):
    old, new = sorted((sign_in(), sign_in(native=True)), key=lambda app: isinstance(app, Satchel))
    rubric = [f"Objective {number}" for number in range(391)]
    new.topics.describe("physics", rubric=rubric)
    new.quiz.add("physics", "Unit of force?", ["newton"], step=rubric[0])
    chat = new.session("s", topic="physics", mode="quiz")
    chat.start().reply()
    chat.send("newton")
    sync(new, old)
    assert [m.content for m in old.session("s").messages()] == [m.content for m in chat.messages()]
    assert list(old.topics.get("physics").rubric) == rubric[:200]
    old.progress.record("physics", rubric[0], "correct")
    old.topics.describe("physics", rubric=[f"{rubric[0]}."])
    sync(old, new)
    assert new.progress.get("physics").mastery == 0.75


def test_what_one_version_deletes_is_gone_on_the_other(sign_in):
    apps = sign_in(), sign_in(native=True)
    for writer, eraser in (apps, apps[::-1]):
        writer.session("s").append("user", "An erased zeppelin")
        writer.topics.add_text("biology", story.MITOSIS)
        uid = writer.memory.remember("owns a ferret").uid
        sync(writer, eraser)
        assert eraser.sessions.clear("s")
        assert eraser.topics.remove("biology")
        assert eraser.memory.forget(uid)
        assert eraser.memory.maintain().purged == 1
        sync(eraser, writer, eraser)
        for app in apps:
            assert (app.sessions.list(), app.topics.list(), app.memory.export()) == ([], [], [])


@pytest.mark.parametrize("teacher_is_native", [False, True])
def test_a_course_passes_between_versions(sign_in, teacher_is_native):
    teacher = sign_in("teacher", native=teacher_is_native)
    learner = sign_in(native=not teacher_is_native)
    account = learner.status().account
    teacher.topics.describe("physics", title="Mechanics", rubric=story.RUBRIC)
    for text in (story.INERTIA, story.FRICTION):
        teacher.topics.add_text("physics", text, source="notes")
        teacher.topics.publish("physics")
        assert teacher.topics.enrol("physics", account) == [account]
        sync(learner)
        assert [chunk.text for chunk in learner.topics.chunks("physics")] == [text]
    course = learner.topics.get("physics")
    assert (course.title, list(course.rubric)) == ("Mechanics", story.RUBRIC)
    assert course.teacher == teacher.status().account
    assert teacher.topics.unenrol("physics", account) == []
    sync(learner)
    assert learner.topics.list() == []


def test_leaving_a_course_holds_with_a_server_or_a_device_that_cannot_leave(sign_in, server_is_old):
    teacher = sign_in("teacher")
    leaver, other = sign_in(native=not server_is_old), sign_in()
    account = leaver.status().account
    teacher.topics.add_text("physics", story.INERTIA, source="notes")
    teacher.topics.publish("physics")
    teacher.topics.enrol("physics", account)
    sync(leaver, other)
    leaver.topics.leave("physics")
    sync(leaver, other)
    assert leaver.topics.list() == other.topics.list() == []
    assert teacher.topics.learners("physics") == ([account] if server_is_old else [])


def test_a_report_waits_for_an_old_server_and_is_no_course_to_an_old_device(sign_in, server_is_old):
    teacher, other = sign_in("teacher"), sign_in()
    learner = sign_in(native=not server_is_old)
    teacher.topics.add_text("physics", story.INERTIA, source="notes")
    teacher.topics.publish("physics")
    teacher.topics.enrol("physics", learner.status().account)
    sync(other)
    other.progress.record("physics", "Inertia", "correct")
    sync(other)
    shared = learner.progress.share("physics")
    assert (len(shared.answers), learner.status().online) == (1, True)
    if server_is_old:
        assert "server is too old" in learner.sync.outbox()[0].error
    else:
        (row,) = sign_in("teacher", native=True).topics.report("physics")
        assert row.attempts == 1
    sync(teacher)
    assert [each.topic for each in teacher.topics.published()] == ["physics"]
    assert [each.name for each in teacher.topics.list()] == ["physics"]


def test_a_plain_turn_goes_through_the_proxy(sign_in, upstream):
    upstream.reply = "Größe one two."
    chat = sign_in().session()
    reply = chat.send("Hello", temperature=0.5)
    assert (reply.backend, reply.status, reply.text) == ("proxy", "complete", upstream.reply)
    assert (reply.context.window, reply.completion_tokens) == (4096, 3)
    assert upstream.requests[-1]["temperature"] == 0.5
    assert chat.send("Again", max_tokens=1).status == "truncated"
    assert "Größe one two." in prompt(upstream)


@pytest.mark.parametrize("server_is_old", PAIRINGS[1:], indirect=True)
def test_an_old_server_is_never_left_to_ignore_a_schema(old, server, upstream, relay):
    token = old.add_user(server.db, f"learner-{next(NUMBERS)}")
    proxy, controls = ProxyBackend(relay.url, lambda: token), Controls(json=JsonFormat())
    with pytest.raises(Unsupported, match="upgrade the server"):
        ask(proxy, controls=controls)
    assert not any("/proxy/chat" in call.path for call in relay.calls)

    proxy._takes_controls = True  # as a newer replica at the same address would have said
    with pytest.raises(Unsupported, match="upgrade the server"):
        ask(proxy, controls=controls)
    assert ask(proxy).text == upstream.reply


@pytest.mark.parametrize("material", ["synced", "course", "unsent"])
def test_a_lesson_goes_through_the_proxy(sign_in, upstream, relay, material):
    app = sign_in()
    author = sign_in("teacher", native=True) if material == "course" else app
    author.topics.add_text("physics", story.FRICTION, source="notes")
    author.topics.describe("physics", title="Mechanics", rubric=story.RUBRIC)
    if material == "course":
        author.topics.publish("physics")
        author.topics.enrol("physics", app.status().account)
    if material != "unsent":
        sync(app)
    for _ in range(2):
        app.progress.record("physics", story.RUBRIC[0], "correct")
    app.memory.remember("rides a sledge")
    chat = app.session(topic="physics", mode="socratic")
    chat.append("user", "An earlier question")
    chat.append("assistant", "An earlier reply")
    chat.pin("style", "Answer in SI units.")

    upstream.reply = "What touches? [PREREQUISITE_GAP: Forces]"
    reply = chat.send("Why is there friction?", context="On a train")
    assert (reply.backend, reply.text) == ("proxy", "What touches?")
    assert reply.prerequisite_gaps == ["Forces"]
    assert [(chunk.source, chunk.text) for chunk in reply.citations] == [("notes", story.FRICTION)]
    assert [chunk.text for chunk in chat.citations(chat.messages()[-1])] == [story.FRICTION]
    assert len(reply.context.facts) == 1
    said = ["The server asks.", "Mechanics", story.RUBRIC[1], story.FRICTION, "rides a sledge"]
    for part in [*said, "An earlier reply", "Answer in SI units.", "On a train"]:
        assert part in prompt(upstream)
    # A device falls back on sending the passages, which would hide a server that cannot search.
    *_, asked = (call.body for call in relay.calls if "/proxy/lesson" in call.path)
    assert json.loads(asked)["retrieve"] == (material != "unsent")
    assert (story.FRICTION.encode() in asked) == (material == "unsent")


def test_a_long_poll_tells_a_waiting_device_of_a_write(sign_in, relay):
    polls = []

    def note_polls(call):
        answer = call.forward()
        if call.path.endswith("/wait"):
            polls.append(answer.status)
        return answer

    relay.fault = note_polls
    waiting, writer = sign_in(background=True), sign_in(native=True)
    eventually(lambda: any(call.path.endswith("/wait") for call in relay.calls))
    writer.session("s").append("user", "Wake up")
    sync(writer)
    eventually(lambda: waiting.sessions.load("s") and polls)
    assert polls[0] == 200


def test_an_old_devices_delete_spares_what_a_new_one_had_not_sent(sign_in):
    old, new = sorted([sign_in(), sign_in(native=True)], key=lambda app: isinstance(app, Satchel))
    new.session("s").append("user", "seen")
    sync(new, old)
    old.sessions.clear("s")
    new.session("s").append("user", "unseen")
    sync(old, new, old)
    [rescued] = new.sessions.list()
    assert [each["content"] for each in new.sessions.load(rescued.id)] == ["unseen"]
    assert old.sessions.list() == []


def test_an_old_device_has_a_woven_thread_as_branches_and_can_go_on_with_it(sign_in, server_is_old):
    old = sign_in(native=server_is_old)
    first, second = (sign_in(native=not server_is_old) for _ in range(2))
    first.session("s").append("user", "start")
    sync(first, second)
    for name, app in {"a": first, "b": second}.items():
        for number in range(20):
            app.session("s").append("user", f"{name}{number}")
    sync(first, second, first, old)
    assert [each.content for each in old.session("s").branches()] in (
        ["a19", "b19"],
        ["b19", "a19"],
    )
    assert old.session("s").send("onward").status == "complete"
    sync(old, first)
    woven = [each.content for each in first.session("s").messages()]
    assert (len(woven), woven[0], "onward" in woven) == (43, "start", True)
