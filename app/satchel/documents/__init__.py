"""Course files in, passages out. Pure functions that know no database.

Each format's reader yields blocks, and `passages` packs them.
"""

from satchel.documents.finding import find_files
from satchel.documents.passages import Passage
from satchel.documents.reading import read_file, split_text
from satchel.documents.refusals import UnreadableFile

__all__ = ["Passage", "UnreadableFile", "find_files", "read_file", "split_text"]
