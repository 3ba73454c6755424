"""Publishing a topic, from a teacher's device through a real server to a learner's."""

import json
import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from satchel import InvalidInput, NotFound, NotPermitted, Satchel, SignInError
from satchel.cli import main
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel.tutor.topic_ops import SOURCE, TITLE
from satchel_sync import wire
from tests.support.homes import cloud, config_text, holds, local
from tests.support.provider import MockProvider
from tests.support.relay import Relay
from tests.support.server import ServerProcess
from tests.support.sidecar import serving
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
                Accounts(engine).set_teacher(self.name(who), True)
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
    learner = school.device("learner")
    teacher = school.teacher("teacher", INERTIA, "learner")
    learner.sync.now()
    course = learner.topics.get("physics")
    assert (course.teacher, course.version) == (
        school.name("teacher"),
        teacher.topics.get("physics").version,
    )
    assert [chunk.text for chunk in learner.topics.search("physics", "inertia")] == [INERTIA]

    teacher.topics.add_text("physics", FRICTION, source="notes")
    teacher.topics.describe("physics", title="Mechanics", rubric=["Explain friction"])
    teacher.sync.now()
    learner.sync.now()
    assert (texts(learner), teacher.topics.published()[0].up_to_date) == ([INERTIA], False)

    assert teacher.topics.publish("physics").up_to_date
    total = learner.sync.now().total
    assert (texts(learner), learner.topics.get("physics").rubric) == (
        [FRICTION],
        ("Explain friction",),
    )
    assert holds(learner.home, "resistance") == holds(teacher.home, "resistance") == []
    teacher.topics.publish("physics")
    assert learner.sync.now().total == total

    assert teacher.topics.unpublish("physics")
    learner.sync.now()
    assert (names(learner), holds(learner.home, "sliding"), texts(teacher)) == ([], [], [FRICTION])
    teacher.topics.publish("physics")
    learner.sync.now()
    assert texts(learner) == [FRICTION]


@on_both_databases
def test_a_course_comes_and_goes_live_and_the_learners_work_stays(school):
    learner = school.device("learner", background=True)
    eventually(lambda: learner.sync.status().online)
    teacher = school.teacher("teacher", INERTIA, "learner")
    eventually(lambda: names(learner) == ["physics"])
    learner.session("s", topic="physics").append("user", "My question")
    learner.progress.record("physics", "A step", "correct")
    assert teacher.topics.unenrol("physics", school.name("learner")) == []
    eventually(lambda: not names(learner) and not holds(learner.home, "resistance"))
    assert len(learner.sessions.load("s")) == len(learner.progress.attempts("physics")) == 1
    teacher.topics.enrol("physics", school.name("learner"))
    eventually(lambda: names(learner) and texts(learner) == [INERTIA])


@on_both_databases
def test_a_learner_leaves_offline_keeps_their_work_and_can_be_enrolled_again(school, capsys):
    relay = school.stack.enter_context(Relay(school.server.url))
    laptop, phone = school.device("learner", url=relay.url), school.device("learner")
    teacher = school.teacher("teacher", INERTIA, "learner")
    laptop.sync.now(), phone.sync.now()
    laptop.session("mine").append("user", "My own words.")
    laptop.progress.record("physics", "Explain inertia", "correct")
    relay.fault = lambda call: None
    assert main(["--home", str(laptop.home), "topics", "leave", "physics"]) == 0
    relay.heal()
    assert "at the next sync" in capsys.readouterr().err
    assert names(laptop) == holds(laptop.home, "resistance") == []

    laptop.sync.now(), phone.sync.now()
    assert teacher.topics.learners("physics") == names(phone) == names(laptop) == []
    assert len(phone.progress.attempts("physics")) == len(phone.session("mine").messages()) == 1

    teacher.topics.enrol("physics", school.name("learner"))
    laptop.sync.now()
    assert texts(laptop) == [INERTIA]


def test_only_a_course_can_be_left(school):
    learner = school.device("learner")
    school.teacher("teacher", INERTIA, "learner")
    learner.topics.add_text("physics", FRICTION)
    learner.sync.now()
    with serving(learner) as api:
        assert "your own topic" in api.post("/topics/physics/leave").text
        assert "Did you mean" in api.post("/topics/Physics/leave").text
        assert api.post(f"/topics/{school.name('teacher')}%2Fphysics/leave").status_code == 204
    assert (names(learner), texts(learner)) == (["physics"], [FRICTION])


def test_withdrawing_a_passage_erases_the_local_models_caches_that_held_it(school, model_file):
    learner = school.device("learner", local=local(model_file, 1024))
    teacher = school.teacher("teacher", INERTIA, "learner")
    learner.sync.now()
    learner.session("other").send("Hello", max_tokens=1)
    assert (
        learner.session("lesson", topic="physics").send("What is inertia?", max_tokens=1).citations
    )
    learner.close()
    assert len(list(learner.home.rglob("*.kv"))) == 2
    teacher.topics.unpublish("physics")
    with Satchel(learner.home, background=False) as reopened:
        reopened.sync.now()
    assert len(list(learner.home.rglob("*.kv"))) == 1


def test_a_learner_cannot_alter_a_course(school):
    learner = school.device("learner", teacher=True)
    school.teacher("teacher", INERTIA, "learner")
    learner.sync.now()
    for change in (
        lambda name: learner.topics.add_text(name, "Mine"),
        lambda name: learner.topics.describe(name, title="Mine"),
        learner.topics.remove,
        learner.topics.publish,
        learner.topics.learners,
    ):
        for name in ("physics", f"{school.name('teacher')}/physics"):
            with pytest.raises(NotPermitted, match="only its teacher teacher"):
                change(name)
    assert (texts(learner), learner.sync.status().pending) == ([INERTIA], 0)


def test_the_short_name_goes_to_an_own_topic_and_then_to_the_first_course(school):
    learner, classmate = school.device("learner"), school.device("classmate")
    learner.topics.add_text("physics", "My own notes.", source="notes")
    school.teacher("teacher", INERTIA, "learner", "classmate")
    school.teacher("colleague", FRICTION, "learner", "classmate")
    first, second = (f"{school.name(who)}/physics" for who in ("teacher", "colleague"))
    learner.sync.now()
    classmate.sync.now()
    assert {name: texts(learner, name) for name in names(learner)} == {
        "physics": ["My own notes."],
        first: [INERTIA],
        second: [FRICTION],
    }
    assert (names(classmate), texts(classmate), texts(classmate, first)) == (
        [second, "physics"],
        [INERTIA],
        [INERTIA],
    )
    assert learner.topics.search("physics", "inertia") == []


def test_a_course_stream_reaches_only_its_own_topic(school):
    learner = school.device("learner")
    learner.session("s").append("user", "My question")
    learner.topics.add_text("diary", "My own notes.", source="notes")
    before, mine = learner.topics.get("diary"), learner.sync.outbox()
    teacher = school.teacher("teacher", INERTIA, "learner")
    store, stream = teacher._current().store, teacher.topics.published()[0].name
    message = {"session": "s", "at": 0, "role": "user", "content": "Not mine", "depth": 0}
    with store.write() as conn:
        store.replica.erase(conn, [entry.scope for entry in mine], stream)
        store.replica.record(conn, mine[0].kind, "a", json.dumps(message), stream)
        store.replica.record(conn, TITLE.name, "b", '{"topic": "diary", "value": "Other"}', stream)
        store.replica.record(conn, SOURCE.name, "c", "[]", stream)
    teacher.sync.now()
    learner.sync.now()
    assert learner.topics.get("physics").title == "Other"
    for device in (learner, school.device("learner")):
        device.sync.now()
        assert device.topics.get("diary") == before
        assert [each.content for each in device.session("s").messages(True)] == ["My question"]


def test_nothing_else_of_the_teachers_reaches_a_learner(school, tmp_path):
    learner, classmate = school.device("learner"), school.device("classmate")
    teacher = school.device("teacher", teacher=True)
    teacher.session("s").append("user", "A private remark")
    teacher.topics.add_text("answers", "A private answer key")
    notes = tmp_path / "notes.txt"
    for text in ("A private draft", INERTIA):
        notes.write_text(text)
        teacher.topics.add("physics", notes)
    stream = teacher.topics.publish("physics").name
    teacher.topics.enrol("physics", school.name("learner"))
    learner.sync.now()
    assert (texts(learner), holds(learner.home, "private")) == ([INERTIA], [])
    store = learner._current().store
    with store.db.read() as conn:
        received = store.replica.shared_ops(conn, stream)
    assert [op.counter for op in received] == [1, 2, 3]
    assert json.loads(received[-1].payload)["origin"] is None
    assert (classmate.sync.now().total, names(classmate)) == (0, [])


def test_a_teacher_publishes_offline_and_from_any_device(school):
    learner = school.device("learner")
    relay = school.stack.enter_context(Relay(school.server.url))
    teacher = school.teacher("teacher", INERTIA, "learner", url=relay.url)
    relay.fault = lambda call: None
    teacher.topics.add_text("physics", FRICTION, source="friction")
    assert teacher.topics.publish("physics").pending == 1
    with pytest.raises(SignInError, match="kept on the server"):
        teacher.topics.learners("physics")
    relay.heal()
    teacher.sync.now()

    laptop = school.device("teacher")
    laptop.sync.now()
    assert names(laptop) == ["physics"]
    laptop.topics.remove("physics", "notes")
    laptop.topics.publish("physics")
    learner.sync.now()
    assert texts(learner) == [FRICTION]


def test_a_wiped_server_gets_the_course_back_from_its_teacher(school, tmp_path):
    school.server = server = school.stack.enter_context(ServerProcess(tmp_path / "wiped"))
    learner = school.device("learner")
    teacher = school.teacher("teacher", INERTIA, "learner")
    learner.sync.now()
    server.kill()
    for file in server.folder.glob("server.db*"):
        file.unlink()
    server.start()

    school.sign_in(learner, "learner")
    assert learner.sync.now().online
    assert (texts(learner), holds(server.folder, "resistance")) == ([INERTIA], [])
    school.sign_in(teacher, "teacher", teacher=True)
    teacher.sync.now()
    classmate = school.device("classmate")
    teacher.topics.enrol("physics", school.name("learner"), school.name("classmate"))
    for device in (learner, classmate):
        assert device.sync.now().pending == 0
        assert texts(device) == [INERTIA]


@on_both_databases
def test_a_lesson_through_the_proxy_cites_the_course_from_the_servers_index(school, provider):
    relay = school.stack.enter_context(Relay(school.server.url))
    learner = school.device("learner", url=relay.url)
    teacher = school.teacher("teacher", INERTIA, "learner")

    def supplier(question, passage):
        """Which side supplied the passage that the reply cites."""
        relay.calls.clear()
        reply = learner.session(topic="physics").send(question)
        assert (reply.backend, [chunk.text for chunk in reply.citations]) == ("proxy", [passage])
        assert passage in provider.requests[-1]["messages"][-1]["content"]
        lessons = [str(call.json()) for call in relay.calls if "lesson" in call.path]
        return "device" if passage in lessons[-1] else "server"

    learner.sync.now()
    assert supplier("What is inertia?", INERTIA) == "server"
    teacher.topics.add_text("physics", FRICTION, source="notes")
    teacher.topics.publish("physics")
    learner.sync.now()
    assert supplier("What is friction?", FRICTION) == "server"
    teacher.topics.unenrol("physics", school.name("learner"))
    assert supplier("What is friction?", FRICTION) == "device"


def test_each_refusal_names_its_fix(school, tmp_path):
    with Satchel(tmp_path / "alone") as app, pytest.raises(SignInError, match="satchel login"):
        app.topics.publish("physics")
    with pytest.raises(NotPermitted, match="satchel server teacher learner"):
        school.device("learner").topics.publish("physics")
    teacher = school.teacher("teacher", INERTIA)
    with pytest.raises(NotFound, match="no topic 'fysics'"):
        teacher.topics.publish("fysics")
    for topic, accounts, message in (
        ("other", [school.name("learner")], "Publish it first"),
        ("physics", [school.name("learner"), "nobody"], "no account 'nobody'"),
        ("physics", [school.name("teacher")], "only other accounts"),
        ("physics", ["a\0"], "control character"),
        ("physics", ["a"] * (wire.MAX_NAMED_READERS + 1), "at most 1,000"),
    ):
        with pytest.raises(InvalidInput, match=message):
            teacher.topics.enrol(topic, *accounts)
    assert teacher.topics.learners("physics") == []


@on_both_databases
def test_the_command_line_does_it_all(school, capsys):
    def run(*args, status=0):
        assert main([str(arg) for arg in args]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    def operator(*args, **expected):
        return run("server", *args, "--db", school.server.db, **expected)

    def topics(*args, **expected):
        return run("--home", teacher.home, "topics", *args, **expected)

    learner, teacher = school.device("learner"), school.device("teacher")
    account, course = school.name("learner"), f"{school.name('teacher')}/physics"
    teacher.topics.add_text("physics", INERTIA)
    assert operator("add-user", school.name("teacher"), "--teacher").startswith("satchel_")
    assert "publish it first" in operator("enrol", course, account, status=1)
    assert json.loads(topics("publish", "physics", "--json"))["name"] == course
    assert "up to date" in topics("published")
    operator("enrol", course, account, "jwt:a/b")
    assert topics("unenrol", "physics", "jwt:a/b").split() == [account]
    assert {"course": course, "learners": [account]} in json.loads(operator("courses", "--json"))
    learner.sync.now()
    assert "course by teacher" in run("--home", learner.home, "topics", "list")

    operator("teacher", school.name("teacher"), "--revoke")
    assert "not a teacher" in topics("unpublish", "physics", status=1)
    operator("unenrol", course, account)
    learner.sync.now()
    assert names(learner) == []
    operator("teacher", "jwt:a/b")
    assert "no account" in operator("teacher", "nobody", status=1)
