"""Migrations, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import exc

from satchel.base.errors import ConfigError, StoreError, StoreTooNew
from satchel.server import tables
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from satchel_sync import server as sync_server
from tests.server.conftest import whoami
from tests.support.postgres import free_port
from tests.support.server import ServerProcess
from tests.support.supabase import API_ROLES, connected, open_tables, supabase_database, url_for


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


def test_no_table_is_open_to_a_hosts_own_api(postgres):
    """A migration that creates a table must call `make_private`."""
    url = supabase_database(postgres)
    with connected(url) as owner:
        owner.exec_driver_sql("CREATE TABLE the_hosts_own (id int)")
    with open_database(url) as engine:
        token = Accounts(engine).issue("learner")
    with open_database(url) as engine:
        assert Accounts(engine).owner(token) == "learner"

    assert open_tables(url) == {"the_hosts_own"}
    for role in API_ROLES:
        with connected(url_for(role, url)) as api, pytest.raises(exc.DBAPIError, match="denied"):
            api.exec_driver_sql("SELECT * FROM tokens")


def test_a_role_that_is_granted_the_tables_sees_no_row_and_is_told_why(postgres):
    url = supabase_database(postgres)
    with open_database(url) as engine:
        Accounts(engine).issue("learner")
    with connected(url) as owner:
        owner.exec_driver_sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO anon")

    with connected(url_for("anon", url)) as api:
        assert api.exec_driver_sql("SELECT * FROM tokens").all() == []
    with pytest.raises(StoreError, match="their owner"), open_database(url_for("anon", url)):
        pass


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
