"""Satchel's own export: JSON lines, between a header with the version and an end mark.

Each module holds one type of record: its shape, its writer and its reader. A type comes after
those that it refers to.
"""

from satchel.transfer.native.framing import Loader, lines

__all__ = ["Loader", "lines"]
