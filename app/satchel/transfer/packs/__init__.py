"""Packs and kits as files. What a pack says to a server is in `satchel_sync.packs`."""
