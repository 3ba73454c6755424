"""Checks that a converted model reads text as the original does, and still makes sense."""

from contextlib import closing
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from satchel_models.backend import PromptMessage
from satchel_models.files.checkpoint import unconvertible
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.model import Model
from satchel_models.llama.relay import Relay
from satchel_models.llama.settings import RunSettings

_SAMPLES = (
    "It's 12,345.67 metres, isn't it?  We'll see.\n\nYes!",
    "def f(x):\n\treturn x**2  # square\r\n    pass",
    "¿Dónde está el niño? Größe, naïve. Привет, мир.",
    "光合作用是什么。こんにちは 🙂👍🏽",
)
_QUESTION = "What is the capital of France? Answer in English."
_ANSWER = "Paris"
_MAX_TOKENS = 48


def verify(converted: Path, tokenizer_file: Path) -> None:
    original = _original_tokenizer(tokenizer_file)
    settings = RunSettings(context_window=512)
    with closing(Model(converted, settings)) as model:
        for text in _SAMPLES:
            expected = original.encode(text, add_special_tokens=False).ids
            if list(model.vocabulary.encode(text)) != list(expected):
                raise unconvertible(f"the converted tokenizer disagrees on {text!r}")
        with closing(Relay(model, settings, Interruption())) as relay:
            prompt = model.prompts.encode([PromptMessage("user", _QUESTION)]).tokens
            relay.evaluate(prompt)
            decode, answer = model.vocabulary.decoder(), ""
            for token in relay.generate(_MAX_TOKENS, temperature=0):
                answer += decode(token)
                if _ANSWER in answer:
                    return
    raise unconvertible(f"asked {_QUESTION!r}, the result answers {answer!r}")


def _original_tokenizer(file: Path) -> Any:
    try:
        tokenizer: Any = Tokenizer.from_file(str(file))
        # tokenizers 1.0 encodes only once compiled; earlier versions have no such step.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # the library raises nothing more specific
        raise unconvertible(f"its tokenizer.json is malformed ({error})") from error
