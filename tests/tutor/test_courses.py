"""Publishing a topic, from a teacher's device through a real server to a learner's."""

import json
import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from satchel import InvalidInput, NotFound, Satchel, SignInError
from satchel.cli import main
from satchel.server.courses import Courses
from satchel.server.database import open_database
from satchel.tutor.courses.records import NotPermitted
from satchel.tutor.topics import ops
from satchel_sync import wire
from tests.support.homes import cloud, config_text, holds, local
from tests.support.provider import MockProvider
from tests.support.relay import Relay
from tests.support.server import ServerProcess
from tests.support.waiting import eventually

INERTIA = "Inertia is the resistance of a body to any change in its velocity."
FRICTION = "Friction opposes sliding between two surfaces that touch."
TEXT_ONLY = "[retrieval]\nvectors = false\n"


@dataclass
class School:
    """Opens devices. Each test has accounts of its own, so that tests can share a server."""

    server: ServerProcess
    stack: ExitStack
    folder: Path
    suffix: str

    def name(self, who):
        return who + self.suffix

    def device(self, who, *, teacher=False, url=None, background=False, **backends):
        home = self.folder / secrets.token_hex(4)
        home.mkdir()
        (home / "config.toml").write_text(config_text([*backends, "proxy"], **backends) + TEXT_ONLY)
        app = self.stack.enter_context(Satchel(home, background=background))
        self.sign_in(app, who, teacher=teacher, url=url)
        return app

    def sign_in(self, app, who, *, teacher=False, url=None):
        token = self.server.add_user(self.name(who))
        if teacher:
            with open_database(self.server.db) as engine:
                Courses(engine).set_teacher(self.name(who), True)
        app.login(url or self.server.url, token)

    def teacher(self, who, text, *learners, **options):
        app = self.device(who, teacher=True, **options)
        app.topics.add_text("physics", text, source="notes")
        app.topics.publish("physics")
        app.topics.enrol("physics", *map(self.name, learners))
        return app


def texts(app, topic="physics"):
    return [chunk.text for chunk in app.topics.chunks(topic)]


def names(app):
    return [topic.name for topic in app.topics.list()]


@pytest.fixture(scope="module")
def provider():
    with MockProvider() as mock:
        yield mock


@pytest.fixture(scope="module")
def servers(request, provider, tmp_path_factory):
    """One server on each database, started when first asked for."""
    config, started = config_text(upstream=cloud(provider)) + TEXT_ONLY, {}
    with ExitStack() as stack:

        def on(database):
            if database not in started:
                hosted = database == "postgresql"
                db = request.getfixturevalue("postgres").create_database() if hosted else None
                server = ServerProcess(tmp_path_factory.mktemp("server"), db=db, config=config)
                started[database] = stack.enter_context(server)
            return started[database]

        yield on
        assert all("Traceback" not in server.log for server in started.values())


@pytest.fixture
def school(request, servers, tmp_path):
    with ExitStack() as stack:
        server = servers(getattr(request, "param", "sqlite"))
        yield School(server, stack, tmp_path, f"-{secrets.token_hex(3)}")


on_both_databases = pytest.mark.parametrize("school", ["sqlite", "postgresql"], indirect=True)


@on_both_databases
def test_a_learner_follows_what_is_published_and_loses_what_is_withdrawn(school):
    ana = school.device("ana")
    lee = school.teacher("lee", INERTIA, "ana")
    ana.sync.now()
    course = ana.topics.get("physics")
    assert (course.teacher, course.version) == (
        school.name("lee"),
        lee.topics.get("physics").version,
    )
    assert [chunk.text for chunk in ana.topics.search("physics", "inertia")] == [INERTIA]

    lee.topics.add_text("physics", FRICTION, source="notes")
    lee.topics.describe("physics", title="Mechanics", rubric=["Explain friction"])
    lee.sync.now()
    ana.sync.now()
    assert (texts(ana), lee.topics.published()[0].up_to_date) == ([INERTIA], False)

    assert lee.topics.publish("physics").up_to_date
    total = ana.sync.now().total
    assert (texts(ana), ana.topics.get("physics").rubric) == ([FRICTION], ("Explain friction",))
    assert holds(ana.home, "resistance") == holds(lee.home, "resistance") == []
    lee.topics.publish("physics")
    assert ana.sync.now().total == total

    assert lee.topics.unpublish("physics")
    ana.sync.now()
    assert (names(ana), holds(ana.home, "sliding"), texts(lee)) == ([], [], [FRICTION])
    lee.topics.publish("physics")
    ana.sync.now()
    assert texts(ana) == [FRICTION]


@on_both_databases
def test_a_course_comes_and_goes_live_and_the_learners_work_stays(school):
    ana = school.device("ana", background=True)
    eventually(lambda: ana.sync.status().online)
    lee = school.teacher("lee", INERTIA, "ana")
    eventually(lambda: names(ana) == ["physics"])
    ana.session("s", topic="physics").append("user", "My question")
    ana.progress.record("physics", "A step", "correct")
    assert lee.topics.unenrol("physics", school.name("ana")) == []
    eventually(lambda: not names(ana) and not holds(ana.home, "resistance"))
    assert len(ana.sessions.load("s")) == len(ana.progress.attempts("physics")) == 1
    lee.topics.enrol("physics", school.name("ana"))
    eventually(lambda: names(ana) and texts(ana) == [INERTIA])


def test_withdrawing_a_passage_erases_the_local_models_caches_that_held_it(school, model_file):
    ana = school.device("ana", local=local(model_file, 1024))
    lee = school.teacher("lee", INERTIA, "ana")
    ana.sync.now()
    ana.session("other").send("Hello", max_tokens=1)
    assert ana.session("lesson", topic="physics").send("What is inertia?", max_tokens=1).citations
    ana.close()
    assert len(list(ana.home.rglob("*.kv"))) == 2
    lee.topics.unpublish("physics")
    with Satchel(ana.home, background=False) as reopened:
        reopened.sync.now()
    assert len(list(ana.home.rglob("*.kv"))) == 1


def test_a_learner_cannot_alter_a_course(school):
    ana = school.device("ana", teacher=True)
    school.teacher("lee", INERTIA, "ana")
    ana.sync.now()
    for change in (
        lambda name: ana.topics.add_text(name, "Mine"),
        lambda name: ana.topics.describe(name, title="Mine"),
        ana.topics.remove,
        ana.topics.publish,
        ana.topics.learners,
    ):
        for name in ("physics", f"{school.name('lee')}/physics"):
            with pytest.raises(NotPermitted, match="only its teacher lee"):
                change(name)
    assert (texts(ana), ana.sync.status().pending) == ([INERTIA], 0)


def test_the_short_name_goes_to_an_own_topic_and_then_to_the_first_course(school):
    ana, ben = school.device("ana"), school.device("ben")
    ana.topics.add_text("physics", "My own notes.", source="notes")
    school.teacher("lee", INERTIA, "ana", "ben")
    school.teacher("kim", FRICTION, "ana", "ben")
    lees, kims = (f"{school.name(who)}/physics" for who in ("lee", "kim"))
    ana.sync.now()
    ben.sync.now()
    assert {name: texts(ana, name) for name in names(ana)} == {
        "physics": ["My own notes."],
        lees: [INERTIA],
        kims: [FRICTION],
    }
    assert (names(ben), texts(ben), texts(ben, lees)) == ([kims, "physics"], [INERTIA], [INERTIA])
    assert ana.topics.search("physics", "inertia") == []


def test_a_course_stream_reaches_only_its_own_topic(school):
    ana = school.device("ana")
    ana.session("s").append("user", "My question")
    ana.topics.add_text("diary", "My own notes.", source="notes")
    before, mine = ana.topics.get("diary"), ana.sync.outbox()
    lee = school.teacher("lee", INERTIA, "ana")
    store, stream = lee._current().store, lee.topics.published()[0].name
    message = {"session": "s", "at": 0, "role": "user", "content": "Not mine", "depth": 0}
    with store.db.write() as conn:
        store.replica.erase(conn, [entry.scope for entry in mine], stream)
        store.replica.record(conn, mine[0].kind, "a", json.dumps(message), stream)
        store.replica.record(conn, ops.TITLE, "b", '{"topic": "diary", "value": "Other"}', stream)
        store.replica.record(conn, ops.SOURCE, "c", "[]", stream)
    lee.sync.now()
    ana.sync.now()
    assert ana.topics.get("physics").title == "Other"
    for device in (ana, school.device("ana")):
        device.sync.now()
        assert device.topics.get("diary") == before
        assert [each.content for each in device.session("s").messages(True)] == ["My question"]


def test_nothing_else_of_the_teachers_reaches_a_learner(school, tmp_path):
    ana, ben = school.device("ana"), school.device("ben")
    lee = school.device("lee", teacher=True)
    lee.session("s").append("user", "A private remark")
    lee.topics.add_text("answers", "A private answer key")
    notes = tmp_path / "notes.txt"
    for text in ("A private draft", INERTIA):
        notes.write_text(text)
        lee.topics.add("physics", notes)
    stream = lee.topics.publish("physics").name
    lee.topics.enrol("physics", school.name("ana"))
    ana.sync.now()
    assert (texts(ana), holds(ana.home, "private")) == ([INERTIA], [])
    store = ana._current().store
    with store.db.read() as conn:
        received = store.replica.shared_ops(conn, stream)
    assert [op.counter for op in received] == [1, 2, 3]
    assert json.loads(received[-1].payload)["origin"] is None
    assert (ben.sync.now().total, names(ben)) == (0, [])


def test_a_teacher_publishes_offline_and_from_any_device(school):
    ana = school.device("ana")
    relay = school.stack.enter_context(Relay(school.server.url))
    lee = school.teacher("lee", INERTIA, "ana", url=relay.url)
    relay.fault = lambda call: None
    lee.topics.add_text("physics", FRICTION, source="friction")
    assert lee.topics.publish("physics").pending == 1
    with pytest.raises(SignInError, match="kept on the server"):
        lee.topics.learners("physics")
    relay.heal()
    lee.sync.now()

    laptop = school.device("lee")
    laptop.sync.now()
    assert names(laptop) == ["physics"]
    laptop.topics.remove("physics", "notes")
    laptop.topics.publish("physics")
    ana.sync.now()
    assert texts(ana) == [FRICTION]


def test_a_wiped_server_gets_the_course_back_from_its_teacher(school, tmp_path):
    school.server = server = school.stack.enter_context(ServerProcess(tmp_path / "wiped"))
    ana = school.device("ana")
    lee = school.teacher("lee", INERTIA, "ana")
    ana.sync.now()
    server.kill()
    for file in server.folder.glob("server.db*"):
        file.unlink()
    server.start()

    school.sign_in(ana, "ana")
    assert ana.sync.now().online
    assert (texts(ana), holds(server.folder, "resistance")) == ([INERTIA], [])
    school.sign_in(lee, "lee", teacher=True)
    lee.sync.now()
    ben = school.device("ben")
    lee.topics.enrol("physics", school.name("ana"), school.name("ben"))
    for learner in (ana, ben):
        assert learner.sync.now().pending == 0
        assert texts(learner) == [INERTIA]


@on_both_databases
def test_a_lesson_through_the_proxy_cites_the_course_from_the_servers_index(school, provider):
    relay = school.stack.enter_context(Relay(school.server.url))
    ana = school.device("ana", url=relay.url)
    lee = school.teacher("lee", INERTIA, "ana")

    def supplier(question, passage):
        """Which side supplied the passage that the reply cites."""
        relay.calls.clear()
        reply = ana.session(topic="physics").send(question)
        assert (reply.backend, [chunk.text for chunk in reply.citations]) == ("proxy", [passage])
        assert passage in provider.requests[-1]["messages"][-1]["content"]
        lessons = [call.body.decode() for call in relay.calls if "lesson" in call.path]
        return "device" if passage in lessons[-1] else "server"

    ana.sync.now()
    assert supplier("What is inertia?", INERTIA) == "server"
    lee.topics.add_text("physics", FRICTION, source="notes")
    lee.topics.publish("physics")
    ana.sync.now()
    assert supplier("What is friction?", FRICTION) == "server"
    lee.topics.unenrol("physics", school.name("ana"))
    assert supplier("What is friction?", FRICTION) == "device"


def test_each_refusal_names_its_fix(school, tmp_path):
    with Satchel(tmp_path / "alone") as app, pytest.raises(SignInError, match="satchel login"):
        app.topics.publish("physics")
    with pytest.raises(NotPermitted, match="satchel server teacher ana"):
        school.device("ana").topics.publish("physics")
    lee = school.teacher("lee", INERTIA)
    with pytest.raises(NotFound, match="no topic 'fysics'"):
        lee.topics.publish("fysics")
    for topic, accounts, message in (
        ("other", [school.name("ana")], "Publish it first"),
        ("physics", [school.name("ana"), "nobody"], "no account 'nobody'"),
        ("physics", [school.name("lee")], "only other accounts"),
        ("physics", ["a\0"], "control character"),
        ("physics", ["a"] * (wire.MAX_NAMED_READERS + 1), "at most 1,000"),
    ):
        with pytest.raises(InvalidInput, match=message):
            lee.topics.enrol(topic, *accounts)
    assert lee.topics.learners("physics") == []


@on_both_databases
def test_the_command_line_does_it_all(school, capsys):
    def run(*args, status=0):
        assert main([str(arg) for arg in args]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    def operator(*args, **expected):
        return run("server", *args, "--db", school.server.db, **expected)

    def teacher(*args, **expected):
        return run("--home", lee.home, "topics", *args, **expected)

    ana, lee = school.device("ana"), school.device("lee")
    learner, course = school.name("ana"), f"{school.name('lee')}/physics"
    lee.topics.add_text("physics", INERTIA)
    assert operator("add-user", school.name("lee"), "--teacher").startswith("satchel_")
    assert "publish it first" in operator("enrol", course, learner, status=1)
    assert json.loads(teacher("publish", "physics", "--json"))["name"] == course
    assert "up to date" in teacher("published")
    operator("enrol", course, learner, "jwt:a/b")
    assert teacher("unenrol", "physics", "jwt:a/b").split() == [learner]
    assert {"course": course, "learners": [learner]} in json.loads(operator("courses", "--json"))
    ana.sync.now()
    assert "course by lee" in run("--home", ana.home, "topics", "list")

    operator("teacher", school.name("lee"), "--revoke")
    assert "not a teacher" in teacher("unpublish", "physics", status=1)
    operator("unenrol", course, learner)
    ana.sync.now()
    assert names(ana) == []
    operator("teacher", "jwt:a/b")
    assert "no account" in operator("teacher", "nobody", status=1)
