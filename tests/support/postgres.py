"""A PostgreSQL of the tests' own, and the fixtures that run a test on both databases."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

NOT_INSTALLED = "PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql"


def find_binaries() -> Path | None:
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((initdb.parent for initdb in debian), default=None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    """A throwaway cluster on loopback, running for the length of a `with` block."""

    def __init__(self, binaries: Path, *, durable: bool = False):
        self._binaries = binaries
        self._fsync = "on" if durable else "off"
        self._port = free_port()
        # PostgreSQL refuses to run as root, and pytest's own folders are closed to other users.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="satchel-postgres-"))

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=satchel", "--auth=trust", "--encoding=UTF8", "--no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self._port}\nlisten_addresses = '127.0.0.1'\nfsync = {self._fsync}\n"
                "unix_socket_directories = ''\nmax_connections = 200\n"
            )
        self._run("pg_ctl", "start", "--wait", "--log=server.log")
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")
        shutil.rmtree(self._folder)

    def create_database(self) -> str:
        """Create an empty database and return its SQLAlchemy URL."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        address = f"satchel@127.0.0.1:{self._port}"
        with psycopg.connect(f"postgresql://{address}/postgres", autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://{address}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, "--pgdata=data", *arguments],
            cwd=self._folder,
            user=self._user,
            env={**os.environ, "LC_ALL": "C"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="psycopg is not installed: add the extra 'postgres'")
    binaries = find_binaries()
    if binaries is None:
        pytest.skip(NOT_INSTALLED)
    with Postgres(binaries) as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """The URL of an empty database: the test runs once on SQLite and once on PostgreSQL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'server.db'}"
    return request.getfixturevalue("postgres").create_database()
