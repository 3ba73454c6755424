import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from alembic.migration import MigrationContext

from satchel import Satchel, search
from satchel.server import libraries
from satchel.server.database import open_database
from satchel.store import Store
from satchel_sync.server import Log
from tests.support.homes import holds
from tests.support.server import ServerProcess
from tests.support.waiting import eventually

INERTIA = "Inertia is the resistance of a body to any change in its velocity."
CLASS = [f"learner{number}" for number in range(4)]


class Campus:
    """A real server with a course, and libraries of our own on its log."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        self.server = stack.enter_context(ServerProcess(folder / "server"))
        self.log = Log(stack.enter_context(open_database(self.server.db)))
        self.shelf = stack.enter_context(
            closing(libraries.Libraries(self.log, folder / "cache", None))
        )
        self.log.grants.allow_sharing("teacher")
        self.teacher, self.version = self.author("teacher", INERTIA)
        self.teacher.topics.publish("physics")
        self.log.grants.change_readers("teacher/physics", admit=CLASS)

    def author(self, account, text):
        app = self.stack.enter_context(Satchel(self.folder / account, background=False))
        app.login(self.server.url, self.server.add_user(account))
        app.topics.add_text("physics", text, source="notes")
        app.sync.now()
        return app, app.topics.get("physics").version

    def texts(self, account, name="physics", version=None):
        with self.shelf.open(account, name, version or self.version) as held:
            return held and [chunk.text for chunk in held.library.chunks(held.topic.name)]


@pytest.fixture
def campus(tmp_path):
    with ExitStack() as stack:
        yield Campus(stack, tmp_path)


def test_a_class_that_starts_at_once_has_its_course_indexed_once(campus, monkeypatch):
    indexed, post, together = [], search.post, threading.Barrier(len(CLASS))

    def count(conn, collection, documents):
        indexed.extend(documents := list(documents))
        post(conn, collection, documents)

    def open_together(*arguments):
        together.wait(60)
        return Store(*arguments)

    monkeypatch.setattr(search, "post", count)
    monkeypatch.setattr(libraries, "Store", open_together)
    with ThreadPoolExecutor(len(CLASS)) as pool:
        assert list(pool.map(campus.texts, CLASS)) == [[INERTIA]] * len(CLASS)
    assert (len(indexed), len(list(campus.folder.glob("cache/**/topics.db")))) == (1, 1)


def test_a_shared_copy_serves_only_those_who_are_enrolled_now(campus):
    assert campus.texts(CLASS[0]) == campus.texts(CLASS[1], "teacher/physics") == [INERTIA]
    campus.log.grants.change_readers("teacher/physics", dismiss=[CLASS[0]])
    for account in (CLASS[0], "stranger"):
        assert campus.texts(account) is campus.texts(account, "teacher/physics") is None
    assert campus.texts(CLASS[1]) == [INERTIA]


def test_a_learners_own_topic_of_that_name_stays_their_own(campus):
    _, version = campus.author(CLASS[0], "My own notes.")
    assert campus.texts(CLASS[0], version=version) == ["My own notes."]
    assert campus.texts(CLASS[1], version=version) is None


def test_a_withdrawn_course_is_erased_from_its_copy(campus):
    assert campus.texts(CLASS[0]) == [INERTIA]
    campus.teacher.topics.unpublish("physics")
    assert campus.texts(CLASS[0]) is None
    eventually(lambda: not holds(campus.folder / "cache", "resistance"))


def test_a_first_lesson_migrates_nothing_and_holds_up_no_other_account(tmp_path, monkeypatch):
    opening, release = threading.Event(), threading.Event()

    def slow_the_first(*arguments):
        if not opening.is_set():
            opening.set()
            release.wait()
        return Store(*arguments)

    def held(account):
        with shelf.open(account, "physics", "version") as found:
            return found

    with (
        open_database(f"sqlite:///{tmp_path}/server.db") as engine,
        closing(libraries.Libraries(Log(engine), tmp_path, None)) as shelf,
        ThreadPoolExecutor(1) as pool,
    ):
        monkeypatch.setattr(libraries, "Store", slow_the_first)
        monkeypatch.delattr(MigrationContext, "configure")
        first = pool.submit(held, "first")
        try:
            opening.wait()
            assert held("second") is None
        finally:
            release.set()
        assert first.result() is None
