"""A large source is written, indexed and erased in slices, and any of them may be the last."""

import json
import shutil
from contextlib import closing, contextmanager
from itertools import count

import pytest

from satchel import StoreError
from satchel.documents import Passage
from satchel.search import Searcher, analysis
from satchel.store import NewOp, OutboxGrew, Store
from satchel.tutor import queries, settling, topic_ops
from satchel.tutor.editor import TopicEditor, put_source, record_version
from satchel.tutor.library import Library
from satchel_sync import new_id
from satchel_sync.op import TOMBSTONE
from tests.support.homes import holds
from tests.support.waiting import eventually

TABLES = ("topic_part", "topic_passage", "topic_unsettled", "topic_draft", "search_entry")


def text_of(word, passages=6):
    return [Passage(f"Mass {'and force ' * n}of the {word}") for n in range(passages)]


OLD, NEW = (
    [*text_of("glockenspiel"), Passage("Shared mass")],
    [Passage("Shared mass"), *text_of("marimba")],
)


@pytest.fixture(autouse=True)
def _small_slices(monkeypatch):
    monkeypatch.setattr(topic_ops, "PART_BYTES", 150)
    monkeypatch.setattr(settling, "SLICE_CHARS", 100)
    monkeypatch.setattr(settling, "SLICES_A_MERGE", 2)


def opened(folder):
    return closing(Store(folder / "satchel.db", [topic_ops.TOPICS]))


@pytest.fixture
def store(tmp_path):
    with opened(tmp_path / "live") as store:
        put_source(store, "t", "other", None, text_of("drum", 2))
        put_source(store, "t", "notes", None, OLD)
        yield store


def seen(store):
    library = Library(store, Searcher(None))
    return library.find("t"), library.chunks("t"), library.search("t", "mass force marimba", 20)


def rows(store):
    with store.read() as conn:
        live = conn.exec_driver_sql("SELECT count(payload) FROM sync_ops").scalar()
        return live, [conn.exec_driver_sql(f"SELECT count(*) FROM {t}").scalar() for t in TABLES]


def after_each_write(store, look):
    write = store.db.write

    @contextmanager
    def watched():
        with write() as conn:
            yield conn
        look()

    store.db.write = watched


def replace(store):
    put_source(store, "t", "notes", None, NEW)


def remove(store):
    with store.transaction() as transaction:
        TopicEditor(transaction, "t").remove("notes")


def pull(store):
    scope, payloads = new_id(), topic_ops.source_payloads("t", "notes", None, NEW)
    page = [(new_id(), topic_ops.SOURCE.name, scope, 99, json.dumps(each)) for each in payloads]
    with store.write() as conn:
        former = queries.source(conn, "t", "notes").scope
        store.replica.receive(conn, [*page, (new_id(), topic_ops.SOURCE.name, former, 1, None)])


@pytest.mark.parametrize("change", [replace, remove, pull])
def test_after_any_transaction_a_crash_leaves_one_whole_version_and_no_orphan(
    store, tmp_path, change
):
    before, glimpses, crashes = (seen(store), rows(store)), [], []

    def look():
        glimpses.append(seen(store))
        crashes.append(tmp_path / str(len(crashes)))
        shutil.copytree(tmp_path / "live", crashes[-1], ignore=shutil.ignore_patterns("*-shm"))

    after_each_write(store, look)
    change(store)
    after = (seen(store), rows(store))
    assert after != before
    switch = glimpses.index(after[0])
    assert glimpses == [before[0]] * switch + [after[0]] * (len(glimpses) - switch)
    assert len(crashes) > 8
    for folder in crashes:
        with opened(folder):
            pass
        with opened(folder) as reopened:
            outcome = (seen(reopened), rows(reopened))
        assert outcome in (before, after)
        assert holds(folder, "marimba" if outcome == before else "glockenspiel") == []
    assert outcome == after


def test_a_replaced_source_ranks_as_if_it_had_been_the_first(store, tmp_path):
    replace(store)
    with opened(tmp_path / "fresh") as fresh:
        put_source(fresh, "t", "notes", None, NEW)
        put_source(fresh, "t", "other", None, text_of("drum", 2))
        assert seen(fresh) == seen(store)
    assert holds(tmp_path / "live", "glockenspiel") == []


@pytest.mark.parametrize("change", [replace, pull])
def test_no_text_is_analysed_under_the_write_lock(store, monkeypatch, change):
    words, locked = analysis.words, []

    def watched(text):
        locked.append(store.db._connections.writer().in_transaction())
        return words(text)

    monkeypatch.setattr(analysis, "words", watched)
    change(store)
    assert set(locked) == {False}


def test_an_add_that_fails_midway_is_undone_while_the_store_stays_open(store, tmp_path):
    before, writes = (seen(store), rows(store)), count(1)

    def fail_once():
        if next(writes) == 2:
            raise StoreError("The disk is full.")

    after_each_write(store, fail_once)
    with pytest.raises(StoreError, match="full"):
        replace(store)
    eventually(lambda: (seen(store), rows(store)) == before and not holds(tmp_path, "marimba"))


def test_an_add_whose_first_parts_another_device_erased_starts_again(store):
    writes = count(1)

    def erase_once():
        if next(writes) == 1:
            with store.write() as conn:
                ((scope, _),) = queries.drafts(conn)
                store.replica.receive(conn, [(new_id(), TOMBSTONE, scope, 99, None)])

    after_each_write(store, erase_once)
    replace(store)
    assert [chunk.text for chunk in seen(store)[1][: len(NEW)]] == [each.text for each in NEW]
    assert rows(store)[1][1:] == [len(NEW) + 2, 0, 0, len(NEW) + 2]


def test_another_store_leaves_the_draft_of_a_living_writer_alone(store, tmp_path):
    def open_and_close():
        with opened(tmp_path / "live") as other:
            other.erasures.resume()

    recorded = []
    store.events.subscribe(OutboxGrew, recorded.append)
    after_each_write(store, open_and_close)
    replace(store)
    assert len(recorded) == len(topic_ops.source_payloads("t", "notes", None, NEW))
    assert "marimba" in seen(store)[2][0][0].text


def test_ctrl_c_is_not_followed_by_the_rest_of_the_work_on_closing(store, tmp_path, monkeypatch):
    before, analysed = seen(store), []

    def interrupt(document):
        analysed.append(document)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(settling.search, "analyse", interrupt)
        with pytest.raises(KeyboardInterrupt):
            replace(store)
        assert seen(store) == before
        store.close()
    assert len(analysed) == 1
    with opened(tmp_path / "live") as reopened:
        reopened.erasures.resume()
        eventually(lambda: "marimba" in seen(reopened)[2][0][0].text)


def test_a_publication_that_fails_midway_leaves_no_part_in_the_course(store):
    stream, writes = "teacher/t", count(1)
    payloads = topic_ops.source_payloads("t", "notes", None, NEW)
    ops = [NewOp(topic_ops.SOURCE, "scope", each, stream=stream) for each in payloads]

    def published():
        with store.read() as conn:
            return len(store.replica.shared_ops(conn, stream))

    def fail_once():
        if next(writes) == 2:
            raise StoreError(f"The disk is full after {published()} parts.")

    after_each_write(store, fail_once)
    with pytest.raises(StoreError, match="after 2 parts"), store.job():
        record_version(store, ops, lambda _: [])
    eventually(lambda: not published())
