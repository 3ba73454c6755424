"""Keeps PostgreSQL's other roles out of the server's tables.

Hosts such as Supabase grant every new table to the roles of a public API. Row-level security with
no policy shows those no row, and does not bind the tables' owner.
"""

from sqlalchemy import Connection, text

# These lose their grants too, since the last bypasses row-level security, as TRUNCATE does.
_API_ROLES = text(
    "SELECT rolname FROM pg_roles"
    " WHERE rolname IN ('anon', 'authenticated', 'service_role') AND rolname <> current_user"
)
_SHUT_OUT = text("SELECT row_security_active(to_regclass('alembic_version'))")


def make_private(connection: Connection, *tables: str) -> None:
    """Every migration that creates a table calls this."""
    if connection.dialect.name != "postgresql":
        return
    roles = ", ".join(["PUBLIC", *connection.scalars(_API_ROLES)])
    for table in tables:
        connection.exec_driver_sql(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        connection.exec_driver_sql(f"REVOKE ALL ON {table} FROM {roles}")


def is_shut_out(connection: Connection) -> bool:
    """Whether this role would take a full database for an empty one."""
    return connection.dialect.name == "postgresql" and bool(connection.scalar(_SHUT_OUT))
