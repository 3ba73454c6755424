"""Long-term memory: facts with a history and a graph of entities, synced like everything else."""

from satchel.memory.memory import Memory
from satchel.memory.records import Edge, Fact, Recalled, Remembered

__all__ = ["Edge", "Fact", "Memory", "Recalled", "Remembered"]
