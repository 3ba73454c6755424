import json

import pytest

from satchel.base.errors import InvalidInput, NotFound, StoreError
from satchel.memory import formats
from satchel.memory.bank import MODES
from tests.memory.conftest import texts
from tests.support.homes import holds

PLUGMEM = """\
{"kind":"fact","id":0,"text":"écrit en Rust","entity":"Ana","tags":["job"],"metadata":{"a":"b"},\
"recorded_at":700,"valid_from":500}
{"kind":"fact","id":4,"text":"makes anvils","entity":null,"tags":[],"metadata":{},"valid_from":600}

{"kind":"edge","src":"Ana","rel":"works_at","dst":"Acme","provenance":0}
"""


@pytest.fixture
def lived_in(memory):
    first = memory.remember("in Lisbon", entity="Ana", links=[("at", "Acme")], valid_from=1000)
    memory.revise(first.id, "in Berlin \ud83d\u2028", metadata={"from": "chat"}, valid_from=2000)
    memory.unlink("Ana", "at", "Acme")
    memory.link("Ana", "at", "Initech")
    return memory


def test_no_mode_of_maintain_drops_history(lived_in):
    before = lived_in.export(history=True)
    for mode in MODES:
        lived_in.maintain(mode)
        assert lived_in.export(history=True) == before
        assert texts(lived_in.recall("Lisbon", as_of=1500)) == ["in Lisbon"]
        assert lived_in.verify().closed == 1


def test_a_purge_takes_the_text_out_of_every_file_and_generation(app, memory):
    stored = memory.remember_many([f"note {n} " + "zanzibar" * (n % 7 == 0) for n in range(300)])
    memory.checkpoint()
    reader = memory.snapshot()
    for each in stored[::7]:
        memory.forget(each.id)
    assert holds(app.home, "zanzibar")
    assert memory.maintain().purged == 43
    assert holds(app.home, "zanzibar") == []
    assert (reader.recall("zanzibar").facts, reader.generation) == ([], 2)
    assert reader.verify().facts == memory.verify().facts == 257


def test_purging_a_revision_does_not_reopen_what_it_revised(lived_in):
    lived_in.forget(2)
    lived_in.maintain()
    assert (lived_in.recall("Ana").facts, lived_in.show(1).state) == ([], "closed")


def test_a_snapshot_stays_on_its_generation_and_holds_only_the_memory(app, memory):
    with pytest.raises(NotFound, match="checkpoint"):
        memory.snapshot()
    app.session("s").append("user", "xylophone")
    app.topics.add_text("music", "xylophone", source="notes")
    memory.remember("green tea")
    memory.checkpoint()
    reader = memory.snapshot()
    memory.remember("black tea")
    assert memory.checkpoint() == 2
    assert (reader.generation, texts(reader.recall("tea"))) == (1, ["green tea"])
    assert [reader.refresh(), reader.refresh(), len(reader.recall("tea").facts)] == [True, False, 2]
    assert holds(next(app.home.rglob("memory-generations")), "xylophon") == []


def test_a_generation_outlives_any_number_of_checkpoints_only_while_it_is_read(app, memory):
    def kept():
        return sorted(int(file.stem) for file in app.home.glob("memory-generations/*.db"))

    memory.checkpoint()
    reader = memory.snapshot()
    memory.remember("green tea")
    for _ in range(4):
        memory.checkpoint()
    assert (reader.generation, reader.recall("tea").facts, kept()) == (1, [], [1, 4, 5])
    reader.refresh()
    memory.checkpoint()
    assert kept() == [5, 6]
    assert len(list(app.home.glob("memory-generations/*.pin"))) == 1


def test_a_purge_that_could_not_replace_the_generations_says_so_and_is_finished_later(app, memory):
    memory.forget(memory.remember("zanzibar").id)
    memory.checkpoint()
    (obstacle := app.home / "memory-generations" / "next.partial").mkdir()
    with pytest.raises(StoreError, match="memory-generations"):
        memory.maintain()
    obstacle.rmdir()
    memory.maintain()
    assert holds(app.home, "zanzibar") == []


@pytest.mark.parametrize(
    ("damage", "repairable"),
    [
        ("UPDATE memory_fact SET text = 'other'", False),
        ("UPDATE memory_fact SET details = '{'", False),
        ("UPDATE memory_fact SET state = 'open'", False),
        ("UPDATE memory_link SET dst_key = 'other'", False),
        ("DELETE FROM search_entry WHERE number = 1", True),
        ("INSERT INTO search_fts (search_fts) VALUES ('delete-all')", True),
        ("INSERT INTO search_vector SELECT 1, 1, collection, 'm', x'00' FROM search_totals", True),
    ],
)
def test_verify_fails_on_damage_and_reindexing_mends_what_is_derived(
    app, lived_in, damage, repairable
):
    with app._current().store.db.write() as conn:
        conn.exec_driver_sql(damage)
    with pytest.raises(StoreError, match="reindex-text" if repairable else "backup"):
        lived_in.verify()
    if repairable:
        lived_in.maintain("reindex-text")
        assert lived_in.verify().facts == 1
        assert texts(lived_in.recall("Lisbon", closed=True)) == ["in Lisbon"]


@pytest.mark.parametrize("as_text", [formats.as_json, formats.as_human])
def test_the_full_history_survives_export_and_repeated_import(lived_in, other, as_text):
    history = lived_in.export(history=True)
    assert (len(history), len(lived_in.export())) == (4, 2)
    assert other.memory.import_(as_text(history).encode()).skipped == 0
    assert other.memory.import_(as_text(history)).skipped == 4
    assert other.memory.export(history=True) == history


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plugmems_export_is_read_as_windows_saves_it(memory, encoding):
    report = memory.import_(PLUGMEM.replace("\n", "\r\n").encode(encoding))
    assert (report.facts, report.edges) == (2, 1)
    found = memory.recall(entities=["Acme"])
    assert [(fact.text, fact.metadata) for fact in found.facts] == [("écrit en Rust", {"a": "b"})]
    assert found.edges[0].provenance == found.facts[0].id


def test_a_history_that_passed_through_a_data_frame_is_read(memory):
    old = {"id": 1, "text": "old", "recorded_at": 1000, "valid_from": None, "valid_to": 2000.0}
    memory.import_([old, {"id": 2, "text": "new", "revises": 1.0, "valid_from": 2000.0}])
    assert (texts(memory.recall(as_of=1500)), memory.show(2).revises) == (["old"], 1)


@pytest.mark.parametrize(
    "line",
    [
        "{oops}",
        "7",
        json.dumps({"kind": "edge", "src": "a"}),
        json.dumps({"text": "timed in seconds", "recorded_at": 1_700_000_000}),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(memory, line):
    with pytest.raises(InvalidInput, match="line 5"):
        memory.import_(PLUGMEM + line)
    assert memory.export() == []
