"""A new store is made in one step, and must be what the migrations would have made."""

from satchel.store.database import MIGRATIONS
from tests.store.blank import created, migrated, statements


def test_a_new_store_is_the_same_as_a_migrated_one(tmp_path):
    def settings(db):
        names = db.execute("SELECT name FROM sqlite_master ORDER BY name").fetchall()
        index = db.execute("SELECT * FROM search_fts_config").fetchall()
        return names, index, db.execute("PRAGMA user_version").fetchall()

    with migrated(tmp_path) as slow, created(tmp_path / "new.db", MIGRATIONS) as quick:
        assert sorted(statements(quick)) == sorted(statements(slow))
        assert settings(quick) == settings(slow)


def test_a_new_store_needs_no_migration():
    newest = max(MIGRATIONS.glob("versions/0*.py")).name.split("_")[0]
    stamp = f"INSERT INTO alembic_version VALUES ('{newest}')"
    assert stamp in (MIGRATIONS / "blank.sql").read_text(), "Run `python -m tests.store.blank`."


def test_each_new_store_has_an_identity_of_its_own(tmp_path):
    def identity(name):
        with created(tmp_path / name, MIGRATIONS) as db:
            return db.execute("SELECT * FROM memory_identity").fetchone()

    assert identity("one.db") != identity("two.db")
