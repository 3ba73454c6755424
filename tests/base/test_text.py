"""Bytes become the text that was written, or an error that says why not."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.base.errors import InvalidInput
from satchel.base.text import (
    DECLARABLE,
    NotText,
    Undecodable,
    decode,
    decode_stream,
    read_text,
    without_controls,
)

CZECH = "Proč se těleso pohybuje?"
POLISH = "Siła działająca na ciało zmienia jego prędkość."
RUSSIAN = "Тело сохраняет состояние покоя, пока на него не подействует внешняя сила."
JAPANESE = "すべての物体は、外部から力を加えられない限り、静止している状態を続ける。"
UNICODE_FORMS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "¿Qué año es? Mañana."),
        ("cp1252", "Die Größe der Kräfte: 20 °C"),
        ("cp1252", "It’s “force” – not mass."),
        ("cp1252", "Ångström, Schrödinger, Poincaré and Muñoz met in São Paulo."),
        ("cp850", "Die Größe der Kräfte ändert sich für Körper."),
        ("cp1250", CZECH),
        ("cp1250", POLISH),
        ("iso8859_2", POLISH),
        ("cp1250", "Az erő és a tömeg határozza meg a gyorsulást."),
        ("cp1254", "Işığın hızı boşlukta değişmez ve çok büyüktür."),
        ("cp1251", RUSSIAN),
        ("koi8_r", RUSSIAN),
        ("iso8859_5", RUSSIAN),
        ("cp1253", "Ένα σώμα παραμένει ακίνητο όταν δεν ασκείται σε αυτό καμία δύναμη."),
        ("gb18030", "任何物体都要保持匀速直线运动或静止状态，直到外力迫使它改变运动状态为止。"),
        ("cp950", "任何物體都要保持等速直線運動或靜止狀態，直到外力迫使它改變運動狀態為止。"),
        ("cp932", JAPANESE + r" $\frac{a}{b}$ ~"),
        ("euc_jp", JAPANESE),
        ("iso2022_jp", JAPANESE),
        ("cp949", "모든 물체는 외부에서 힘이 작용하지 않는 한 정지 상태를 계속 유지한다."),
        *((form, CZECH) for form in UNICODE_FORMS),
    ],
)
def test_the_encoding_is_detected(encoding, text):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "BMI is mass ÷ height².",
        "ID3 grows a decision tree.",
        "x = a+AOk-b, and ~{<:Ky~}",
        "It\xa0flo\0ws 👨\u200d🎨",
        "\x1b[32mgreen\x1b[0m",
        '<meta charset="windows-1251">сила',
        "plain words\n" * 300_000 + "é",
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_utf8_that_looks_like_something_else_is_read_as_utf8(text):
    assert decode(text.encode(), among=DECLARABLE) == text
    assert "".join(decode_stream([text.encode()])) == text


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf8_is_never_misread(text):
    assert decode(text.encode()) == text
    assert "".join(decode_stream([text.encode()])) == text


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [("5 € l’œuf", "iso-8859-1", "cp1252"), ("5 €", "iso-8859-15", "iso8859_15")],
)
def test_a_declared_charset_is_read_as_a_browser_reads_it(text, label, encoding):
    page = f'<meta charset="{label}"><p>{text}'
    assert decode(page.encode(encoding), among=DECLARABLE) == page


def test_a_named_encoding_wins_except_over_a_byte_order_mark():
    assert decode(RUSSIAN.encode("cp1251"), "cp1252").startswith("Òåëî")
    assert decode("é".encode(), "cp1252") == "Ã©"
    for marked in ("utf-8-sig", "utf-16", "utf-32"):
        assert decode(CZECH.encode(marked), "cp1252") == CZECH


@pytest.mark.parametrize(
    ("text", "encoding"), [("Proč se těleso", "cp1250"), ("A naïve café.", "cp1252")]
)
def test_a_close_call_is_refused_with_the_right_encoding_among_the_candidates(text, encoding):
    with pytest.raises(Undecodable, match=f"ambiguous.*{encoding}"):
        decode(text.encode(encoding))


@pytest.mark.parametrize(
    "data",
    [
        "One\n".encode("utf-8-sig") + POLISH.encode("cp1250"),
        f"One\n{RUSSIAN[:-1]}".encode()[:-1],
    ],
    ids=["marked", "cut"],
)
def test_utf8_with_a_bad_byte_is_refused_by_line_rather_than_garbled(data):
    with pytest.raises(Undecodable, match="line 2: not UTF-8"):
        decode(data)


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (bytes(range(256)), None),
        (bytes(99), None),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None),
        (CZECH.encode("utf-16-le"), "cp1252"),
    ],
    ids=["noise", "zeros", "picture", "wide"],
)
def test_what_is_not_text_is_refused(data, encoding):
    with pytest.raises(NotText):
        decode(data, encoding)


@pytest.mark.parametrize("encoding", UNICODE_FORMS)
def test_a_stream_may_be_cut_inside_a_character(encoding):
    text = f"{CZECH} 🙂\n" * 200
    assert "".join(decode_stream(bytes([byte]) for byte in text.encode(encoding))) == text


def test_a_small_file_is_read_in_its_own_encoding_unless_one_is_required(tmp_path):
    (path := tmp_path / "notes.txt").write_bytes(f"One\r\n{POLISH}\r".encode("cp1250"))
    with pytest.raises(InvalidInput, match=r"notes\.txt: line 2: not UTF-8\. Save it as UTF-8"):
        read_text(path, "utf-8")
    assert read_text(path) == f"One\n{POLISH}\n"


def test_a_small_file_that_is_missing_or_too_large_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"notes\.txt.*Check the path"):
        read_text(path := tmp_path / "notes.txt")
    path.write_bytes(b"a" * ((1 << 20) + 1))
    with pytest.raises(InvalidInput, match=r"notes\.txt is over the limit of 1 MiB"):
        read_text(path)


def test_text_cannot_drive_the_terminal():
    assert without_controls("a\x1b[2J\u202eb\tc\n") == "a\ufffd[2J\ufffdb\tc\n"


def test_the_detector_is_loaded_only_when_there_are_bytes_to_read():
    code = "import sys, satchel.base.text; print(*sys.modules)"
    assert "chardet" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
