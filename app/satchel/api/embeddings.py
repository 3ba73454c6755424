"""OpenAI's embeddings API, on the model that this device searches with."""

import base64
import struct
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from satchel import Satchel
from satchel.api.errors import HttpRefusal
from satchel.api.openai_requests import NullableBody
from satchel.api.routes import App, Text, group
from satchel.base.json_text import as_json
from satchel.base.limits import MAX_NAME_CHARS
from satchel.base.model_names import AUTO

routes = group("openai", "/v1")


def _listed(given: object) -> object:
    match given:
        case str():
            return [given]
        case [int() | [int(), *_], *_]:
            raise ValueError(
                "these are the tokens of another model. Send text. In LangChain, pass "
                "check_embedding_ctx_length=False."
            )
    return given


class EmbeddingRequest(NullableBody):
    model: Annotated[str, Field(description="`auto`, the model's own name, or an alias.")] = AUTO
    input: Annotated[
        list[Text],
        Field(min_length=1),
        BeforeValidator(_listed, json_schema_input_type=str | list[str]),
    ]
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    user: Text | None = None


@routes.post("/embeddings")
def create_embeddings(app: App, body: EmbeddingRequest) -> dict[str, Any]:
    """Made on this device. Nothing is stored."""
    model = _model(app, body.model)
    made = app.models.embed(body.input)
    if body.dimensions not in (None, width := len(made.vectors[0])):
        cause = f"dimensions must be {width}, since {model} makes no other size. Omit it."
        raise HttpRefusal(400, "unsupported_parameter", cause, "dimensions")
    vectors = map(_packed, made.vectors) if body.encoding_format == "base64" else made.vectors
    data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
    usage = {"prompt_tokens": made.tokens, "total_tokens": made.tokens}
    return {"object": "list", "model": model, "data": data, "usage": usage}


def _model(app: Satchel, asked: str) -> str:
    """No name is guessed at, lest these vectors be mixed with another model's."""
    serving, own = app.serving(), app.models.embedding_model
    if asked == own or (asked in serving.listed and serving.models[asked] != asked):
        return own  # what is listed and is no backend is `auto` or an alias
    name = asked[:MAX_NAME_CHARS]
    cause = (
        f"There is no embedding model {name!r}. Use {AUTO} or {own}. To accept this name, put "
        f'aliases = {{ {as_json(name)} = "{AUTO}" }} under [serve] in config.toml, and start '
        "Satchel again."
    )
    raise HttpRefusal(404, "model_not_found", cause, "model")


def _packed(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
