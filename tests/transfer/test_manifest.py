"""Claude's newer export, which starts as a list of links."""

import json

import pytest

from satchel import InvalidInput
from tests.support.provider import MockProvider
from tests.transfer.exports import claude, zipped


def manifest(link="https://claude.example/export/one-use"):
    files = [
        {"batch_index": 0, "category": name, "part": 0, "filename": f"{name}-000.zip"}
        for name in ("light_metadata", "conversations")
    ]
    listed = [each | {"export_url": link} for each in files]
    return json.dumps({"instructions": "…", "total_files": 2, "data_files": listed}, indent=2)


@pytest.mark.parametrize("packed", [False, True])
def test_a_manifest_is_explained_and_its_links_are_neither_opened_nor_shown(app, file_of, packed):
    with MockProvider() as host:
        opened = []
        host.pages = lambda: opened.append(True) or {}
        text = manifest(f"{host.base_url}/one-use")
        with pytest.raises(InvalidInput, match=r"manifest of a Claude.*-000\.zip") as caught:
            app.data.import_(file_of(zipped({"renamed.json": text}) if packed else text.encode()))
    assert "one-use" not in str(caught.value)
    assert not opened


def test_a_folder_with_the_manifest_is_explained_until_it_has_the_conversations(app, tmp_path):
    (folder := tmp_path / "downloads").mkdir()
    (folder / "manifest-1.json").write_text(manifest())
    (folder / "light_metadata-000.zip").write_bytes(zipped({"users.json": '[{"uuid": "u"}]'}))
    with pytest.raises(InvalidInput, match=r"manifest-1\.json: It is the manifest"):
        app.data.import_(folder)

    chats = json.dumps([claude("c", {"sender": "human", "text": "Hi"})])
    (folder / "conversations-000.zip").write_bytes(zipped({"conversations.json": chats}))
    report = app.data.import_(folder)
    assert (report.added, report.skipped, report.unread) == (1, [], {})
