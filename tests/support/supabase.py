"""A PostgreSQL database with the roles and default privileges of a Supabase project."""

from contextlib import contextmanager

from sqlalchemy import NullPool, create_engine, make_url

API_ROLES = {"anon": "", "authenticated": "", "service_role": "BYPASSRLS"}
OWNER = "project_owner"  # no superuser, which would pass any check


def url_for(role, url):
    return make_url(url).set(username=role).render_as_string()


@contextmanager
def connected(url):
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as made:
        yield made


def supabase_database(postgres):
    """Create one, and return its owner's URL."""
    url, api = postgres.create_database(), ", ".join(API_ROLES)
    with connected(url) as admin:
        existing = set(admin.exec_driver_sql("SELECT rolname FROM pg_roles").scalars())
        for role, rights in (API_ROLES | {OWNER: ""}).items():
            if role not in existing:
                admin.exec_driver_sql(f"CREATE ROLE {role} LOGIN {rights}")
        admin.exec_driver_sql(f"GRANT CREATE ON SCHEMA public TO {OWNER}")
        for kind in ("TABLES", "SEQUENCES", "FUNCTIONS"):
            admin.exec_driver_sql(
                f"ALTER DEFAULT PRIVILEGES FOR ROLE {OWNER} IN SCHEMA public"
                f" GRANT ALL ON {kind} TO {api}"
            )
    return url_for(OWNER, url)


def open_tables(url):
    """The tables without row-level security, and whatever is granted to any but its owner."""
    query = """
        SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
        AND (relkind = 'r' AND NOT relrowsecurity
             OR EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner))
    """
    with connected(url) as connection:
        return set(connection.exec_driver_sql(query).scalars())
