"""Course files in, passages out. Pure functions that know no database.

`formats` names a file's reader, the reader yields blocks, and `passages` packs them.
"""

from satchel.documents.files import find_files, is_stray_picture, read_bytes, read_file, split_text
from satchel.documents.formats import FORMAT_NAMES, MAX_FILE_BYTES
from satchel.documents.passages import Passage
from satchel.documents.refusals import UnreadableFile

__all__ = [
    "FORMAT_NAMES",
    "MAX_FILE_BYTES",
    "Passage",
    "UnreadableFile",
    "find_files",
    "is_stray_picture",
    "read_bytes",
    "read_file",
    "split_text",
]
