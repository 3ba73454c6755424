"""Setting up a laptop that has never been online."""

import socket

import pytest

from satchel import BackendError, InvalidInput, NotFound, NotPermitted, diagnose
from satchel.hub.card import make_hub, note_address
from satchel.transfer.packs import kits
from satchel_models.embedder import DEFAULT_MODEL, Embedder
from satchel_models.files import embedders
from satchel_sync.packs.sealed import PackKind, PackWriter
from tests.support.homes import holds
from tests.transfer.packs.conftest import note, notes, topics

WEIGHTS = bytes(range(256)) * 5000


@pytest.fixture
def models_of(tmp_path, monkeypatch):
    """Changes over to the models folder of that machine."""

    def change(machine):
        monkeypatch.setenv("SATCHEL_MODELS_DIR", str(folder := tmp_path / f"{machine}-models"))
        return folder

    return change


@pytest.fixture
def model(tmp_path, models_of):
    """A chat model's path, on a server that also has the embedding model."""
    folder = embedders.EmbedderFolder(DEFAULT_MODEL, models_of("server")).path
    for part in (*embedders.SETTINGS, embedders.ONNX):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        (folder / part).write_text(part)
    (path := tmp_path / "Our tutor.gguf").write_bytes(WEIGHTS)
    return str(path)


def test_a_kit_brings_the_account_its_data_and_its_courses(school, laptop, answer, monkeypatch):
    first = laptop(name := school.learner())
    note(first, "From another laptop.")
    answer(first)
    school.enrol(name)
    calls = []
    for owner, call in [(socket.socket, "connect"), (socket, "getaddrinfo")]:
        monkeypatch.setattr(owner, call, lambda *args, **_: calls.append(args))

    app = laptop(name, background=True)

    assert notes(app) == ["From another laptop."]
    assert app.quiz.answer(app.quiz.list("physics")[0].id, "inertia").verdict == "correct"
    app.sync.now()
    status = app.status()
    assert (status.account, status.last_error, status.backends) == (name, None, ["local"])
    assert [each.status for each in diagnose(app.home) if each.check == "server"] == ["ok"]
    assert calls == []


def test_what_was_written_before_the_kit_goes_with_the_first_pack(
    school, blank, laptop, answer, stick
):
    note(app := blank(), "Before.")
    kit = school.packs.kit("newcomer", stick / "a.kit")
    assert (kit.new_account, app.packs.open(kit.path, kit.code).pending) == (True, 1)
    answer(app)
    assert notes(laptop("newcomer")) == ["Before."]


def test_the_code_is_taken_as_people_type_it(school, blank, stick, monkeypatch):
    monkeypatch.setattr(kits, "new_code", lambda: "01AB-CDEF-GHJK-MNPQ-RSTV")
    path, app = school.packs.kit(school.learner(), stick / "a.kit").path, blank()
    for code, cause in [(None, "--code"), ("01AB", "has 4"), ("A" * 20, "not this kit's")]:
        with pytest.raises(InvalidInput, match=cause):
            app.packs.open(path, code)
    assert app.accounts.list() == []
    for code in ["olab cdef ghjk mnpq rstv\n", " OIAB–CDEF—GHJKMNPQ_ＲＳＴＶ"]:
        assert app.packs.open(path, code).kit


def test_an_old_kit_opened_again_harms_nothing(school, blank, answer, stick):
    school.enrol(name := school.learner())
    old, new = (school.packs.kit(name, stick / each) for each in ("old.kit", "new.kit"))
    app = blank()
    for kit in (old, new):
        app.packs.open(kit.path, kit.code)
    school.accounts.revoke(school.accounts.tokens(name)[1].id)
    school.unenrol(name)
    app.packs.open(answer(app))
    note(app, "Unsent.")

    again = app.packs.open(old.path, old.code)

    assert "nothing new" in again.notice
    assert (topics(app), notes(app), again.pending) == ([], ["Unsent."], 1)
    assert app.packs.open(answer(app)).pending == 0


def test_a_kit_gives_a_shared_laptop_a_store_for_each_learner(school, laptop, stick):
    app = laptop(first := school.learner())
    note(app, "Mine.")
    kit = school.packs.kit(school.learner(), stick / "a.kit")
    app.packs.open(kit.path, kit.code)
    assert (app.status().account, notes(app)) == (kit.account, [])
    app.accounts.switch(first)
    assert notes(app) == ["Mine."]


def test_a_locked_account_uses_a_stick_and_leaves_nothing_in_the_clear(
    school, blank, answer, stick
):
    old, new = (school.packs.kit("guarded", stick / each) for each in ("old.kit", "new.kit"))
    (app := blank()).packs.open(old.path, old.code)
    app.lock("a long passphrase")
    note(app, "A guarded thought.")
    for kit in (old, new, old):
        app.packs.open(kit.path, kit.code)
        assert app.packs.open(answer(app)).pending == 0
    assert notes(app) == ["A guarded thought."]
    assert holds(app.home, "guarded thought") == holds(app.home, "satchel_") == []


def test_a_removed_account_leaves_nothing_to_its_namesake(school, blank, answer, stick):
    old, app = school.packs.kit(name := school.learner(), stick / "old.kit"), blank()
    app.packs.open(old.path, old.code)
    note(app, "Mine.")
    school.accounts.remove(name)
    new = school.packs.kit(name, stick / "new.kit")
    app.packs.open(new.path, new.code)
    with pytest.raises(InvalidInput, match="later kit"):
        app.packs.open(old.path, old.code)
    assert (app.packs.open(answer(app)).pending, notes(app)) == (0, [])


def test_a_kit_keeps_the_address_that_a_device_has(school, blank, stick):
    (app := blank()).login(school.url, school.accounts.issue(name := school.learner()))
    kit = school.packs.kit(name, stick / "a.kit")
    app.packs.open(kit.path, kit.code)
    assert app.sync.now().online


def test_only_a_server_makes_kits_and_a_hub_adds_its_address(blank, laptop, stick):
    server = blank()
    with pytest.raises(NotPermitted, match="satchel hub"):
        server.packs.kit("ana", stick / "a.kit")
    card = make_hub(server.home)
    note_address(server.home, "https://127.0.0.1:1")
    with pytest.raises(InvalidInput, match="own files"):
        server.packs.kit("ana", server.home / "hub.pem")
    app = laptop("ana", server)
    assert app.status().server == "https://127.0.0.1:1"
    assert holds(app.home, card.certificate.splitlines()[1]) == ["accounts.json"]


def test_a_kits_models_are_used_with_no_config(school, blank, model, models_of, stick):
    kit = school.packs.kit(school.learner(), stick / "a.kit", [model, model])
    assert (kit.models, kit.notice) == (["Our-tutor.gguf", DEFAULT_MODEL], None)
    folder = models_of("laptop")
    assert (app := blank()).packs.open(kit.path, kit.code).models == kit.models
    assert app.models.path("default").read_bytes() == WEIGHTS
    assert Embedder(DEFAULT_MODEL, folder).on_disk()
    (folder / "embedders").rename(folder / "lost")
    assert app.packs.open(kit.path, kit.code).models == [DEFAULT_MODEL]


def test_a_kit_that_is_cut_in_its_model_changes_nothing(school, blank, model, models_of, stick):
    kit = school.packs.kit(school.learner(), stick / "a.kit", [model])
    kit.path.write_bytes(kit.path.read_bytes()[: kit.size // 2])
    folder, app = models_of("laptop"), blank()
    with pytest.raises(InvalidInput, match="cut off"):
        app.packs.open(kit.path, kit.code)
    assert (app.accounts.list(), folder.exists()) == ([], False)


def test_a_model_must_have_its_hash(school, blank, model, models_of, stick, monkeypatch):
    monkeypatch.setattr(kits, "_chunks", lambda path, *_: [path.read_bytes()[::-1]])
    kit = school.packs.kit(school.learner(), stick / "a.kit", [model])
    folder = models_of("laptop")
    with pytest.raises(BackendError, match="checksum"):
        blank().packs.open(kit.path, kit.code)
    assert list(folder.glob("*.gguf")) == []


@pytest.mark.parametrize("name", ["../out.gguf", "..\\out.gguf", "C:out.gguf"])
def test_a_name_in_a_kit_cannot_leave_the_models_folder(blank, model, stick, tmp_path, name):
    manifest = kits.choose_models([model])[0].manifest
    parts = (manifest.parts[0].model_copy(update={"path": name}),)
    label = kits.KitLabel(account="ana", server_id="1", token="t", hub=None, models=[])
    label.models.append(manifest.model_copy(update={"name": name, "parts": parts}))
    with (stick / "a.kit").open("wb") as file:
        writer = PackWriter(file, PackKind.KIT, kits.code_secret(code := kits.new_code()))
        writer.records([label])
        writer.records([])
        writer.chunks([WEIGHTS])
        writer.finish()
    with pytest.raises(InvalidInput, match="altered"):
        blank().packs.open(stick / "a.kit", code)
    assert list(tmp_path.rglob("*out.gguf")) == []


def test_a_kit_that_fails_leaves_no_file_and_no_working_token(school, model, stick):
    def fill_the_stick(*_):
        raise OSError(28, "No space left on device")

    with pytest.raises(NotFound, match="models pull smollm2-360m"):
        school.packs.kit("unlucky", stick / "a.kit", ["smollm2-360m"])
    with pytest.raises(InvalidInput, match="Cannot write"):
        school.packs.kit("unlucky", stick / "missing" / "a.kit")
    assert school.accounts.tokens("unlucky") == []
    with pytest.raises(InvalidInput, match="No space left"):
        school.packs.kit("unlucky", stick / "a.kit", [model], progress=fill_the_stick)
    assert [bool(token.revoked_at) for token in school.accounts.tokens("unlucky")] == [True]
    assert list(stick.iterdir()) == []
