import gzip
import json
import tracemalloc

import pytest

from satchel import InvalidInput
from satchel.base import json_records
from satchel.transfer import files
from tests.transfer.exports import chatgpt, claude, texts, zipped

A, B, C = (chatgpt(id, f"¿{id}? 🙂", "Sí") for id in "abc")


def ids(app):
    return sorted(each.id for each in app.sessions.list())


def members():
    return {
        "export/conversations-000.json": json.dumps([A]),
        "export/conversations-001.json": json.dumps([B]),
        "export/more.zip": zipped(
            {"x.json": json.dumps([claude("c", {"sender": "human", "text": "Hi"})])}
        ),
        "export/user.json": json.dumps({"id": "user-1"}),
        "export/file-AbCdEfGh12345678-upload.json": json.dumps([{"role": "user", "content": "x"}]),
        "export/chat.html": "<html>",
        "__MACOSX/export/._conversations-000.json": b"\0\5\26\7",
    }


def test_a_zip_is_read_by_its_content_and_its_other_files_are_passed_over(app, file_of):
    seen = []
    report = app.data.import_(file_of(zipped(members())), progress=lambda *at: seen.append(at))
    assert (ids(app), report.skipped, report.unread) == (["a", "b", "c"], [], {})
    assert seen[0][0].endswith("conversations-000.json")
    assert seen[0][1:] == (len(json.dumps([A])),) * 2


def test_an_unpacked_folder_reads_as_its_zip_does(app, tmp_path):
    for name, content in members().items():
        path = tmp_path / "unpacked" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    report = app.data.import_(tmp_path / "unpacked")
    assert (ids(app), report.skipped, report.unread) == (["a", "b", "c"], [], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_saved_on_windows_reads_the_same(app, file_of, encoding):
    text = json.dumps([A], indent=2, ensure_ascii=False).replace("\n", "\r\n")
    app.data.import_(file_of(text.encode(encoding)))
    assert texts(app, "a") == ["¿a? 🙂", "Sí"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"id": "bad", "title": "Title"}, "no mapping"),
        (chatgpt("bad", title="Title"), "empty"),
        (chatgpt("bad", "Fine", "x" * 2_000_001, title="Title"), "the limit is 2,000,000"),
        ({"id": "bad", "title": "Title", "messages": [{"role": "user", "content": ""}, 7]}, "2"),
        ({"id": "bad", "name": "Title", "messages": [{"role": "u", "content": 1e999}]}, "JSON"),
    ],
)
def test_a_bad_conversation_is_skipped_whole_and_by_name(app, file_of, bad, reason):
    path = file_of([bad, A])
    (skipped,) = app.data.import_(path).skipped
    assert (skipped.file, skipped.name, skipped.title) == (str(path), "bad", "Title")
    assert reason in skipped.reason
    assert ids(app) == ["a"]


@pytest.mark.parametrize("damage", [b'{"id": "b", "mapping": [1,', b'{"id": "b', b"[" * 5000, b"?"])
def test_a_bad_line_costs_only_itself(app, file_of, damage):
    lines = [json.dumps(A).encode(), damage, json.dumps(C).encode()]
    report = app.data.import_(file_of(b"\n".join(lines)))
    assert ids(app) == ["a", "c"]
    assert [each.name.split(",")[0] for each in report.skipped] == ["line 2"]


def test_a_bad_message_on_its_own_line_skips_its_conversation_rather_than_splitting_it(
    app, file_of
):
    line = json.dumps({"role": "user", "content": "Hi"})
    (skipped,) = app.data.import_(file_of(f"{line}\n{line[:-3]}\n{line}\n")).skipped
    assert "line 2" in skipped.reason
    assert ids(app) == []


def test_a_byte_that_is_not_utf8_costs_only_its_conversation(app, file_of):
    raw = json.dumps([chatgpt("b", "café"), A], ensure_ascii=False).encode()
    (skipped,) = app.data.import_(file_of(raw.replace("é".encode(), b"\xe9"))).skipped
    assert (skipped.name, "UTF-8" in skipped.reason, ids(app)) == ("b", True, ["a"])


def test_a_file_that_is_ascii_for_its_first_megabytes_is_still_utf8(app, file_of):
    text = json.dumps([chatgpt("b", "word " * 300_000, "word " * 300_000), A], ensure_ascii=False)
    app.data.import_(file_of(text))
    assert texts(app, "a") == ["¿a? 🙂", "Sí"]


@pytest.mark.parametrize("lost", [1, 40])
def test_a_file_that_is_cut_off_gives_what_it_has_and_says_so(app, file_of, lost):
    path = file_of(json.dumps([A, B, C])[:-lost])
    assert "cut off" in app.data.import_(path).unread[str(path)]
    assert ids(app)[:2] == ["a", "b"]


def test_a_message_list_that_is_cut_off_is_not_taken_for_a_whole_one(app, file_of):
    with pytest.raises(InvalidInput, match="cut off"):
        app.data.import_(file_of(json.dumps([{"role": "user", "content": "Hi"}] * 3)[:-9]))
    assert ids(app) == []


def test_a_file_of_bad_records_is_given_up_at_the_limit(app, file_of):
    path = file_of([A, *[7] * 10_001, B])
    report = app.data.import_(path)
    assert (len(report.skipped), ids(app)) == (10_000, ["a"])
    assert "10,000 bad records" in report.unread[str(path)]


def test_a_record_over_the_limit_is_skipped(app, file_of, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 100)
    monkeypatch.setattr(json_records, "MAX_RECORD_CHARS", 1000)
    lines = map(json.dumps, [chatgpt("big", "x" * 9000), A])
    (skipped,) = app.data.import_(file_of("\n".join(lines))).skipped
    assert ("limit of 1,000" in skipped.reason, ids(app)) == (True, ["a"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no conversations"),
        ({"name": "package"}, "no conversations"),
        (zipped({"notes.txt": "Hi"}), "no conversations"),
        ("<html>", "line 1.*not JSON"),
        (zipped({"conversations.json": json.dumps([A])})[:-30], "ZIP is damaged"),
        (zipped({"a.zip": zipped({"b.zip": zipped({})})}), "nested"),
        (gzip.compress(b"[]", mtime=0), "gzip"),
        (b"SQLite format 3\0", "backup"),
    ],
    ids=range(8),
)
def test_a_file_with_nothing_to_import_is_refused_with_the_cause(app, file_of, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        app.data.import_(file_of(content))


def test_a_useless_file_does_not_stop_the_others_but_a_missing_one_stops_all(app, file_of):
    with pytest.raises(InvalidInput, match=r"absent\.json"):
        app.data.import_(file_of([A]), "absent.json")
    assert ids(app) == []
    useless = file_of({"id": "user-1"})
    assert list(app.data.import_(useless, file_of([A])).unread) == [str(useless)]
    assert ids(app) == ["a"]


def test_memory_does_not_grow_with_the_file(app, file_of):
    def peak(count):
        text = ("word" + " " * 96) * 1_000  # few words, since tracing each one is slow
        chats = [chatgpt(f"{count}-{n}", text) for n in range(count)]
        path = file_of(chats)
        tracemalloc.start()
        try:
            assert app.data.import_(path).added == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = peak(30)
    assert peak(300) < 1.5 * small
