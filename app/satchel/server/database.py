"""Opening the server's database, on SQLite or PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import Session

from satchel.base.databases import migrate, sqlite_engine
from satchel.base.errors import ConfigError, StoreError
from satchel.server.access_queries import is_shut_out

MIGRATIONS = Path(__file__).parent / "migrations"
_FORMS = "Use sqlite:///path/to/server.db or postgresql+psycopg://user:password@host/database."


def default_url(home: Path) -> str:
    return URL.create("sqlite", database=str(home / "server.db")).render_as_string()


@contextmanager
def open_database(url: str) -> Iterator[Engine]:
    """An engine on a database that is migrated. Its errors leave the block as `StoreError`."""
    engine = _engine(url)
    try:
        _check_role(engine)
        migrate(engine, MIGRATIONS)
        yield engine
    except (DBAPIError, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        shown = engine.url.set(query={}).render_as_string(hide_password=True)
        raise StoreError(f"Cannot use the database {shown}: {cause}. Check --db.") from None
    finally:
        engine.dispose()


@contextmanager
def reading(engine: Engine) -> Iterator[Session]:
    """A session that takes no write lock."""
    with (
        engine.connect().execution_options(read_only=True) as connection,
        Session(connection) as session,
    ):
        yield session


def _check_role(engine: Engine) -> None:
    with engine.connect() as connection:
        if is_shut_out(connection):
            raise StoreError(
                f"Row-level security hides the server's tables from {engine.url.username}. "
                "Connect as their owner, or make this role a member of it: GRANT owner TO role."
            )


def _engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ConfigError(f"The database URL cannot be read. {_FORMS}") from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite(Path(str(url.database)).expanduser())
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgresql(url)
    raise ConfigError(f"The server keeps its data in an SQLite file or in PostgreSQL. {_FORMS}")


def _sqlite(path: Path) -> Engine:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # it will hold every account's conversations
    except OSError as error:
        raise StoreError(f"Cannot create {path}: {error.strerror}. Check --db.") from None
    return sqlite_engine(path)


def _postgresql(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query}),
            # Hosted databases sit behind transaction poolers, which lose prepared statements.
            connect_args={"prepare_threshold": None},
            pool_size=10,
            max_overflow=10,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise ConfigError("PostgreSQL needs psycopg. Install Satchel's extra `postgres`.") from None
