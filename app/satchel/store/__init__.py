"""The local SQLite store of sessions and messages."""
