"""Real course files yield what their manifest says."""

import json
import os
import unicodedata
from pathlib import Path

import pytest

from satchel.documents import UnreadableFile, read_file
from satchel.documents.blocks import LARGEST, size
from tests.documents.makers import joined
from tests.documents.scanner import without_ocr

if not os.environ.get("SATCHEL_SAMPLE_DATA"):
    pytest.skip("SATCHEL_SAMPLE_DATA does not name the sample data", allow_module_level=True)

FOLDER = Path(os.environ["SATCHEL_SAMPLE_DATA"], "documents")
ENTRIES = json.loads((FOLDER / "manifest.json").read_text(encoding="utf-8"))["files"]


def comparable(text: str, entry: dict) -> str:
    space = "" if "with spaces removed" in entry["features"] else " "
    return space.join(unicodedata.normalize("NFKC", text).split())


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_a_sample_yields_what_the_manifest_says(entry):
    path = FOLDER / entry["file"]
    if "expected_refusal" in entry:
        with without_ocr(), pytest.raises(UnreadableFile, match=entry["expected_refusal"]):
            read_file(path)
        entry = entry | (entry.get("with_password") or {"must_contain": entry["with_ocr"]})
    passages = read_file(path, password=entry.get("password"))
    text = comparable(joined(passages), entry)

    assert max(size(passage.text) for passage in passages) <= LARGEST
    for phrase in entry["must_contain"]:
        assert comparable(phrase, entry) in text
    for phrase in entry.get("must_not_contain", []):
        assert comparable(phrase, entry) not in text
    for phrase, count in entry.get("exact_count", {}).items():
        assert text.count(comparable(phrase, entry)) == count
    places = [text.index(comparable(phrase, entry)) for phrase in entry.get("must_precede", [])]
    assert places == sorted(places)
