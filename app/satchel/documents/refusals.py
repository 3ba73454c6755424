"""Why a file is not read."""

from pathlib import Path
from typing import Literal

from satchel.base.errors import InvalidInput

MIB = 1 << 20

Reason = Literal[
    "inaccessible",
    "unsupported",
    "empty",
    "too_large",
    "damaged",
    "scan",
    "locked",
    "wrong_password",
    "protected",
    "encoding",
]


class UnreadableFile(InvalidInput):
    """A file gave no passages. `reason` is for programs; the message has the cause and the fix."""

    def __init__(self, path: Path, reason: Reason, advice: str) -> None:
        super().__init__(path, reason, advice)
        self.path = path
        self.reason = reason
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.path}: {self.advice}"


class FileFault(Exception):
    """Raised by readers, which see bytes and no path; `read_file` adds the name."""

    def __init__(self, reason: Reason, advice: str) -> None:
        super().__init__(advice)
        self.reason = reason


def damaged(cause: str) -> FileFault:
    return FileFault("damaged", f"the file is damaged ({cause}). Export or download it again.")


def too_large(limit: str) -> FileFault:
    return FileFault("too_large", f"over the limit of {limit}. Split it into smaller files.")
