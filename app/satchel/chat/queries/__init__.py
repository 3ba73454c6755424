"""The chat's SQL. A damaged row is reported and skipped.

What runs for every message or turn is the driver's own SQL, which the append, sync and turn
benchmarks need. The rest goes through the tables' models.
"""

from satchel.chat.queries.across import (
    Indexable,
    find_message,
    header,
    headers,
    messages_after,
    messages_at,
    numbered,
    scopes_citing,
    sessions_with,
    thread_ends,
)
from satchel.chat.queries.view import TITLE, SessionPreview, SessionView

__all__ = [
    "TITLE",
    "Indexable",
    "SessionPreview",
    "SessionView",
    "find_message",
    "header",
    "headers",
    "messages_after",
    "messages_at",
    "numbered",
    "scopes_citing",
    "sessions_with",
    "thread_ends",
]
