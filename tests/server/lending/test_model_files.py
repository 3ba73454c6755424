"""Devices that fetch their models from the server."""

import hashlib
import os
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from satchel import BackendError
from satchel.base.places import models_dir
from satchel.cli import main
from satchel.cli.bars import Bars
from satchel.cli.conversation import fetch_models
from satchel.client.models import model_files
from satchel.hub.card import make_hub
from satchel.server import model_files as serving
from satchel_models.embedder import DEFAULT_MODEL, Embedder
from satchel_models.files import borrowing, embedders, lender
from satchel_sync import Remote
from tests.support.hub import MockHub
from tests.support.link import NetworkLink
from tests.support.waiting import eventually

LENDS = "[lending]\nfiles = true\n"
WEIGHTS = random.Random(0).randbytes(600_000)
SMALL = "HuggingFaceTB--SmolLM2-360M-Instruct.gguf"
TOY = "HuggingFaceTB--SmolLM2-135M-Instruct.gguf"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(lender, "RETRY_SECONDS", 0.01)


@pytest.fixture
def model_hub(monkeypatch):
    with MockHub() as hub:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        hub.repositories["o/r"] = {"model.gguf": b"from the model hub"}
        yield hub


def stock(school, *names, content=WEIGHTS):
    for name in names:
        (school.models / name).write_bytes(content)
    return f"/v1/models/files/{hashlib.sha256(content).hexdigest()}"


def test_the_terminal_lists_and_pulls_the_servers_models_with_no_model_hub(
    school, model_hub, capsys
):
    stock(school, "own.gguf", TOY, SMALL)
    home = ["--home", str(school.open(LENDS).device("ana").home)]
    main([*home, "models", "list"])
    lines = capsys.readouterr().out.splitlines()
    offered = [line.split()[0] for line in lines if "on the server" in line]
    assert offered == ["smollm2-360m", "smollm2-135m", "own.gguf"]

    main([*home, "models", "pull"])
    assert "smollm2-360m: 600,000 of 600,000" in capsys.readouterr().err
    assert (models_dir() / SMALL).read_bytes() == WEIGHTS
    assert not model_hub.seen


def test_the_first_chat_takes_the_only_model_that_the_school_has(school, tiny):
    shutil.copy(tiny(), school.models / "own.gguf")
    app = school.open(LENDS).device("ana")
    assert app.session().send("Hello", backend="local", max_tokens=2).backend == "local"
    assert app.models.path() == models_dir() / "own.gguf"


def test_a_learner_who_wants_another_model_is_told_what_to_do(school, monkeypatch):
    app = school.open(LENDS).device("ana")
    with pytest.raises(BackendError, match="until `satchel models pull` is run there"):
        app.models.pull()
    stock(school, "own.gguf")
    with pytest.raises(BackendError, match=r'pull own\.gguf`, and set model = "own\.gguf"'):
        app.models.pull("qwen2.5-1.5b")
    monkeypatch.setattr(borrowing, "MAX_UNASKED_BYTES", 1000)
    with pytest.raises(BackendError, match=r"run `satchel models pull own\.gguf`\.$"):
        app.models.pull()
    assert app.models.pull("own.gguf") == app.models.path()


def test_ctrl_c_puts_the_download_off_while_the_server_can_answer(school, monkeypatch, capsys):
    stock(school, "own.gguf")
    app = school.open(LENDS).device("ana")
    monkeypatch.setattr(Bars, "show", lambda *_: signal.raise_signal(signal.SIGINT))
    fetch_models(app, None)
    assert "The download is put off" in capsys.readouterr().err
    with pytest.raises(KeyboardInterrupt):
        fetch_models(app, "local")


def test_a_silent_server_is_passed_over_for_the_model_hub(school, model_hub, monkeypatch):
    monkeypatch.setattr(lender, "BRIEF", httpx.Timeout(0.05))
    monkeypatch.delattr(lender, "FOR_HASHES")  # the long wait must not begin
    with NetworkLink(school.open(LENDS).url) as link:
        app = school.device("ana", url=link.url)
        link.silence()
        assert not any(entry.offered for entry in app.models.list())
        assert app.models.pull("o/r").read_bytes() == b"from the model hub"


def test_the_embedding_model_comes_from_the_server(school):
    folder = embedders.EmbedderFolder(DEFAULT_MODEL, school.models).path
    (folder / "onnx").mkdir(parents=True)
    for part in (*embedders.SETTINGS, embedders.ONNX):
        (folder / part).write_text("{}")
    token = school.open(LENDS).token("ana")
    files = model_files(lambda: Remote(school.url, "ana", lambda: token))
    (embedder := Embedder(DEFAULT_MODEL, models_dir(), files.pull_embedder)).fetch()
    assert embedder.on_disk()


def test_a_download_goes_on_where_it_broke_off(school):
    stock(school, "own.gguf")
    with NetworkLink(school.open(LENDS).url, bandwidth=2_000_000) as link:
        app = school.device("ana", url=link.url)
        with pytest.raises(BackendError, match="out of reach"):
            app.models.pull(progress=lambda _, done, __: done > len(WEIGHTS) / 2 and link.cut())
        assert not app.models.has()
        link.heal()
        link.received = 0
        assert app.models.pull().read_bytes() == WEIGHTS
        assert link.received < len(WEIGHTS) * 0.6


def test_a_copy_that_fails_its_hash_is_fetched_from_the_model_hub_instead(school, model_hub):
    stock(school, "o--r.gguf")
    app = school.open(LENDS).device("ana")
    app.models.list()
    before = (path := school.models / "o--r.gguf").stat()
    path.write_bytes(WEIGHTS[::-1])  # as a failing disk would, with no new date
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    notices = []
    assert app.models.pull("o/r", notice=notices.append).read_bytes() == b"from the model hub"
    assert "arrived damaged" in notices[-1]


def test_an_ordinary_server_keeps_its_files_to_itself(school, model_hub):
    path = stock(school, "o--r.gguf")
    app = school.open().device("ana")
    assert school.client("ana").get(path).status_code == 404
    assert not any(entry.offered for entry in app.models.list())
    assert app.models.pull("o/r").read_bytes() == b"from the model hub"


@pytest.mark.parametrize(("config", "status"), [("", 200), ("lending.files = false", 404)])
def test_a_hub_offers_its_files_unless_it_is_told_not_to(school, config, status):
    school.open(config, make_hub(school.folder).certificate)
    assert school.client("ana").get(stock(school, "own.gguf")).status_code == status


def test_only_models_are_served_and_only_to_accounts(school):
    model, other = stock(school, "own.gguf"), stock(school, "notes.txt", content=b"private")
    client = school.open(LENDS).client("ana")
    for path in (other, "/v1/models/files/notes.txt", "/v1/models/files/..%2Fserver.db"):
        assert client.get(path).status_code == 404
    for path in ("/v1/models", model):
        assert client.get(path, headers={"Authorization": "Bearer no"}).status_code == 401
    assert str(school.folder) not in client.get("/v1/models").text


@pytest.mark.parametrize("ending", ["hang up", "stall"])
def test_a_few_download_at_once_while_sync_goes_on_and_the_rest_wait(school, monkeypatch, ending):
    monkeypatch.setattr(serving, "MAX_DOWNLOADS", 1)
    monkeypatch.setattr(serving, "STALL_SECONDS", 1 if ending == "stall" else 600)
    stock(school, "own.gguf")
    large = stock(school, "large.gguf", content=bytes(32 * 2**20))  # more than sockets buffer
    app, notices = school.open(LENDS).device("ana"), []
    with ThreadPoolExecutor() as pool, ExitStack() as unread:
        assert unread.enter_context(school.client("ben").stream("GET", large)).is_success
        pulled = pool.submit(app.models.pull, "own.gguf", notice=notices.append)
        eventually(lambda: "Waiting for a turn" in str(notices) or pulled.done())
        app.session("s").save()
        app.sync.now()
        assert app.status().pending == 0
        if ending == "hang up":
            assert not pulled.done()
            unread.close()
        assert pulled.result(60).read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b'{"models": 3}', b" " * 2**21], ids=range(3)
)
def test_an_answer_that_is_no_list_of_models_is_an_outage(body):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=body))
    with pytest.raises(lender.Unavailable, match="list of models"):
        lender.Lender(httpx.Client(base_url="http://127.0.0.1", transport=transport)).offers()
