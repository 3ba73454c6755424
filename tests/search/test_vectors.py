import json
import shutil
import threading
from contextlib import closing

import pytest

from satchel import Satchel
from satchel.search import Document, Indexer, Searcher, add, indexer, remove
from satchel_models.embedder import DEFAULT_MODEL, Embedder
from satchel_models.errors import ModelFileError, Unavailable
from tests.support.waiting import eventually

ENGLISH = [
    "A physician examines patients and prescribes medicine.",
    "Volcanoes erupt when molten rock reaches the surface.",
    "The orchestra rehearsed the symphony all evening.",
]
FOREIGN = {
    "French": [
        "Le médecin examine les malades et prescrit des remèdes.",
        "Les volcans entrent en éruption lorsque la roche fondue remonte.",
    ],
    "German": [
        "Der Arzt untersucht die Kranken und verschreibt Arzneien.",
        "Die Vulkane brechen aus, wenn geschmolzenes Gestein aufsteigt.",
    ],
    "Russian": ["Врач осматривает больных.", "Вулканы извергаются, когда поднимается магма."],
    "Hindi": ["डॉक्टर मरीजों की जांच करता है।", "ज्वालामुखी से लावा निकलता है।"],
    "Chinese": ["医生给病人看病。", "火山喷发时岩浆上升。"],
    "Swahili": ["Daktari anawachunguza wagonjwa.", "Volkano hulipuka miamba inapoyeyuka."],
}


def index(db, texts, collection="c"):
    with db.write() as conn:
        add(conn, collection, (Document(text, text) for text in texts))


def search(db, embedder, query, collection="c"):
    with db.read() as conn:
        return Searcher(embedder).search(conn, collection, query, 8)


def vectors(db):
    with db.read() as conn:
        return conn.exec_driver_sql("SELECT count(*) FROM search_vector").scalar()


def test_meaning_is_found_without_a_shared_word_once_indexed(home):
    with Satchel(home, background=False) as app:
        for number, text in enumerate(ENGLISH):
            app.topics.add_text("t", text, source=str(number))
            app.session("s").append("user", text)
        assert app.topics.search("t", "what does a doctor do") == []
        left = []
        assert app.wait_indexed(progress=left.append)
        assert left == [0]
        assert [hit.source for hit in app.topics.search("t", "what does a doctor do")] == ["0"]
        assert [m.content for m in app.sessions.search("what does a doctor do")] == ENGLISH[:1]


@pytest.mark.parametrize("language", FOREIGN)
def test_a_language_that_the_model_lacks_is_ranked_by_text_alone(db, embedder, language):
    index(db, [*FOREIGN[language], *ENGLISH])
    Indexer(db, embedder).catch_up()
    assert not any(map(embedder.knows, FOREIGN[language]))
    query = " ".join(FOREIGN[language])
    assert search(db, embedder, query) == search(db, None, query) != []


def test_fused_scores_ignore_insertion_order_and_other_collections(db, embedder):
    index(db, ENGLISH, "one")
    index(db, ["Music is played on the radio every evening."], "other")
    index(db, reversed(ENGLISH), "two")
    Indexer(db, embedder).catch_up()
    query = "evening music and medicine"
    assert search(db, embedder, query, "one") == search(db, embedder, query, "two")
    assert search(db, embedder, query, "one") != search(db, None, query, "one")


def test_removal_reaches_vectors_on_disk_and_in_memory(db, embedder):
    index(db, ENGLISH)
    Indexer(db, embedder).catch_up()
    retriever = Searcher(embedder)
    with db.write() as conn:
        assert retriever.search(conn, "c", "doctor", 8)
        remove(conn, "c", ENGLISH[:1])
        assert retriever.search(conn, "c", "doctor", 8) == []
    assert vectors(db) == 2


def test_the_background_embeds_only_while_it_is_not_paused(db, embedder, monkeypatch):
    monkeypatch.setattr(indexer, "QUIET_SECONDS", 0.01)
    looked = threading.Semaphore(0)

    class Watched(Indexer):
        def _step(self):
            delay = super()._step()
            looked.release()
            return delay

    index(db, ENGLISH)
    with closing(Watched(db, embedder, background=True)) as background:
        with background.paused():
            background.wake()
            assert all(looked.acquire(timeout=30) for _ in range(3))
            assert vectors(db) == 0
        eventually(lambda: vectors(db) == len(ENGLISH))


def test_an_open_satchel_embeds_new_messages_unasked(home, monkeypatch):
    monkeypatch.setattr(indexer, "QUIET_SECONDS", 0.01)
    with Satchel(home) as app:
        app.session("s").append("user", ENGLISH[0])
        eventually(lambda: app.sessions.search("doctor"))


def test_another_model_gets_vectors_of_its_own(db, embedder, models_folder):
    index(db, ENGLISH)
    Indexer(db, embedder).catch_up()
    (folder,) = (models_folder / "embedders").glob(DEFAULT_MODEL.replace("/", "--"))
    other = Embedder(str(folder), models_folder)
    assert search(db, other, "doctor") == []
    Indexer(db, other).catch_up()
    assert [hit.key for hit in search(db, other, "doctor")] == ENGLISH[:1]


@pytest.mark.parametrize("setting", ["vectors = false", "model = 'owner/not-on-disk'"])
def test_text_search_works_without_a_model(home, setting):
    (home / "config.toml").write_text(f"[retrieval]\n{setting}\n")
    with Satchel(home, background=False) as app:
        app.topics.add_text("t", ENGLISH[0])
        assert not app.wait_indexed()
        assert app.topics.search("t", "physician")
        assert app.topics.search("t", "doctor") == []


def test_a_missing_or_damaged_model_names_the_fix(tmp_path, embedder, models_folder):
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        Embedder(DEFAULT_MODEL, tmp_path).fetch()
    with pytest.raises(ModelFileError, match=r"\[retrieval\] model"):
        Embedder(str(tmp_path), tmp_path).fetch()
    real = models_folder / "embedders" / DEFAULT_MODEL.replace("/", "--")
    shutil.copytree(real, tmp_path / "copy", ignore=shutil.ignore_patterns("*.onnx"))
    (tmp_path / "copy/onnx/model.onnx").write_text(json.dumps("not a model"))
    with pytest.raises(ModelFileError, match="Delete that folder"):
        Embedder(str(tmp_path / "copy"), tmp_path).embed("text")
