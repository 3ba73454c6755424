"""Which of the files in a teacher's folder are course material."""

import os
from collections.abc import Sequence
from pathlib import Path

from satchel.base.errors import InvalidInput
from satchel.documents import FORMAT_NAMES, find_files, is_stray_picture
from satchel.documents.formats import conversion_of, format_of
from satchel.tutor.records import FileWarning

_GIVES_AWAY = (
    "It holds questions and their answers, which the tutor would quote. Add it with"
    " `satchel quiz add`, or name the file itself to add it as material."
)


def course_files(
    paths: Sequence[str | os.PathLike[str]], encoding: str | None
) -> tuple[list[Path], list[FileWarning]]:
    """At least one, and why others were passed over. A file that is itself named always counts."""
    found, named = find_files(paths), set(map(Path, paths))
    readable = (file for file in found if format_of(file) and not is_stray_picture(file, ()))
    converted = {file.with_suffix("") for file in readable}
    files, warnings = [], []
    for file in found:
        if file in named or not (reason := _objection(file, encoding)):
            files.append(file)
        elif format_of(file) or file.with_suffix("") not in converted:
            warnings.append(FileWarning(str(file), "", f"The file was left out. {reason}"))
    if not files:
        nothing = f"{', '.join(map(str, paths))} holds no {FORMAT_NAMES}."
        raise InvalidInput("\n".join(f"{w.path}: {w.message}" for w in warnings) or nothing)
    return files, warnings


def _objection(file: Path, encoding: str | None) -> str | None:
    from satchel.tutor.question_files import is_question_table

    return _GIVES_AWAY if is_question_table(file, encoding) else conversion_of(file)
