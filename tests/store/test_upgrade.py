"""Stores of an earlier format, made by the migrations of that time."""

import json
import sqlite3
from contextlib import closing

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from satchel import Satchel
from satchel.base.databases import sqlite_engine
from satchel.store.database import MIGRATIONS
from tests.support.homes import holds


@pytest.fixture
def old_store(home):
    engine, scripts = sqlite_engine(home / "satchel.db"), ScriptDirectory(MIGRATIONS)
    with engine.begin() as conn:
        context = MigrationContext.configure(conn)
        for script in reversed(list(scripts.iterate_revisions("0006", "base"))):
            script.module.upgrade(Operations(context))
        context.stamp(scripts, "0006")
    engine.dispose()
    with closing(sqlite3.connect(home / "satchel.db", isolation_level=None)) as db:
        yield db


def add(db, table, **row):
    marks = ", ".join("?" * len(row))
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])


def add_session(db, *, local_only, leaf, counter):
    times = {"started_at": 0, "updated_at": 0, "leaf_rank": f"{counter:020d}:x"}
    add(
        db,
        "session",
        scope="g",
        id="s",
        local_only=local_only,
        counter=counter,
        leaf_id=leaf,
        **times,
    )


def test_a_local_only_session_that_counted_ahead_of_the_ops_goes_on(home, old_store):
    add_session(old_store, local_only=True, leaf="b", counter=900)
    row = {"scope": "g", "session_id": "s", "role": "user", "status": "complete", "created_at": 0}
    half_an_emoji = "zebra \ud83d".encode(errors="surrogatepass")
    add(old_store, "message", **row, id="a", counter=1, depth=0, content=half_an_emoji)
    for counter, id in enumerate("bc", 2):
        add(old_store, "message", **row, id=id, counter=counter, depth=1, content=id, parent_id="a")
    add(old_store, "field", scope="g", key="pin.note", value='"okapi"', rank="1:x")
    with Satchel(home, background=False) as app:
        chat = app.session("s")
        chat.append("user", "after")
        assert [each.content for each in chat.messages()] == ["zebra \ud83d", "b", "after"]
        assert (chat.pins(), len(chat.branches())) == ({"note": "okapi"}, 2)
        assert [each.id for each in app.sessions.search("zebra")] == ["a"]
        assert app.status().pending == 0
        old_store.close()
        app.sessions.clear("s")
    assert holds(home, "zebra") == holds(home, "okapi") == []


def test_runs_that_were_pulled_before_the_upgrade_are_woven_after_it(home, old_store):
    add_session(old_store, local_only=False, leaf="b", counter=2)
    for position, id in enumerate("ab", 1):
        body = {"session": "s", "at": 0, "role": "user", "content": id, "depth": 0, "follows": True}
        op = {"id": id, "kind": "message/1", "scope": "g", "counter": position}
        add(
            old_store,
            "sync_ops",
            **op,
            stream="own",
            outbox=0,
            deferred=0,
            payload=json.dumps(body),
        )
    with Satchel(home, background=False) as app:
        assert [each["content"] for each in app.sessions.load("s")] == ["a", "b"]
