"""Course files in, passages out. Pure functions that know no database.

Each format's reader yields blocks, and `passages` packs them.
"""

from satchel.tutor.extraction.finding import find_files
from satchel.tutor.extraction.passages import Passage
from satchel.tutor.extraction.reading import read_file, split_text
from satchel.tutor.extraction.refusals import UnreadableFile

__all__ = ["Passage", "UnreadableFile", "find_files", "read_file", "split_text"]
