"""Which models a hub lends."""

import pytest

from satchel import ConfigError
from satchel.server.hub import hub_setup

CLOUD = '[backends.cloud]\nkind = "openai"\nmodel = "m"\n'
OTHER = CLOUD.replace("cloud", "other")
OWN = '[backends.own]\nkind = "llama"\nmodel = "own.gguf"\n'


@pytest.fixture
def setup(tmp_path, monkeypatch):
    monkeypatch.setenv("SATCHEL_MODELS_DIR", str(tmp_path))
    (tmp_path / "own.gguf").touch()

    def setup(text):
        (tmp_path / "config.toml").write_text(text)
        return hub_setup(tmp_path, None)

    return setup


@pytest.mark.parametrize(
    ("text", "upstreams"),
    [
        (OWN + CLOUD + OTHER, ["cloud", "other", "own"]),
        ('[chat]\nbackends = ["proxy"]\n' + CLOUD + OWN, ["cloud", "own"]),
        ('[chat]\nbackends = ["proxy", "other"]\n' + CLOUD + OTHER + OWN, ["other", "own"]),
    ],
)
def test_the_providers_come_first_and_then_the_local_model(setup, text, upstreams):
    config, left_out = setup(text)
    assert (config.order, left_out) == (upstreams, [])


def test_a_model_that_is_not_on_disk_is_left_out_with_the_way_to_get_it(setup):
    config, (reason,) = setup(CLOUD)
    assert config.order == ["cloud"]
    assert "satchel models pull" in reason


def test_without_the_local_extra_a_hub_only_syncs(setup, monkeypatch):
    monkeypatch.setattr("satchel_models.llama.library.find_spec", lambda _: None)
    config, (reason,) = setup(OWN)
    assert config.order == []
    assert "`local` extra" in reason


def test_a_config_file_that_is_named_replaces_the_homes_and_must_exist(setup, tmp_path):
    setup(CLOUD)
    with pytest.raises(ConfigError, match="does not exist"):
        hub_setup(tmp_path, tmp_path / "hub.toml")
    (tmp_path / "hub.toml").write_text(OTHER)
    assert hub_setup(tmp_path, tmp_path / "hub.toml").config.order == ["other"]
