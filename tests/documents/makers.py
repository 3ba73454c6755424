"""Small PDF, DOCX and EPUB files, built for tests."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from hashlib import md5
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
from cryptography.hazmat.primitives.ciphers import Cipher

from satchel.documents import Passage, read_file

WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
_PASSWORD_PAD = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def docx(body: str, prolog: str = "", **parts: str) -> bytes:
    document = f"{prolog}<w:document {WORD}><w:body>{body}</w:body></w:document>"
    others = {f"word/{k}.xml": f"<w:{k} {WORD}>{xml}</w:{k}>" for k, xml in parts.items()}
    return zipped({"word/document.xml": document, **others})


def run(text: str, properties: str = "") -> str:
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content: str, properties: str = "") -> str:
    runs = content if content.startswith("<") else run(content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


def epub(chapters: Mapping[str, str], extras: Mapping[str, str] | None = None) -> bytes:
    """The spine has the chapters in the order given; the ZIP and the manifest sort them."""
    items = "".join(
        f'<item id="{name}" href="{name.replace(" ", "%20")}" media-type="application/xhtml+xml"/>'
        for name in sorted(chapters)
    )
    items += '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>' * (
        "book/toc.ncx" in (extras or {})
    )
    spine = "".join(f'<itemref idref="{name}"/>' for name in chapters)
    page = '<?xml version="1.0"?><html><head><title/></head><body>{}</body></html>'
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
            "book/a.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"book/{name}": page.format(chapters[name]) for name in sorted(chapters)},
            **(extras or {}),
        }
    )


class PdfText(NamedTuple):
    """A string on a PDF page. Character 1 is the fi ligature."""

    text: str
    y: float
    x: float = 72
    size: float = 10


def lines(*texts: str, top: float = 650, x: float = 72) -> list[PdfText]:
    return [PdfText(text, top - 12 * index, x) for index, text in enumerate(texts)]


def pdf(
    *pages: Sequence[PdfText],
    outline: Sequence[tuple[str, int]] = (),
    password: str | None = None,
    scanned: bool = False,
) -> bytes:
    """`outline` holds (title, page number); `scanned` covers each page with a picture."""
    first_page, first_mark = 5, 5 + 2 * len(pages)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>",
        f"<</First {first_mark} 0 R>>" if outline else "<<>>",
    ]
    key, security = _security(password) if password else (b"", "")
    for page in pages:
        number = len(objects) + 2
        content = "q 612 0 0 792 0 0 cm BI /W 1/H 1/BPC 8/CS/G ID x EI Q " * scanned + " ".join(
            f"BT /F {t.size} Tf {t.x} {t.y} Td ({t.text}) Tj ET" for t in page
        )
        if key:
            own_key = md5(key + number.to_bytes(5, "little")).digest()[:10]
            content = _rc4(own_key, content.encode()).decode("latin-1")
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {number} 0 R>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    for index, (title, number) in enumerate(outline, 1):
        following = f"/Next {first_mark + index} 0 R" if index < len(outline) else ""
        objects.append(
            f"<</Title({title})/Dest[{first_page + 2 * number - 2} 0 R/Fit]{following}>>"
        )
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{security}>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode("latin-1")


def _security(password: str) -> tuple[bytes, str]:
    """The key and trailer entries of PDF's oldest scheme, 40-bit RC4."""
    padded = (password.encode() + _PASSWORD_PAD)[:32]
    owner = _rc4(md5(padded).digest()[:5], padded)
    key = md5(padded + owner + b"\xff" * 4 + b"id").digest()[:5]
    user = _rc4(key, _PASSWORD_PAD)
    entries = f"/Filter/Standard/V 1/R 2/P -1/O<{owner.hex()}>/U<{user.hex()}>"
    return key, f"/Encrypt<<{entries}>>/ID[(id)(id)]"


def _rc4(key: bytes, data: bytes) -> bytes:
    return Cipher(ARC4(key), None).encryptor().update(data)


def read(path: Path, content: str | bytes, **options: str) -> list[Passage]:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(path, **options)


def joined(passages: Sequence[Passage]) -> str:
    return "\n\n".join(passage.text for passage in passages)


def heard(name, content):
    """The text with single line ends, and each warning as "place: message"."""
    warnings = []
    data = content.encode() if isinstance(content, str) else content
    passages = read_file(name, data=data, warn=lambda *told: warnings.append(": ".join(told)))
    return joined(passages).replace("\n\n", "\n"), warnings
