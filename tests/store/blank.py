"""Writes the store's `blank.sql` from its migrations: `python -m tests.store.blank`."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from satchel.base.databases import migrate, sqlite_engine
from satchel.store.database import MIGRATIONS

HEAD = (
    "-- What the migrations make of an empty store. Written by `python -m tests.store.blank`.\n\n"
)
RANDOM = {
    "memory_identity": "lower(hex(randomblob(16)))",
    "draft_key": "lower(hex(randomblob(32)))",
}


def created(path, migrations):
    engine = sqlite_engine(path)
    migrate(engine, migrations)
    engine.dispose()
    return closing(sqlite3.connect(path))


def migrated(folder):
    """A store that went through every migration."""
    shutil.copytree(MIGRATIONS / "versions", folder / "versions")
    return created(folder / "migrated.db", folder)


def statements(db):
    """SQLite makes its own tables, and those behind a virtual one, by itself."""
    kinds = {row[1]: row[2] for row in db.execute("PRAGMA table_list") if "sqlite_" not in row[1]}
    query = "SELECT name, tbl_name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
    # Alembic adds a table's indexes in no fixed order.
    rows = sorted(db.execute(query), key=lambda row: row[0] if row[0] != row[1] else "")
    for name, table, sql in rows:
        if kinds.get(table, "shadow") == "shadow":
            continue
        yield "\n".join(line.rstrip() for line in sql.expandtabs(4).splitlines())
        if kinds.get(name) == "table":
            for row in db.execute(f"SELECT * FROM {name}"):
                values = (db.execute("SELECT quote(?)", [each]).fetchone()[0] for each in row)
                yield f"INSERT INTO {name} VALUES ({RANDOM.get(name) or ', '.join(values)})"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, migrated(Path(folder)) as db:
        (MIGRATIONS / "blank.sql").write_text(HEAD + ";\n\n".join(statements(db)) + ";\n")
