"""A school with a server in this process, a teacher on its network, and laptops that are not."""

from contextlib import ExitStack
from itertools import count

import pytest

from satchel import Satchel
from satchel.base.http import in_background, listen, url_of
from satchel.server.accounts import Accounts
from satchel.server.app import create_app
from satchel.server.database import default_url, open_database
from satchel.server.settings import ServerConfig

INERTIA = "Inertia is the resistance of a body to any change in its velocity."
_NUMBERS = count()


def open_home(home, **options):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    return Satchel(home, **{"background": False} | options)


class School:
    """The teacher's device shares the server's home."""

    def __init__(self, home, stack):
        self.teacher = stack.enter_context(open_home(home))
        self.packs, self.home = self.teacher.packs, home
        server = create_app(default_url(home), ServerConfig(), home / "server-cache")
        listener = stack.enter_context(listen("127.0.0.1", 0))
        stack.enter_context(in_background(server, listener))
        self.url = url_of(listener)
        self.accounts = Accounts(stack.enter_context(open_database(default_url(home))))
        token = self.accounts.issue("lee")
        self.accounts.set_teacher("lee", True)
        self.teacher.login(self.url, token)
        self.teacher.topics.add_text("physics", INERTIA, source="notes")
        self.teacher.quiz.add("physics", "What resists a change of velocity?", answers=["inertia"])
        self.teacher.topics.publish("physics")

    def learner(self):
        self.accounts.issue(name := f"learner-{next(_NUMBERS)}")
        return name

    def enrol(self, name):
        self.accounts.change_roster("lee/physics", enrol=[name])

    def unenrol(self, name):
        self.accounts.change_roster("lee/physics", unenrol=[name])


@pytest.fixture(scope="package")
def school(tmp_path_factory):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
            made = School(tmp_path_factory.mktemp("school"), stack)
        yield made


@pytest.fixture
def stick(tmp_path):
    (folder := tmp_path / "stick").mkdir()
    return folder


@pytest.fixture
def blank(tmp_path):
    """Opens a home that has never been signed in."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            open_home(tmp_path / f"home-{next(_NUMBERS)}", **options)
        )


@pytest.fixture
def laptop(school, blank, tmp_path):
    """Opens a home that a kit has set up."""

    def set_up(name=None, server=school, **options):
        kit = server.packs.kit(name or school.learner(), tmp_path / "laptop.kit")
        app = blank(**options)
        app.packs.open(kit.path, kit.code)
        return app

    return set_up


@pytest.fixture
def answer(school, stick):
    """Has a laptop's pack answered, and gives the answer's path."""

    def answered(app, server=school):
        packed = app.packs.make(stick / f"{next(_NUMBERS)}.pack")
        report = server.packs.answer(packed.path, out=stick / "answers")
        assert report.refused == []
        return report.answered[0].path

    return answered


def notes(app):
    return [message.content for message in app.session("notes").messages()]


def note(app, text):
    app.session("notes").append("user", text)


def topics(app):
    return [topic.name for topic in app.topics.list()]
