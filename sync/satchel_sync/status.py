"""What an application can know about syncing."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Health:
    """How the last attempt to sync ended."""

    online: bool = False
    paused: bool = False
    last_error: str | None = None


@dataclass(frozen=True, slots=True)
class SyncStatus:
    online: bool  # the last attempt reached the server
    pending: int  # ops waiting to be sent
    parked: int  # ops that the server rejected, kept until they are retried
    last_error: str | None
    paused: bool  # the server refuses the token; nothing moves until there is a good one
    pulled: int  # how many of the server's ops this device has
    total: int  # how many the server had when last asked; above `pulled` during a first sync
    # When a sync last ended level with the server. Statuses that differ only in this are equal.
    last_synced_at: datetime | None = field(default=None, compare=False)
