import hashlib

import pytest
from pydantic import ValidationError

from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError, Unavailable
from satchel_models.files import ModelFiles, embedders
from satchel_models.files.manifest import Manifest
from satchel_models.files.shelf import Shelf

WEIGHTS = b"GGUF" + bytes(range(256)) * 8


def shelved(tmp_path, name="own.gguf"):
    (tmp_path / "a").mkdir(exist_ok=True)
    (tmp_path / "a" / name).write_bytes(WEIGHTS)
    return Shelf(tmp_path / "a").chat(name)


def reading(model):
    return lambda part, start: [model.files[part].read_bytes()[start:]]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("own.gguf", "own.gguf"),
        ("My Model (2).GGUF", "My-Model-2.gguf"),
        ("nul.gguf", "model-nul.gguf"),
        ("a--b@Q8_0.gguf", "a/b:Q8_0"),
        ("HuggingFaceTB--SmolLM2-135M-Instruct.gguf", "smollm2-135m"),
    ],
)
def test_an_installed_model_is_found_by_its_manifests_name(tmp_path, file, name):
    model = shelved(tmp_path, file)
    manifest = Manifest.model_validate_json(model.manifest.model_dump_json())
    Shelf(tmp_path / "b").install(manifest, reading(model))
    assert manifest.name == name
    assert ModelFiles(tmp_path / "b").find(name).read_bytes() == WEIGHTS


def test_an_embedding_model_travels_without_whatever_else_is_in_its_folder(tmp_path):
    folder = embedders.EmbedderFolder("o/r", tmp_path / "a")
    (folder.path / "onnx").mkdir(parents=True)
    for part in (*embedders.SETTINGS, embedders.ONNX, "private.txt"):
        (folder.path / part).write_text("{}")
    model = Shelf(tmp_path / "a").embedding("o/r")
    place = Shelf(tmp_path / "b").install(model.manifest, reading(model))
    assert Embedder("o/r", tmp_path / "b").on_disk()
    assert not (place / "private.txt").exists()


def test_a_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    first = shelved(tmp_path).manifest
    with monkeypatch.context() as patched:
        patched.delattr(hashlib, "file_digest")
        assert Shelf(tmp_path / "a").chat("own.gguf").manifest == first
    (tmp_path / "a" / "own.gguf").write_bytes(b"other")
    (part,) = Shelf(tmp_path / "a").chat("own.gguf").manifest.parts
    assert part.sha256 == hashlib.sha256(b"other").hexdigest()


@pytest.mark.parametrize("sent", [WEIGHTS[::-1], WEIGHTS + b"more"], ids=["altered", "longer"])
def test_a_damaged_copy_is_not_installed_and_does_not_spoil_the_next(tmp_path, sent):
    model, shelf = shelved(tmp_path), Shelf(tmp_path / "b")
    with pytest.raises(ModelFileError, match="damaged"):
        shelf.install(model.manifest, lambda *_: [sent], resume=True)
    assert not shelf.holds(model.manifest)
    assert shelf.install(model.manifest, reading(model), resume=True).read_bytes() == WEIGHTS


@pytest.mark.parametrize(("resume", "offset"), [(True, 100), (False, 0)])
def test_a_copy_that_broke_off_goes_on_only_if_its_source_can(tmp_path, resume, offset):
    model, shelf = shelved(tmp_path), Shelf(tmp_path / "b")
    with pytest.raises(Unavailable, match="ended early"):
        shelf.install(model.manifest, lambda *_: [WEIGHTS[:100]], resume=resume)
    assert not shelf.holds(model.manifest)
    place = shelf.install(model.manifest, lambda *_: [WEIGHTS[offset:]], resume=resume)
    assert place.read_bytes() == WEIGHTS


def test_a_model_can_stand_in_for_the_default_until_a_catalogue_model_comes(tmp_path):
    model, files = shelved(tmp_path), ModelFiles(tmp_path / "b")
    place = Shelf(tmp_path / "b").install(model.manifest, reading(model))
    assert files.find("default") is None
    Shelf(tmp_path / "b").install(model.manifest, reading(model), as_default=True)
    assert files.find("default") == place
    (known := tmp_path / "b" / "HuggingFaceTB--SmolLM2-360M-Instruct.gguf").touch()
    assert files.find("default") == known


@pytest.mark.parametrize(
    ("kind", "name", "paths"),
    [
        *(
            ("chat", path, [path])
            for path in ("../a.gguf", "/a.gguf", r"..\a.gguf", "c:a.gguf", "CON.gguf", "a.toml")
        ),
        ("chat", "qwen2.5-1.5b", ["other.gguf"]),
        ("chat", "a.gguf", []),
        ("embedding", "../r", [*embedders.SETTINGS, embedders.ONNX]),
        ("embedding", "o/r", [*embedders.SETTINGS, embedders.ONNX, "../../x"]),
        ("embedding", "o/r", embedders.SETTINGS),
    ],
)
def test_a_manifest_names_only_a_models_own_files(kind, name, paths):
    parts = [{"path": path, "size": 1, "sha256": "0" * 64} for path in paths]
    with pytest.raises(ValidationError, match="not the names"):
        Manifest.model_validate({"kind": kind, "name": name, "parts": parts})
