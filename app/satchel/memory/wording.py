"""All the text that a model reads: the recall block, and what the tools say of themselves."""

import re
from collections.abc import Sequence

from satchel.memory.records import Edge, Fact

HEADING = "## Memory"
BYTES_PER_TOKEN = 3  # cautious for English, and about right for Chinese

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def block(facts: Sequence[Fact], edges: Sequence[Edge], token_budget: int) -> tuple[str, bool]:
    """The lines that fit the budget, best first, and whether any did not."""
    lines = [*map(fact_line, facts), *map(edge_line, edges)]
    room = token_budget * BYTES_PER_TOKEN - len(HEADING)
    kept = []
    for line in lines:
        if (size := len(line.encode()) + 1) <= room:
            kept.append(line)
            room -= size
    return "\n".join([HEADING, *kept]) if kept else "", len(kept) < len(lines)


def fact_line(fact: Fact) -> str:
    since = fact.valid_from.date()
    notes = [f"{since} to {fact.valid_to.date()}" if fact.valid_to else f"since {since}"]
    if fact.conflicts:
        notes.append("conflicts with " + ", ".join(f"f{id}" for id in fact.conflicts))
    subject = f"{fact.entity}: " if fact.entity else ""
    tags = "".join(f" #{tag}" for tag in fact.tags)
    return _one_line(f"- [f{fact.id}] {subject}{fact.text} ({'; '.join(notes)}){tags}")


def edge_line(edge: Edge) -> str:
    source = f"[f{edge.provenance}] " if edge.provenance else ""
    return _one_line(f"- {source}{edge.src} -{edge.rel}-> {edge.dst}")


def _one_line(text: str) -> str:
    """So that a fact cannot pose as several lines, or as the end of the block."""
    return _BREAKS.sub(" ", text).encode(errors="replace").decode()
