"""Migrations, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from satchel.base.errors import ConfigError, StoreError, StoreTooNew
from satchel.server import tables
from satchel.server.database import open_database
from satchel_sync import server as sync_server
from tests.server.conftest import whoami
from tests.support.postgres import free_port
from tests.support.server import ServerProcess


def test_the_migrations_build_exactly_the_tables(database_url):
    with open_database(database_url) as engine, engine.connect() as connection:
        context = MigrationContext.configure(connection)

        assert compare_metadata(context, [tables.metadata, sync_server.metadata]) == []


def test_replicas_can_start_together_on_an_empty_database(database_url, tmp_path):
    replicas = [ServerProcess(tmp_path, db=database_url) for _ in range(3)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        list(pool.map(stack.enter_context, replicas))
        token = replicas[0].add_user("learner")

        assert len({whoami(replica, token).json()["server_id"] for replica in replicas}) == 1


def test_a_newer_database_is_refused(database_url):
    with open_database(database_url) as engine, engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(StoreTooNew, match="Upgrade"), open_database(database_url):
        pass


@pytest.mark.parametrize("url", ["server.db", "sqlite://", "mysql://user:secret@127.0.0.1/db"])
def test_an_unusable_url_is_answered_with_the_right_forms(url):
    with pytest.raises(ConfigError, match="sqlite:///") as caught, open_database(url):
        pass
    assert "secret" not in str(caught.value)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("My notes. " * 50)

    with pytest.raises(StoreError, match="not a database"), open_database(f"sqlite:///{notes}"):
        pass
    assert notes.read_text() == "My notes. " * 50


def test_a_database_out_of_reach_is_named_without_its_password():
    pytest.importorskip("psycopg")
    url = f"postgres://user:secret@127.0.0.1:{free_port()}/db"

    with pytest.raises(StoreError, match=r"user:\*\*\*@") as caught, open_database(url):
        pass
    assert "secret" not in str(caught.value)
