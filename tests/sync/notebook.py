"""The smallest application that replication can carry: notes in scopes, in a real SQLite file."""

import json
import sqlite3
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import create_engine, event
from sqlalchemy.dialects import sqlite

from satchel_sync import OWN_STREAM, Replica, metadata

NOTE = "note/1"
TYPED = "typed/1"  # a note that is urgent

# The simulation opens many files, and would spend a fifth of its time compiling the same SQL.
_DIALECT, _COMPILED = sqlite.dialect(dbapi=sqlite3), {}


def sqlite_engine(path: Path):
    engine = create_engine(f"sqlite:///{path}", connect_args={"timeout": 30})
    engine.dialect = _DIALECT
    engine.update_execution_options(compiled_cache=_COMPILED)

    @event.listens_for(engine, "connect")
    def configure(connection, _):
        for pragma in ("journal_mode = WAL", "synchronous = OFF", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


class Notebook:
    """Both the `HostDatabase` and the `StreamApplier` of its replica."""

    def __init__(self, folder: Path, kinds=(NOTE, TYPED)):
        self.folder = folder
        self.kinds = frozenset(kinds)
        folder.mkdir(exist_ok=True)
        is_new = not (folder / "notes.db").exists()
        self.engine = sqlite_engine(folder / "notes.db")
        if is_new:
            with self.write() as conn:
                metadata.create_all(conn, checkfirst=False)
                conn.exec_driver_sql("CREATE TABLE notes (id PRIMARY KEY, scope, counter, text)")
        self.replica = Replica(self, self, urgent=[TYPED])
        self.replica.apply_deferred()

    def add(self, *texts, scope="scope", kind=NOTE, stream=OWN_STREAM):
        with self.write() as conn:
            ops = [self.replica.record(conn, kind, scope, json.dumps(t), stream) for t in texts]
            if stream == OWN_STREAM:
                self.apply(conn, ops)
        return ops

    def delete(self, scope, stream=OWN_STREAM):
        with self.write() as conn:
            self.replica.erase(conn, [scope], stream)
        self.scrub()

    def texts(self):
        with self.read() as conn:
            rows = conn.exec_driver_sql("SELECT text FROM notes ORDER BY counter, id")
            return [json.loads(text) for (text,) in rows]

    def close(self):
        self.engine.dispose()

    def read(self):
        return self._transaction("BEGIN")

    def write(self):
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self):
        with self.engine.connect() as conn:
            conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def apply(self, conn, ops):
        # A plain INSERT, so that an op which comes twice fails the test.
        rows = [(op.id, op.scope, op.counter, op.payload) for op in ops]
        conn.exec_driver_sql("INSERT INTO notes VALUES (?, ?, ?, ?)", rows)

    def erase(self, conn, scopes):
        conn.exec_driver_sql("DELETE FROM notes WHERE scope = ?", [(scope,) for scope in scopes])

    @contextmanager
    def _transaction(self, begin):
        with self.engine.begin() as conn:
            conn.exec_driver_sql(begin)
            yield conn
