"""A pack's file: what is written is read back, and whatever else is refused before it is read."""

import io
import zlib

import pytest
from pydantic import BaseModel

from satchel_sync import wire
from satchel_sync.errors import BadPack
from satchel_sync.packs import sealed
from satchel_sync.packs.sealed import PackKind, PackReader, PackWriter

SECRET = b"a secret"


class Note(BaseModel):
    text: str


def written(*texts, chunks=()):
    writer = PackWriter(file := io.BytesIO(), PackKind.WORK, SECRET)
    writer.records(Note(text=text) for text in texts)
    writer.chunks(chunks)
    writer.finish()
    return file.getvalue()


def opened(data, secret=SECRET):
    return PackReader(io.BytesIO(data), secret)


def test_sections_come_back_as_they_were_written():
    reader = opened(data := written("private", "光", chunks=[b"one", b"two"]))
    assert [note.text for note in reader.records(Note)] == ["private", "光"]
    assert list(reader.chunks()) == [b"one", b"two"]
    assert b"one" not in data
    assert data != written("private", "光", chunks=[b"one", b"two"])


def test_a_pack_that_is_cut_anywhere_is_refused():
    data = written("a", chunks=[b"b"])
    for size in range(len(data)):
        with pytest.raises(BadPack, match="cut off"):
            opened(data[:size])


def test_a_change_of_any_byte_is_refused():
    data = written("a", chunks=[b"b"])
    for at in range(len(data)):
        with pytest.raises(BadPack, match=r"damaged|cut off"):
            opened(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    with pytest.raises(BadPack, match="altered"):
        opened(data + b"\0")


def test_a_pack_cannot_be_turned_around_or_have_its_records_swapped():
    data = written(chunks=[b"1", b"2"])
    header = sealed.read_header(io.BytesIO(data))
    turned = data.replace(header.encode(), header._replace(kind=PackKind.ANSWER).encode())
    swapped = data[:-88] + data[-65:-42] + data[-88:-65] + data[-42:]
    for forged in (turned, swapped):
        with pytest.raises(BadPack, match="altered"):
            opened(forged)


def test_a_pack_from_a_newer_version_says_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sealed, "VERSION", sealed.VERSION + 1)
        data = written("a")
    with pytest.raises(BadPack, match="newer version"):
        opened(data)


def test_a_record_that_unzips_too_far_is_refused_but_repetitive_text_is_not(monkeypatch):
    text = "a" * 2_000_000
    assert [note.text for note in opened(written(text)).records(Note)] == [text]
    with monkeypatch.context() as patch:
        patch.setattr(wire, "gzip", lambda _: zlib.compress(text.encode(), wbits=31))
        data = written("")
    with pytest.raises(BadPack, match="unzips to far more"):
        opened(data)
