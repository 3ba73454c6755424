"""The places where endpoints report a model's window, and what it can do."""

import re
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


@dataclass(frozen=True, slots=True)
class OllamaCard:
    """What `/api/show` says of a model, whether or not it is loaded."""

    trained_window: int | None = None
    default_window: int | None = None  # the `num_ctx` of its Modelfile
    hosted: bool = False


WindowSource = Callable[[Fetch, str], Reported | None]


def listed_models(page: Json) -> dict[str, Json]:
    return {str(each["id"]): each for each in _objects(page.get("data")) if "id" in each}


def from_listing(entry: Json) -> Reported | None:
    """vLLM, Anthropic, OpenRouter, Groq and llama-server, in that order."""
    names = ("max_model_len", "max_input_tokens", "context_length", "context_window")
    return _first(*(entry.get(name) for name in names), _child(entry, "meta").get("n_ctx"))


def from_llama_server(fetch: Fetch, model: str) -> Reported | None:
    """The window of one slot, which may be a fraction of the server's `--ctx-size`."""
    return _first(_child(_props(fetch, model), "default_generation_settings").get("n_ctx"))


def llama_server_takes_tools(fetch: Fetch, model: str) -> bool | None:
    """Whether the model's template has a place for them. None for any other server."""
    page = _props(fetch, model)
    if "default_generation_settings" not in page:
        return None
    return _child(page, "chat_template_caps").get("supports_tools") is not False


def from_ollama(fetch: Fetch, model: str) -> Reported | None:
    """Ollama truncates in silence, and reports the window only of a model that is loaded."""
    page = fetch("../api/ps")
    if "models" not in page:
        return None
    names = (model, f"{model}:latest")
    loaded = (each for each in _objects(page["models"]) if each.get("name") in names)
    reported = _first(*(each.get("context_length") for each in loaded))
    return reported or Reported(OLLAMA_DEFAULT_WINDOW, provisional=True)


def ollama_card(page: Json) -> OllamaCard:
    facts = _child(page, "model_info")
    lengths = (facts[name] for name in facts if re.fullmatch(r"[^.]*\.context_length", name))
    default = re.search(r"^num_ctx\s+(\d{1,9})$", str(page.get("parameters")), re.MULTILINE)
    return OllamaCard(
        trained_window=next(filter(None, map(reported_count, lengths)), None),
        default_window=int(default[1]) if default else None,
        hosted=bool(page.get("remote_host")),
    )


def from_gemini(fetch: Fetch, model: str) -> Reported | None:
    page = fetch(f"../models/{quote(model.removeprefix('models/'), safe='')}")
    return _first(page.get("inputTokenLimit"))


def from_anthropic(fetch: Fetch, model: str) -> Reported | None:
    """The listing omits aliases, which this page resolves."""
    return from_listing(fetch(f"models/{quote(model, safe='')}"))


def _props(fetch: Fetch, model: str) -> Json:
    return fetch(f"../props?model={quote(model, safe='')}")


def _first(*values: object) -> Reported | None:
    return next((Reported(window) for window in map(reported_count, values) if window), None)


def _child(page: Json, name: str) -> Json:
    child = page.get(name)
    return child if isinstance(child, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
