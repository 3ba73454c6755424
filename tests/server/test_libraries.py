import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from alembic.migration import MigrationContext

from satchel.server import libraries
from satchel.server.database import open_database
from satchel.store import Store
from satchel_sync.server import Log


def test_a_first_lesson_migrates_nothing_and_holds_up_no_other_account(tmp_path, monkeypatch):
    opening, release = threading.Event(), threading.Event()

    def slow_the_first(*arguments):
        if not opening.is_set():
            opening.set()
            release.wait()
        return Store(*arguments)

    def names(account):
        with shelf.open(account) as library:
            return library.names()

    with (
        open_database(f"sqlite:///{tmp_path}/server.db") as engine,
        closing(libraries.Libraries(Log(engine), tmp_path, None)) as shelf,
        ThreadPoolExecutor(1) as pool,
    ):
        monkeypatch.setattr(libraries, "Store", slow_the_first)
        monkeypatch.delattr(MigrationContext, "configure")
        first = pool.submit(names, "first")
        try:
            opening.wait()
            assert names("second") == []
        finally:
            release.set()
        assert first.result() == []
