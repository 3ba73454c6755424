import logging
import random
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.files import DEFAULT
from satchel_models.files.catalogue import CATALOGUE, HubSource
from tests.support.hub import MockHub

WEIGHTS = random.Random(0).randbytes(100_000)
NAME = "owner/model"


@pytest.fixture(autouse=True)
def _one_model(hub):
    hub.repositories[NAME] = {"model-Q4_K_M.gguf": WEIGHTS}


def test_a_pull_reports_progress_and_never_needs_the_hub_again(hub, files):
    steps = []
    path = files.pull(NAME, progress=lambda *step: steps.append(step))
    assert path.read_bytes() == WEIGHTS
    assert steps[-1] == ("model-Q4_K_M.gguf", len(WEIGHTS), len(WEIGHTS))
    hub.seen.clear()
    files.probe(NAME)
    assert files.pull(NAME) == files.find(NAME) == path
    assert hub.seen == []


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_broken_download_goes_on_within_the_pull(hub, files, honours_range):
    hub.cuts, hub.honours_range = [30_000], honours_range
    assert files.pull(NAME).read_bytes() == WEIGHTS
    assert [seen.range for seen in hub.downloads] == [None, "bytes=30000-"]


def test_a_failed_pull_leaves_no_model_and_the_next_one_resumes(hub, files):
    hub.cuts = [30_000, 0, 0, 0]
    with pytest.raises(Unavailable):
        files.pull(NAME)
    assert files.find(NAME) is None
    assert files.pull(NAME).read_bytes() == WEIGHTS
    assert hub.downloads[-1].range == "bytes=30000-"


def test_a_file_that_changed_upstream_is_not_resumed(hub, files):
    hub.cuts = [30_000, 0, 0, 0]
    with pytest.raises(Unavailable):
        files.pull(NAME)
    hub.repositories[NAME] = {"model-Q4_K_M.gguf": WEIGHTS[::-1]}
    assert files.pull(NAME).read_bytes() == WEIGHTS[::-1]


def test_a_damaged_download_is_discarded(hub, files):
    hub.corrupts = True
    with pytest.raises(ModelFileError, match="checksum"):
        files.pull(NAME)
    hub.corrupts = False
    assert files.pull(NAME).read_bytes() == WEIGHTS


@pytest.mark.parametrize("fault", [{"status": 503}, {"status": 429}, {"login_page": True}])
def test_a_hub_out_of_reach_does_not_demote_the_default(hub, files, fault):
    vars(hub).update(fault)
    with pytest.raises(Unavailable, match="out of reach"):
        files.pull(DEFAULT)
    assert len(hub.seen) == 1
    with pytest.raises(Unavailable):
        files.probe(DEFAULT)


def test_offline_mode_sends_nothing(hub, files, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        files.pull(NAME)
    assert hub.seen == []


def test_the_token_does_not_follow_a_redirect(hub, files, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    with MockHub() as cdn:
        hub.cdn, cdn.repositories = cdn, hub.repositories
        assert files.pull(NAME).read_bytes() == WEIGHTS
    assert {seen.authorization for seen in hub.seen} == {"Bearer secret"}
    assert [seen.authorization for seen in cdn.seen] == [None]


def test_the_token_does_not_follow_a_link_to_the_next_page(hub, files, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    hub.repositories[NAME] = {f"{n}.txt": b"" for n in range(5)} | hub.repositories[NAME]
    with MockHub() as other:
        hub.next_pages = other
        assert files.pull(NAME).read_bytes() == WEIGHTS
    assert other.seen == []


@pytest.mark.parametrize(("withheld", "sent"), [(False, "Bearer stored"), (True, None)])
def test_a_login_is_used_unless_withheld(hub, files, tmp_path, monkeypatch, withheld, sent):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", withheld)
    (tmp_path / "token").write_text("stored\n")
    files.pull(NAME)
    assert {seen.authorization for seen in hub.seen} == {sent}


@pytest.mark.parametrize("token", ["secret é".encode(), b"secret\xff"])
def test_an_unusable_token_is_neither_sent_nor_shown(hub, files, tmp_path, token):
    (tmp_path / "token").write_bytes(token)
    with pytest.raises(ModelFileError, match="hf auth login") as caught:
        files.pull(NAME)
    assert "secret" not in str(caught.value)
    assert hub.seen == []


@pytest.mark.parametrize("endpoint", ["127.0.0.1:8080", "http://", "http://[bad"])
def test_a_malformed_endpoint_is_explained(files, monkeypatch, endpoint):
    monkeypatch.setenv("HF_ENDPOINT", endpoint)
    with pytest.raises(ModelFileError, match="HF_ENDPOINT"):
        files.pull(NAME)


def test_a_troubled_pull_prints_nothing_and_logs_no_token(hub, files, monkeypatch, capfd, caplog):
    monkeypatch.setenv("HF_TOKEN", "secret")
    caplog.set_level(logging.DEBUG)
    hub.cuts = [30_000]
    files.pull(NAME)
    assert capfd.readouterr() == ("", "")
    assert "secret" not in caplog.text
    assert all(record.levelno < logging.WARNING for record in caplog.records)


def test_a_pull_leaves_one_copy_where_earlier_versions_put_it(hub, files):
    needed = ["config", "tokenizer", "tokenizer_config", "special_tokens_map"]
    paths = ["onnx/model.onnx", *(f"{name}.json" for name in needed)]
    hub.repositories["owner/embedder"] = dict.fromkeys(paths, b"same")
    files.pull(NAME)
    Embedder("owner/embedder", files.directory).fetch()
    kept = [each for each in files.directory.rglob("*") if each.is_file()]
    assert {each for each in kept if each.suffix != ".lock"} == {
        files.directory / "owner--model.gguf",
        *(files.directory / "embedders/owner--embedder" / path for path in paths),
    }


def test_the_default_steps_down_the_catalogue_and_says_so(hub, files):
    best, second, third, for_tests = (known.repository for known in CATALOGUE)
    hub.repositories[for_tests] = {"a.gguf": b"fourth"}
    with pytest.raises(ModelFileError, match=third):
        files.pull(DEFAULT)

    hub.repositories[third] = {"a.gguf": b"third"}
    notices = []
    assert files.pull(DEFAULT, notice=notices.append).read_bytes() == b"third"
    assert notices == [
        f"The hub refused {best}; taking {second} instead.",
        f"The hub refused {second}; taking {third} instead.",
    ]

    hub.repositories[best] = {"a.gguf": b"best"}
    assert files.pull(DEFAULT).read_bytes() == b"third"
    assert files.pull(CATALOGUE[0].name) == files.find(DEFAULT)


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [("", "m-Q4_K_M.gguf"), (":f16", "m-F16.gguf"), (":old/m.Q2_K.gguf", "old/m.Q2_K.gguf")],
)
def test_a_name_selects_one_file_and_is_listed_as_typed(hub, files, selector, chosen):
    paths = ["mmproj-F16.gguf", "m-BF16.gguf", "m-F16.gguf", "old/m.Q2_K.gguf", "m-Q4_K_M.gguf"]
    hub.repositories[NAME] = {path: path.encode() for path in paths}
    path = files.pull(NAME + selector)
    assert path.read_text() == chosen
    *catalogue, entry = files.list()
    assert (entry.name, entry.path, entry.size) == (NAME + selector, path, len(chosen))
    assert [(e.name, e.path) for e in catalogue] == [(known.name, None) for known in CATALOGUE]


@pytest.mark.parametrize(
    "companion",
    [
        *(f"{kind}-m-Q4_K_M.gguf" for kind in ("eagle3", "mtp", "dflash", "dspark", "mmproj")),
        *("m-mtp-Q4_K_M.gguf", "m-DFlash-Q4_K_M.gguf", "MTP/m-Q4_K_M.gguf", "imatrix.gguf"),
    ],
)
def test_a_draft_model_or_calibration_file_is_never_picked(companion):
    for model in "m-MTP-with-a-long-name-Q4_K_M.gguf", "imatrix/m-Q8_0.gguf", "m-F16.gguf":
        assert HubSource(NAME).choose_gguf([companion, model]) == model
    with pytest.raises(ModelFileError, match=r"one of: m-F16\.gguf$"):
        HubSource(NAME, "Q4_K_M").choose_gguf([companion, "m-F16.gguf"])


def test_a_model_that_looks_like_a_companion_can_be_named_in_full():
    path = "m-imatrix-Q4_K_M.gguf"
    assert HubSource(NAME, path).choose_gguf([path]) == path


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("", "smollm2-360m"),
        ("../up", "names no model"),
        ("a/" + "b" * 300, "at most 200"),
        ("missing.gguf", "no file"),
        ("owner/gated", "HF_TOKEN"),
        (f"{NAME}:Q1", "model-Q4_K_M.gguf"),
    ],
)
def test_a_bad_name_is_answered_with_its_fix(hub, files, name, advice):
    with pytest.raises(ModelFileError, match=advice):
        files.pull(name)


def test_a_full_disk_is_reported_before_downloading(hub, files, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(ModelFileError, match="Make room"):
        files.pull(NAME)
    assert hub.downloads == []


def test_remove_deletes_pulled_models_but_not_the_users_own(hub, files, tmp_path):
    own = tmp_path / "own.gguf"
    own.write_bytes(b"mine")
    assert files.pull(str(own)) == own
    assert not files.remove(str(own))
    assert own.exists()

    pulled = files.pull(NAME)
    assert files.remove(NAME)
    assert not pulled.exists()
    assert not files.remove(NAME)


def test_a_second_process_waits_for_the_download_in_progress(hub, files):
    script = (
        "import pathlib, sys; from satchel_models.files import ModelFiles;"
        "ModelFiles(pathlib.Path(sys.argv[1])).pull(sys.argv[2], notice=print)"
    )
    others = []

    def start_another(*_):
        if not others:
            command = [sys.executable, "-u", "-c", script, files.directory, NAME]
            others.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            assert "Waiting" in others[0].stdout.readline()

    files.pull(NAME, progress=start_another)
    others[0].communicate()
    assert others[0].returncode == 0
    assert len(hub.downloads) == 1
