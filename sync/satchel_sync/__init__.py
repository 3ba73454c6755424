"""Replication: ops, outbox, syncer, wire format and server log. Knows no chat."""
