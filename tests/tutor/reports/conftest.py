"""One server in this process, and for each test a teacher with a course and accounts of its own."""

from contextlib import ExitStack
from itertools import count

import pytest
from sqlalchemy import text

from satchel import Satchel
from satchel.base.http import in_background, listen, url_of
from satchel.server.accounts import Accounts
from satchel.server.app import create_app
from satchel.server.database import default_url, open_database
from satchel.server.settings import ServerConfig
from tests.support.homes import cloud, config_text
from tests.support.provider import MockProvider

NOTES = """# Motion
## Inertia
Inertia is the resistance of a body to any change in its velocity.
## Friction
Friction opposes sliding between two surfaces that touch.
"""
VAGUE = "Because the floor is grumpy about it"
_NUMBERS = count()


class Server:
    def __init__(self, home, stack):
        self.home = home
        listener = stack.enter_context(listen("127.0.0.1", 0))
        app = create_app(default_url(home), ServerConfig(), home / "server-cache")
        stack.enter_context(in_background(app, listener))
        self.url = url_of(listener)
        self.engine = stack.enter_context(open_database(default_url(home)))
        self.accounts = Accounts(self.engine)
        self.operator = stack.enter_context(Satchel(home, background=False))

    def shared_text(self):
        """All that it holds outside the accounts' own streams."""
        query = text("SELECT payload FROM sync_log WHERE stream LIKE 'shared/%'")
        with self.engine.connect() as conn:
            return " ".join(filter(None, conn.scalars(query)))


class Form:
    """A class. `term` is marked by rule, and `why` waits for a mark if it is answered `VAGUE`."""

    def __init__(self, server, provider, folder, stack):
        self.server, self._provider, self._folder, self._stack = server, provider, folder, stack
        self._suffix = f"-{next(_NUMBERS)}"
        self.teacher = app = self.device("lee", enrol=False)
        server.accounts.set_teacher(self.name("lee"), True)
        app.topics.add_text("physics", NOTES, source="notes.md")
        self.term = app.quiz.add(
            "physics", "What resists a change?", ["inertia"], step="Inertia"
        ).id
        why = ("Why does the ball stop?", ["Friction between the ball and the floor slows it."])
        self.why = app.quiz.add("physics", *why, kind="text", step="Friction").id
        self.course = app.topics.publish("physics").name

    def name(self, who):
        return who + self._suffix

    def device(self, who, *, enrol=True, background=False):
        (home := self._folder / f"home-{next(_NUMBERS)}").mkdir()
        settings = config_text(cloud=cloud(self._provider, marks=False))
        (home / "config.toml").write_text(f"{settings}[retrieval]\nvectors = false\n")
        app = self._stack.enter_context(Satchel(home, background=background))
        app.login(self.server.url, self.server.accounts.issue(self.name(who)))
        if enrol:
            self.server.accounts.change_roster(self.course, enrol=[self.name(who)])
        app.sync.now()
        return app

    def online(self, app, who):
        """Undo `logout`, which is how these tests go offline."""
        app.login(self.server.url, self.server.accounts.issue(self.name(who)))
        sync(app)

    def row(self, who, teacher=None):
        report = (teacher or self.teacher).topics.report("physics")
        return next(each for each in report if each.learner == self.name(who))

    def by_stick(self, app):
        """One trip to the server and back. Gives the answer, which may be opened again."""
        packed = app.packs.make(self._folder / f"{next(_NUMBERS)}.pack")
        done = self.server.operator.packs.answer(packed.path, out=self._folder / "answers")
        app.packs.open(path := done.answered[0].path)
        return path


def sync(*apps):
    for app in apps:
        status = app.sync.now()
        assert (status.online, status.pending, status.parked) == (True, 0, 0), status.last_error


def standing(progress):
    """Of a learner's own progress, or of their row in the teacher's report."""
    return progress.mastery, [(each.step, each.mastery, each.attempts) for each in progress.steps]


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with ExitStack() as stack:
        yield Server(tmp_path_factory.mktemp("server"), stack)


@pytest.fixture(scope="package")
def provider():
    with MockProvider() as mock:
        yield mock


@pytest.fixture
def form(server, provider, tmp_path):
    with ExitStack() as stack:
        yield Form(server, provider, tmp_path, stack)
