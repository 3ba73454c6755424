import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

import satchel_sync
from satchel import Change, InvalidInput, Satchel, StoreError, StoreTooNew
from satchel.store.database import Database
from satchel.store.tables import Base
from tests.support.homes import holds

CALL = {"id": "c1", "type": "function", "function": {"name": "weigh", "arguments": "{}"}}
THREAD = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Weigh it"}], "name": "learner"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "3 kg", "tool_call_id": "c1"},
    {"role": "assistant", "status": "theirs, not ours", "id": 7},
    {"role": "user", "content": "NUL \0, half \ud83d, line \u2028, '; DROP TABLE message; --"},
]


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "satchel.db")) as db, db:
        return db.execute(statement, values).fetchall()


def test_a_plain_list_comes_back_as_saved_after_reopening(home):
    with Satchel(home) as app:
        app.sessions.save("s", THREAD)
    with Satchel(home) as app:
        assert app.sessions.load("s") == THREAD
        assert app.session("s").messages()[1].content == "Weigh it"
        assert app.sessions.load("absent") == []


def test_any_sequence_of_saves_loads_as_the_last_one(app):
    message = st.fixed_dictionaries(
        {"role": st.sampled_from(["user", "assistant"])},
        optional={"content": st.sampled_from(["a", "b", None]), "n": st.sampled_from([1, True])},
    )

    @settings(max_examples=60)
    @given(st.lists(message, max_size=20))
    def check(thread):
        app.sessions.save("s", thread)
        assert repr([sorted(m.items()) for m in app.sessions.load("s")]) == repr(
            [sorted(m.items()) for m in thread]
        )

    check()


def test_saving_a_list_that_grew_writes_only_the_new_messages(app):
    app.sessions.save("s", THREAD[:4])
    before, ids = app.sync.status().pending, [m.id for m in app.session("s").messages()]
    app.sessions.save("s", THREAD)
    app.sessions.save("s", THREAD)
    assert app.sync.status().pending == before + 2
    assert [m.id for m in app.session("s").messages()][:4] == ids


def test_a_session_is_created_by_its_first_write(app):
    chat = app.session("s", topic="physics")
    assert app.sessions.list() == []
    moment = datetime(2020, 5, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert chat.append("user", "Why does\nit fall?", created_at=moment).created_at == moment
    [info] = app.sessions.list()
    assert (info.id, info.title, info.started_at) == ("s", "Why does it fall?", moment)
    assert (info.topic, info.type) == ("physics", "explain")


def test_messages_keep_their_order_whatever_their_times(app):
    chat = app.session("s")
    for year in (2030, 1960, 2001):
        chat.append("user", str(year), created_at=datetime(year, 1, 1, tzinfo=UTC))
    assert [m.content for m in chat.messages(all_branches=True)] == ["2030", "1960", "2001"]


@pytest.mark.parametrize("id", ["", "  ", "a\0b", "x" * 257, 7])
def test_a_bad_id_is_refused_everywhere(app, id):
    for use in (app.session, app.sessions.load, app.sessions.clear):
        with pytest.raises(InvalidInput, match="session id"):
            use(id)
    with pytest.raises(InvalidInput, match="session id"):
        app.sessions.save(id, THREAD)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"content": "no role"}, "role of the message at index 1"),
        ("text", "must be a dict"),
        ({"role": "user", "content": b"bytes"}, "holds a bytes"),
        ({"role": "user", "score": float("nan")}, "holds a float"),
        ({"role": "user", "content": "x" * 2_000_001}, "the limit is 2,000,000"),
        ({"role": "user", "image": "x" * (16 << 20)}, "bytes as JSON"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_written(app, message, cause):
    with pytest.raises(InvalidInput, match=cause):
        app.sessions.save("s", [THREAD[0], message])
    assert (app.sessions.list(), app.sync.status().pending) == ([], 0)


def test_a_cleared_id_can_be_used_again_and_its_text_is_gone_from_disk(app, home):
    app.session("s").append("user", "xylophone")
    app.session("s").pin("note", "xylophone")
    assert app.sessions.search("xylophones")
    assert app.sessions.clear("s") is True
    assert app.sessions.clear("s") is False
    assert holds(home, "xylophon") == []
    app.sessions.save("s", THREAD)
    assert (app.sessions.load("s"), app.session("s").pins()) == (THREAD, {})


@pytest.mark.parametrize("quick_bytes", [1 << 30, 0])
def test_erasing_interleaved_sessions_leaves_no_copy_in_moved_pages(home, monkeypatch, quick_bytes):
    monkeypatch.setattr("satchel.store.database.QUICK_REBUILD_BYTES", quick_bytes)
    chance = random.Random(1)
    with Satchel(home, background=False) as app:
        for _ in range(1500):
            n = chance.randrange(30)
            app.session(str(n)).append("user", f"zebra{n:02} " * chance.randint(1, 90))
        for n in range(20):
            app.sessions.clear(str(n))
    assert [n for n in range(30) if holds(home, f"zebra{n:02}")] == list(range(20, 30))


@pytest.mark.parametrize(
    "damage",
    [
        "'{broken'",
        "json_set(payload, '$.extra', json('[1]'))",
        "replace(payload, 'two', CAST(x'ff' AS TEXT))",
        "json_set(payload, '$.at', 'noon')",
        "json_set(payload, '$.reply', 3)",
    ],
)
def test_a_damaged_row_is_reported_and_skipped(app, home, caplog, damage):
    chat = app.session("s")
    first, second, third = (chat.append("user", text) for text in ("one", "two", "three"))
    sql(home, f"UPDATE sync_ops SET payload = {damage} WHERE id = ?", second.id)
    assert [m["content"] for m in app.sessions.load("s")] == ["one", "three"]
    assert chat.messages(all_branches=True) == [first, third]
    assert second.id in caplog.text
    assert chat.send("four").status == "complete"


def test_a_store_from_a_newer_version_is_refused_untouched(home):
    Satchel(home).close()
    sql(home, "UPDATE alembic_version SET version_num = '9999'")
    before = (home / "satchel.db").read_bytes()
    with pytest.raises(StoreTooNew, match="Upgrade"):
        Satchel(home)
    assert (home / "satchel.db").read_bytes() == before


def test_a_file_that_is_no_database_is_named_and_left_alone(home):
    (home / "satchel.db").write_text("my notes " * 100)
    with pytest.raises(StoreError, match=r"satchel\.db: file is not a database"):
        Satchel(home)
    assert (home / "satchel.db").read_text() == "my notes " * 100


def test_the_migrations_give_the_declared_tables_on_durable_settings(tmp_path):
    with closing(Database(tmp_path / "new.db")) as db, db.read() as conn:
        options = {"include_name": lambda name, *_: not str(name).startswith("search_fts")}
        context = MigrationContext.configure(conn, opts=options)
        assert compare_metadata(context, [Base.metadata, satchel_sync.metadata]) == []
        assert conn.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert conn.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_threads_and_processes_that_create_and_write_one_store_lose_nothing(home):
    program = (
        "import sys; from satchel import Satchel; chat = Satchel(sys.argv[1]).session('s')\n"
        "for n in range(30): chat.append('user', f'{sys.argv[2]}-{n}')"
    )
    others = [subprocess.Popen([sys.executable, "-c", program, home, name]) for name in "abc"]
    with Satchel(home) as app, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: app.session("s").append("user", f"t-{n}"), range(120)))
        assert [process.wait() for process in others] == [0, 0, 0]
        assert len({m.content for m in app.session("s").messages()}) == 210
        assert app.sync.status().pending == 210


def test_search_takes_any_text_and_ranks_the_best_first(app):
    for text in (
        "Apples fall down",
        "Why do falling apples accelerate?",
        "万有引力定律",
        "C++ x^2-1",
    ):
        app.session("s").append("user", text)
    assert app.sessions.search("apple acceleration")[0].content.startswith("Why")
    assert [m.content for m in app.sessions.search("引力")] == ["万有引力定律"]
    assert [m.content for m in app.sessions.search('"x^2-1" AND (')] == ["C++ x^2-1"]
    assert app.sessions.search("*\0 \ud83d") == []


def test_subscribers_hear_of_changes_and_may_read_the_store(app):
    heard = []
    unsubscribe = app.sessions.subscribe(lambda c: heard.append((c, len(app.sessions.load("s")))))
    app.session("s").append("user", "hi")
    app.sessions.clear("s")
    unsubscribe()
    app.session("s").append("user", "unheard")
    assert heard == [(Change("s", "updated"), 1), (Change("s", "deleted"), 0)]


def test_a_closed_store_says_so(home):
    with Satchel(home) as app:
        chat = app.session()
    with pytest.raises(StoreError, match="closed"):
        chat.append("user", "late")
