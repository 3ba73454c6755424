"""Long-term memory: facts with a history and a graph of entities, synced like everything else."""

from satchel.memory.generations import Snapshot
from satchel.memory.memory import Memory
from satchel.memory.records import (
    Edge,
    Fact,
    Imported,
    Listing,
    Maintained,
    Recalled,
    Remembered,
    Stats,
)

__all__ = [
    "Edge",
    "Fact",
    "Imported",
    "Listing",
    "Maintained",
    "Memory",
    "Recalled",
    "Remembered",
    "Snapshot",
    "Stats",
]
