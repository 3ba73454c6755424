"""Why a file is not read, and the limits on what is."""

from pathlib import Path
from typing import Literal

from satchel.base.errors import InvalidInput

MIB = 1 << 20
MAX_FILE_BYTES = 200 * MIB
MAX_TEXT_BYTES = 20 * MIB
MAX_UNZIPPED_BYTES = 400 * MIB
MAX_MARKUP_BYTES = 50 * MIB
MAX_MEMBERS = 20_000
MAX_PAGES = 5_000
MAX_FILES = 10_000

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

    def __str__(self) -> str:
        return f"{self.path}: {self.args[2]}"


class Refusal(Exception):
    """Raised by readers, which see bytes and no path; `read_file` adds the name."""

    def __init__(self, reason: Reason, advice: str) -> None:
        super().__init__(advice)
        self.reason = reason


def damaged(cause: str) -> Refusal:
    return Refusal("damaged", f"the file is damaged ({cause}). Export or download it again.")


def too_large(limit: str) -> Refusal:
    return Refusal("too_large", f"over the limit of {limit}. Split it into smaller files.")
