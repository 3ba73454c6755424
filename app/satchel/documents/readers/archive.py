"""The ZIP container of a DOCX or EPUB file, read within limits."""

import io
import zipfile

from satchel.documents.readers.trees import Element, parse_xml
from satchel.documents.refusals import MIB, FileFault, damaged, too_large

MAX_MEMBERS = 20_000
MAX_UNZIPPED_BYTES = 400 * MIB
MAX_MARKUP_BYTES = 50 * MIB


class Archive:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile:
            raise damaged("it is cut short, or not what its name says") from None
        members = self._zip.infolist()
        if len(members) > MAX_MEMBERS:
            raise too_large(f"{MAX_MEMBERS:,} zipped parts")
        if sum(member.file_size for member in members) > MAX_UNZIPPED_BYTES:
            raise too_large(f"{MAX_UNZIPPED_BYTES // MIB} MiB unzipped")
        # Files made on Windows and macOS get the case of their own links wrong.
        self._members = {member.filename.lower(): member for member in members}
        self._allowance = MAX_MARKUP_BYTES

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def read(self, name: str) -> bytes:
        if (member := self._members.get(name.lower())) is None:
            raise damaged(f"its part {name[:100]!r} is missing")
        if member.flag_bits & 1:
            raise FileFault("protected", "the file is encrypted. Save a copy without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged("its compression is not the format's")  # and has no bound on memory
        self._allowance -= member.file_size
        if self._allowance < 0:
            raise too_large(f"{MAX_MARKUP_BYTES // MIB} MiB of unzipped text")
        with self._zip.open(member) as file:
            return file.read(member.file_size + 1)  # bounded, in case the stated size is false

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name))
