"""The places where endpoints report a model's window."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from satchel_models.remote.dialect import Json, reported_count

OLLAMA_DEFAULT_WINDOW = 4096

# GET a path, relative to the base URL. An absent page is empty.
Fetch = Callable[[str], Json]


@dataclass(frozen=True, slots=True)
class Reported:
    window: int
    provisional: bool = False  # ask again once the model has been used


WindowSource = Callable[[Fetch, str], Reported | None]


def listed_models(page: Json) -> dict[str, Json]:
    return {str(each["id"]): each for each in _objects(page.get("data")) if "id" in each}


def from_listing(entry: Json) -> Reported | None:
    """vLLM, Anthropic, OpenRouter, Groq and llama-server, in that order."""
    names = ("max_model_len", "max_input_tokens", "context_length", "context_window")
    return _first(*(entry.get(name) for name in names), _child(entry, "meta").get("n_ctx"))


def from_llama_server(fetch: Fetch, model: str) -> Reported | None:
    """The window of one slot, which may be a fraction of the server's `--ctx-size`."""
    page = fetch(f"../props?model={quote(model, safe='')}")
    return _first(_child(page, "default_generation_settings").get("n_ctx"))


def from_ollama(fetch: Fetch, model: str) -> Reported | None:
    """Ollama truncates in silence, and reports the window only of a model that is loaded."""
    page = fetch("../api/ps")
    if "models" not in page:
        return None
    names = (model, f"{model}:latest")
    loaded = (each for each in _objects(page["models"]) if each.get("name") in names)
    reported = _first(*(each.get("context_length") for each in loaded))
    return reported or Reported(OLLAMA_DEFAULT_WINDOW, provisional=True)


def from_gemini(fetch: Fetch, model: str) -> Reported | None:
    page = fetch(f"../models/{quote(model.removeprefix('models/'), safe='')}")
    return _first(page.get("inputTokenLimit"))


def from_anthropic(fetch: Fetch, model: str) -> Reported | None:
    """The listing omits aliases, which this page resolves."""
    return from_listing(fetch(f"models/{quote(model, safe='')}"))


def _first(*values: object) -> Reported | None:
    return next((Reported(window) for window in map(reported_count, values) if window), None)


def _child(page: Json, name: str) -> Json:
    child = page.get(name)
    return child if isinstance(child, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
