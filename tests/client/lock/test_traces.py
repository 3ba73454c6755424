"""After real use, nothing in a locked home can be read."""

import io
import json
import zipfile
from array import array

import numpy as np
from fastapi.responses import StreamingResponse

from satchel.base.keys import StoreKey
from satchel.search import queries as index
from satchel.search import vectors
from satchel.transfer.importer import Importer
from satchel_models.llama.saved import KvSnapshot, SavedCaches
from satchel_models.llama.sealed import SealedCaches
from tests.client.lock.conftest import PHRASE, SECRET, TOKEN, contents, opened, sign_in
from tests.support.homes import configure, holds, local
from tests.support.sidecar import serving

BRIEF = {"max_tokens": 2, "temperature": 0}


def test_no_file_holds_text_or_tokens_from_before_the_lock_or_after(home, model_file):
    def readable():
        needles = (SECRET.encode(), TOKEN.encode(), b"SQLite format", array("i", tokens).tobytes())
        files = contents(home).items()
        return [path.name for path, data in files if any(each in data for each in needles)]

    def use(app):
        app.topics.add_text("wood", f"Termites are {SECRET}.", source="notes")
        app.memory.checkpoint()
        assert app.sessions.search(SECRET)
        return app.session("chat").send(f"Who is {SECRET}? " * 4, **BRIEF).context

    configure(home, local=local(model_file, window=256))
    with (home / "config.toml").open("a") as config:
        config.write("[retrieval]\nvectors = false\n")
    (home / "transfer-x8_cut00").mkdir()
    (home / "transfer-x8_cut00" / "upload").write_text(SECRET)
    with opened(home) as app:
        use(app)
        app.data.backup(home / "monday.db")
    (cache,) = home.glob("cache/kv/*")
    tokens = array("i", cache.read_bytes()[8:72])
    assert {cache.name, "monday.db", "satchel.db", "token", "upload"} <= set(readable())

    with opened(home) as app:
        app.lock(PHRASE)
        assert readable() == []
        first = use(app)
        app.data.backup(home / "tuesday.db")
        sign_in(app, "ada")
        assert readable() == []  # with the WAL in use
    assert (readable(), list(home.glob("cache/kv/*"))) == ([], [cache])
    with opened(home, PHRASE) as app:
        assert use(app).cached_tokens >= first.prompt_tokens


def test_only_this_stores_backups_are_converted(home, tmp_path):
    with opened(tmp_path / "other") as other:
        other.memory.remember("Not Ada's")
        before = other.data.backup(home / "other.db").read_bytes()
    with opened(home) as app:
        (home / "backups").mkdir()
        backup = app.data.backup(home / "backups" / "monday.db")
        app.lock(PHRASE)
    assert (holds(home, SECRET), (home / "other.db").read_bytes()) == ([], before)
    backup.rename(backup.with_name("satchel.db"))
    with opened(backup.parent, PHRASE) as restored:
        assert restored.memory.recall("termites").facts


def test_a_sealed_cache_that_was_altered_or_has_another_key_is_not_loaded(tmp_path):
    caches = SealedCaches(tmp_path, "model", 2**20, bytes(32))
    caches.save("a", KvSnapshot([1, 2], memoryview(b"state")))
    assert (caches.tokens("a"), bytes(caches.load("a").state)) == ([1, 2], b"state")
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for place in range(len(whole)):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :],
        ):
            file.write_bytes(damaged)
            assert caches.load("a") is None
    for other in (
        SealedCaches(tmp_path, "model", 2**20, b"k" * 32),
        SavedCaches(tmp_path, "model", 2**20),
    ):
        file.write_bytes(whole)
        assert other.load("a") is None


def test_a_graph_of_vectors_is_sealed(locked, monkeypatch):
    monkeypatch.setattr(vectors, "HNSW_FROM", 2)
    packed = list(map(vectors.pack, np.random.default_rng(0).normal(size=(5, 32))))

    def load(key):
        loaded = vectors.Vectors("c", "m", locked / "graph", key)
        with db.read() as conn:
            loaded.refresh(conn)
        return loaded

    with opened(locked, PHRASE) as app:
        db = app._current().store.db
        with db.write() as conn:
            index.add(conn, "c", [index.Document(str(row), "") for row in range(5)])
            entries = conn.exec_driver_sql("SELECT rowid FROM search_entry ORDER BY 1 DESC LIMIT 5")
            conn.exec_driver_sql(
                "INSERT INTO search_vector (entry, collection, model, vector) "
                "VALUES (?, ?, 'm', ?)",
                [
                    (entry, index.tag("c"), each)
                    for (entry,), each in zip(entries.all(), packed, strict=True)
                ],
            )
        assert app._current().bank.searcher.key == db.key
        assert load(db.key).extend_graph() == 5
        assert (load(db.key).in_graph, load(StoreKey.derive("other")).in_graph) == (5, 0)
    assert not any(packed[0] in data for data in contents(locked).values())


def test_uploads_and_downloads_pass_through_the_home_unreadable(locked, monkeypatch):
    archive, seen = io.BytesIO(), []
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("chat.json", json.dumps([{"role": "user", "content": f"Is it {SECRET}?"}]))
    run = Importer.run

    def look_and_run(importer, paths):
        seen.append((len(list(locked.glob("transfer-*/*"))), holds(locked, SECRET)))
        return run(importer, paths)

    monkeypatch.setattr(Importer, "run", look_and_run)
    with opened(locked, PHRASE) as app, serving(app) as api:
        assert api.post("/import", content=archive.getvalue()).json()["added"] == 1
        monkeypatch.setattr("satchel.api.data.StreamingResponse", looking(seen, locked))
        assert f"Is it {SECRET}?" in api.get("/export").text
    assert seen == [(1, []), (1, [])]


def looking(seen, home):
    def look_and_respond(*arguments):
        seen.append((len(list(home.glob("transfer-*/*"))), holds(home, SECRET)))
        return StreamingResponse(*arguments)

    return look_and_respond
