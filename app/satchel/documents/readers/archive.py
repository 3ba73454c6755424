"""The ZIP container of an Office, OpenDocument or EPUB file, read within limits."""

import io
import posixpath
import re
import zipfile
from urllib.parse import unquote

from satchel.documents.readers.trees import Element, parse_xml
from satchel.documents.refusals import MIB, FileFault, damaged, too_large

MAX_MEMBERS = 20_000
MAX_UNZIPPED_BYTES = 400 * MIB
MAX_MARKUP_BYTES = 50 * MIB

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+<")


class Archive:
    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile:
            raise damaged("it is cut short, or not what its name says") from None
        self._data = data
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
        self._spend(member)
        return self._unzipped(member)

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name))

    def links(self, name: str, kind: str) -> dict[str, str]:
        """The parts of one kind, such as "worksheet", to which an Office part refers, by id."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id", ""): posixpath.normpath(target).lstrip("/")
            for link in (self.xml(listing) if listing in self else ())
            if link.get("Type", "").endswith(f"/{kind}") and link.get("TargetMode") != "External"
            if (target := posixpath.join(folder, unquote(link.get("Target", ""))))
        }

    def for_library(self) -> io.BytesIO:
        """The file, once every part has been held to the limits, which libraries do not keep."""
        for member in self._zip.infolist():
            part = self._unzipped(member)
            if _MARKUP.match(part):
                self._spend(member)
                is_picture = member.filename.lower().endswith(".svg")  # and is never parsed
                if b"<!ENTITY" in part.replace(b"\0", b"") and not is_picture:
                    raise damaged("it uses XML entities, which are not expanded")
        self._allowance = MAX_MARKUP_BYTES  # for the parts that the reader reads again itself
        return io.BytesIO(self._data)

    def _spend(self, member: zipfile.ZipInfo) -> None:
        self._allowance -= member.file_size
        if self._allowance < 0:
            raise too_large(f"{MAX_MARKUP_BYTES // MIB} MiB of unzipped text")

    def _unzipped(self, member: zipfile.ZipInfo) -> bytes:
        if member.flag_bits & 1:
            raise FileFault("protected", "the file is encrypted. Save a copy without a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged("its compression is not the format's")  # and has no bound on memory
        with self._zip.open(member) as file:
            return file.read(member.file_size + 1)  # bounded, in case the stated size is false


def office_archive(data: bytes, program: str, suffix: str) -> Archive:
    """Office keeps a file with a password in the same container as its old formats."""
    if data.startswith(_COMPOUND_FILE):
        raise FileFault(
            "protected",
            f"the file has a password or is an old {suffix[:-1]}."
            f" Save it from {program} as {suffix} without one.",
        )
    return Archive(data)
