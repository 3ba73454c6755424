"""Which part of a request a provider objects to, going by the words of its refusal."""

import re

from satchel_models.controls import Controls
from satchel_models.errors import ModelError, Unsupported
from satchel_models.remote.dialect import Dialect, Json

_UNWANTED = re.compile(
    r"unsupported|not support|deprecated|unknown|unrecognized|not permitted", re.IGNORECASE
)
_REASONING = re.compile(r"reasoning|think", re.IGNORECASE)
_SCHEMA = r"schema|grammar|\bformat|structured"


def unsupported(control: str, why: str) -> Unsupported:
    return Unsupported(f"It cannot honour `{control}`. {why}")


def complaint_in(error: ModelError, model: str) -> str:
    """Without the model's name, which may hold a word such as "thinking" or "tool"."""
    return re.sub(rf"(?<![\w-]){re.escape(model)}(?![\w-])", "", str(error))


def dispensed_with(dialect: Dialect, body: Json, complaint: str) -> set[str]:
    """The parameters, or the form of reasoning, to leave out of the next attempt."""
    named = {name for name in dialect.dispensable if name in body and name in complaint}
    if named and _UNWANTED.search(complaint):
        return named
    form = dialect.reasoning_form(body)
    return {form} if form and _REASONING.search(complaint) else set()


def refused_control(controls: Controls, complaint: str) -> str | None:
    """The control that the complaint is about, by its name in OpenAI's API."""
    clues = (
        ("seed", controls.seed is not None, r"\bseed\b"),
        ("top_p", controls.top_p is not None, r"top_?p\b"),
        ("tool_choice", controls.tool_choice != "auto", r"tool.choice"),
        ("response_format", controls.json, r"response.?(format|mime|schema)|output_config"),
        ("tools", controls.tools, r"tool|function"),
        ("response_format", controls.json, rf"{_SCHEMA}|tool.choice"),  # Anthropic's JSON is a call
        ("tools", controls.tools, _SCHEMA),
    )
    about = (name for name, asked, clue in clues if asked and re.search(clue, complaint, re.I))
    return next(about, None)
