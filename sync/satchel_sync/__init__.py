"""Replication of immutable ops between devices through a server's log. Knows no chat."""

from satchel_sync.errors import Offline, Refused, SyncError, TokenRefused
from satchel_sync.host import HostDatabase, StreamApplier
from satchel_sync.op import Op, new_id
from satchel_sync.remote import Identity, Remote, trusting, whoami
from satchel_sync.replica import OutboxEntry, Replica
from satchel_sync.sharing import followed, read_member
from satchel_sync.status import SyncStatus
from satchel_sync.streams import OWN_STREAM, Private, shared_stream, split_private, split_stream
from satchel_sync.syncer import Syncer
from satchel_sync.tables import metadata

__all__ = [
    "OWN_STREAM",
    "HostDatabase",
    "Identity",
    "Offline",
    "Op",
    "OutboxEntry",
    "Private",
    "Refused",
    "Remote",
    "Replica",
    "StreamApplier",
    "SyncError",
    "SyncStatus",
    "Syncer",
    "TokenRefused",
    "followed",
    "metadata",
    "new_id",
    "read_member",
    "shared_stream",
    "split_private",
    "split_stream",
    "trusting",
    "whoami",
]
