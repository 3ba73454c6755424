"""Questions made from a topic's passages, by rule or by a backend. Pure functions."""

from satchel.tutor.writing.replies import read_written
from satchel.tutor.writing.request import GRAMMAR, writing_prompt
from satchel.tutor.writing.rules import by_rule

__all__ = ["GRAMMAR", "by_rule", "read_written", "writing_prompt"]
