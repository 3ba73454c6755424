"""`/v1/embeddings`, with the real `openai` package and the real embedding model."""

import numpy as np
import openai
import pytest
from openai.types import CreateEmbeddingResponse

from satchel import InvalidInput, Satchel
from satchel.client import models
from satchel_models.embedder import DEFAULT_MODEL, MAX_TOKENS
from tests.search.conftest import embedder, models_folder  # noqa: F401  (fixtures)
from tests.support.homes import holds
from tests.support.sdk import sdk_of
from tests.support.sidecar import serving

ALIAS = "text-embedding-3-small"


@pytest.fixture(scope="module")
def app(tmp_path_factory, embedder, models_folder):  # noqa: F811
    home = tmp_path_factory.mktemp("home")
    (home / "config.toml").write_text(f'[serve]\naliases = {{ "{ALIAS}" = "auto" }}\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SATCHEL_MODELS_DIR", str(models_folder))
        opened = Satchel(home, background=False)
    with opened:
        yield opened


@pytest.fixture(scope="module")
def api(app):
    with serving(app) as client:
        yield client


@pytest.fixture(scope="module")
def sdk(api):
    with sdk_of(api) as client:
        yield client


def vectors(sdk, input, model="auto", **options):
    made = sdk.embeddings.create(model=model, input=input, **options)
    return np.array([each.embedding for each in made.data])


def test_texts_that_mean_alike_lie_close_and_nothing_is_stored(sdk, app):
    texts = ["A kitten sleeps.", "The cat is napping.", "Interest rates fell."]
    kitten, cat, rates = vectors(sdk, texts)
    assert kitten @ cat > 0.5 > 0.2 > kitten @ rates
    assert np.linalg.norm(kitten) == pytest.approx(1)
    assert (app.sessions.list(), holds(app.home, "kitten")) == ([], [])


def test_floats_and_base64_are_the_vectors_that_search_uses(sdk, embedder):  # noqa: F811
    floats = vectors(sdk, "Hello world", encoding_format="float")
    assert (floats == vectors(sdk, ["Hello world"])).all()
    assert floats[0] == pytest.approx(embedder.embed("Hello world"), abs=1e-6)


def test_the_answer_has_openais_shape_and_counts_tokens(api):
    body = api.post("/v1/embeddings", json={"input": ["Hello world", "Hi"], "user": "u"}).json()
    made = CreateEmbeddingResponse.model_validate(body, strict=True, extra="forbid")
    assert (made.model, [each.index for each in made.data]) == (DEFAULT_MODEL, [0, 1])
    assert (made.usage.prompt_tokens, made.usage.total_tokens) == (3, 3)


def test_the_end_of_a_long_text_counts(sdk, api):
    start = "The cat sat here. " * (MAX_TOKENS // 5 + 1)
    lava, money = "Lava pours from the volcano. " * 30, "The bank raised its rates. " * 30
    *long, volcano = vectors(sdk, [start + lava, start + money, "A volcano erupts."])
    assert long[0] @ volcano > long[1] @ volcano + 0.1


def test_blanks_and_half_an_emoji_get_a_vector(api):
    content, as_json = rb'{"input": [" ", "a \ud83d \u0000"]}', {"Content-Type": "application/json"}
    made = api.post("/v1/embeddings", content=content, headers=as_json).json()
    assert np.linalg.norm([each["embedding"] for each in made["data"]], axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model", ["auto", DEFAULT_MODEL, ALIAS])
def test_a_known_name_is_accepted_with_the_models_own_size(sdk, model):
    assert vectors(sdk, "Hi", model, dimensions=384).shape == (1, 384)


@pytest.mark.parametrize("model", ["text-embedding-ada-002", "local", "proxy", "default"])
def test_any_other_name_is_told_how_to_alias_it(sdk, model):
    with pytest.raises(openai.NotFoundError) as refusal:
        vectors(sdk, "Hi", model)
    assert f'aliases = {{ "{model}" = "auto" }}' in refusal.value.body["message"]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"input": [9906, 1917]}, "check_embedding_ctx_length=False"),
        ({"input": [[9906, 1917]]}, "check_embedding_ctx_length=False"),
        ({"input": []}, "at least 1 item"),
        ({"input": ["Hi", ""]}, "index 1 is empty"),
        ({"input": ["Hi"] * 2049}, "the limit is 2,048"),
        ({"input": ["Hi", "a " * 8193]}, "index 1 has 8,193 tokens"),
        ({"input": " " * 200_001}, "the limit is 200,000"),
        ({"input": "Hi", "dimensions": 256}, "dimensions must be 384"),
        ({"input": "Hi", "encoding_format": "int8"}, "encoding_format"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_its_cause(api, asked, cause):
    answer = api.post("/v1/embeddings", json=asked)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]["message"]


def test_the_library_limits_a_whole_call_and_takes_only_a_list(app, monkeypatch):
    monkeypatch.setattr(models, "MAX_TOTAL_TOKENS", 3)
    with pytest.raises(InvalidInput, match="more than 3 tokens together"):
        app.models.embed(["a b", "c d"])
    with pytest.raises(InvalidInput, match="Give a list"):
        app.models.embed("a b")


@pytest.mark.parametrize(
    ("config", "installed", "fix"),
    [
        ("[retrieval]\nvectors = false", True, "Set vectors = true"),
        ("", False, "`vectors` extra"),
        ('[retrieval]\nmodel = "some/other"', True, "some/other cannot be fetched"),
    ],
    ids=["off", "no extra", "not on disk"],
)
def test_without_a_model_the_error_names_the_fix(tmp_path, monkeypatch, config, installed, fix):
    (tmp_path / "config.toml").write_text(config)
    monkeypatch.setattr("satchel.base.settings.installed", lambda: installed)
    with Satchel(tmp_path, background=False) as app, serving(app) as api:
        answer = api.post("/v1/embeddings", json={"input": "Hi"})
    assert answer.status_code == 409
    assert fix in answer.json()["error"]["message"]
