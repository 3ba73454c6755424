"""Opening a database, on the device or the server: SQLite's settings and Alembic's migrations."""

import os
import sqlite3
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any, cast
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError

from satchel.base.errors import StoreError, StoreTooNew
from satchel.base.keys import StoreKey

BUSY_SECONDS = 30.0
_POSTGRES_MIGRATION_LOCK = 0x5A7C4E1
_SETTINGS = (
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS, a plain fsync leaves a commit in the drive's cache
    "checkpoint_fullfsync=ON",
    "secure_delete=ON",
    "foreign_keys=ON",
)


def sqlcipher() -> ModuleType:
    """The driver of locked stores, which has the interface of `sqlite3` but none of its classes."""
    try:
        from sqlcipher3 import dbapi2
    except ImportError:
        raise StoreError(
            "A locked store needs SQLCipher, which is not installed. "
            "Install Satchel's `lock` extra, as in: pip install '.[lock]'"
        ) from None
    module: ModuleType = dbapi2
    return module


def driver_errors(*more: type[Exception]) -> tuple[type[Exception], ...]:
    """For an `except` clause, which calls this only once there is an error."""
    cipher = sys.modules.get("sqlcipher3")
    return (DBAPIError, sqlite3.Error, *([cipher.Error] if cipher else []), *more)


def connect(
    target: Path | str, key: StoreKey | None, *, cipher: bool = False, **options: Any
) -> sqlite3.Connection:
    """With `cipher`, it can attach a locked database even where its own is plain."""
    # The driver's own transactions start too late, and lose updates.
    options |= {"isolation_level": None, "check_same_thread": False}
    if not (key or cipher):
        return cast(sqlite3.Connection, sqlite3.connect(target, **options))
    driver: sqlite3.Connection = sqlcipher().connect(str(target), **options)
    driver.execute("PRAGMA cipher_log_level=NONE")  # or it prints what it also raises
    if key:
        driver.execute(f'PRAGMA key="{key.literal}"')
    driver.execute("PRAGMA temp_store=MEMORY")  # temporary files are not encrypted
    return driver


def read_only_uri(path: Path, option: str) -> str:
    """Not `as_uri`, whose form for a network share of Windows SQLite refuses."""
    return f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode=ro&{option}=1"


def bare_engine(target: Path | str, key: StoreKey | None, **options: Any) -> Engine:
    """No pool and none of the settings, for a file that is written once and then only read."""
    return create_engine(
        "sqlite://",
        creator=lambda: connect(target, key, **options),
        module=sqlcipher() if key else sqlite3,
        poolclass=NullPool,
    )


def sqlite_engine(path: Path, key: StoreKey | None = None) -> Engine:
    """A durable engine whose transactions start with `BEGIN IMMEDIATE`.

    A connection with `execution_options(read_only=True)` starts them without the write lock.
    """
    return _engine(path, str(path), key, max_overflow=-1)


def sqlite_onlooker(path: Path, key: StoreKey | None) -> Engine:
    """An engine that reads a database in WAL mode and writes nothing, not even the WAL's index."""
    return _engine(path, read_only_uri(path, "readonly_shm"), key, uri=True, poolclass=NullPool)


def _engine(
    path: Path, target: str, key: StoreKey | None, *, uri: bool = False, **pooling: Any
) -> Engine:
    def durable() -> sqlite3.Connection:
        driver = connect(target, key, timeout=BUSY_SECONDS, uri=uri)
        try:
            for setting in _SETTINGS:
                driver.execute(f"PRAGMA {setting}")
        except BaseException:
            driver.close()  # or it would keep its locks until it is collected
            raise
        return driver

    url = URL.create("sqlite", database=str(path))
    module = sqlcipher() if key else sqlite3
    engine = create_engine(url, creator=durable, module=module, hide_parameters=True, **pooling)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        read_only = connection.get_execution_options().get("read_only")
        connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")

    return engine


def migrate(engine: Engine, migrations: Path) -> None:
    """Bring a database to the newest revision in `migrations/versions`, or refuse it untouched.

    Files are named `<revision>_<subject>.py`, so that Alembic, which is slow to import, is needed
    only when there is work. Each `upgrade` is handed its operations, since Alembic's own `op` is
    one global. So threads and processes may all do this at the same time.

    A new SQLite database starts from `blank.sql`, if there is one: what the migrations add up to.
    """
    known = _known(migrations)
    with engine.connect().execution_options(read_only=True) as connection:
        current = _revision(connection, known)
    if engine.dialect.name == "sqlite":
        _use_wal(engine)
        if current is None and (blank := migrations / "blank.sql").exists():
            current = _create(engine, blank, known)
    if current == known[-1]:
        return
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(migrations)
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_MIGRATION_LOCK})")
        context = MigrationContext.configure(connection)
        due = scripts.iterate_revisions("head", _revision(connection, known))
        for script in reversed(list(due)):
            script.module.upgrade(Operations(context))
        context.stamp(scripts, "head")


def check_current(connection: Connection, migrations: Path) -> bool:
    """Whether the database needs no migration. Refuses one that is too new."""
    known = _known(migrations)
    return _revision(connection, known) == known[-1]


def _create(engine: Engine, blank: Path, known: list[str]) -> str | None:
    with engine.begin() as connection:
        if _revision(connection, known) is None:  # another process may have come first
            for statement in blank.read_text(encoding="utf-8").split(";\n\n"):
                connection.exec_driver_sql(statement)
        return _revision(connection, known)


def _known(migrations: Path) -> list[str]:
    return sorted(path.name.split("_")[0] for path in migrations.glob("versions/[0-9]*.py"))


def _revision(connection: Connection, known: list[str]) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found is not None and found not in known:
        raise StoreTooNew(
            f"The database {connection.engine.url.database} has format {found}, and this Satchel "
            f"knows formats up to {known[-1]}. Nothing was changed. Upgrade Satchel to open it."
        )
    return None if found is None else str(found)


def _use_wal(engine: Engine) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    with engine.connect() as connection:
        while True:
            try:
                connection.connection.cursor().execute("PRAGMA journal_mode=WAL")
                return
            except driver_errors() as error:
                # This pragma ignores the busy timeout when two processes create one store.
                is_busy = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
