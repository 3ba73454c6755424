"""Taking purged facts out of the files, once their rows are gone."""

import shutil
import sqlite3
from contextlib import closing

from satchel.errors import StoreError
from satchel.memory import generations
from satchel.memory.search import graphs_folder
from satchel.migrating import BUSY_SECONDS
from satchel.store.database import Database


def wipe_traces(db: Database) -> None:
    shutil.rmtree(graphs_folder(db.path), ignore_errors=True)
    if generations.published(generations.folder_of(db.path)):
        generations.publish(db, keep=1)
    vacuum(db)


def vacuum(db: Database) -> None:
    """Rewrite the store. `secure_delete` misses the copies that rebalancing pages leaves."""
    try:
        with closing(sqlite3.connect(db.path, BUSY_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA wal_autocheckpoint = 0")  # `scrub` does it under the lock
            connection.execute("VACUUM")
    except sqlite3.Error as error:
        raise StoreError(
            f"Cannot compact {db.path}: {error}. It needs twice its size in free space. "
            "Then run: satchel memory maintain compact"
        ) from error
    db.scrub()
