"""The server's side of replication: the log, and the HTTP routes over it."""

from satchel_sync.server.tables import metadata

__all__ = ["metadata"]
