"""The server's side of replication: the log, and the HTTP routes over it."""

from satchel_sync.server.log import Log
from satchel_sync.server.router import routes
from satchel_sync.server.tables import metadata

__all__ = ["Log", "metadata", "routes"]
