"""How far each backend's cautious estimates exceed the counts that it then reports."""

import math
from collections.abc import Sequence

from satchel_models.backend import Backend, Finish, PromptMessage


class Overcounts:
    def __init__(self) -> None:
        self._ratios: dict[str, float] = {}

    def of(self, name: str, backend: Backend) -> float:
        """Without bound until the backend has reported a count."""
        return 1.0 if backend.on_device else self._ratios.get(name, math.inf)

    def learn(
        self, name: str, backend: Backend, prompt: Sequence[PromptMessage], finish: Finish
    ) -> None:
        """Counts afresh, since the backend has just calibrated itself on this very answer."""
        if finish.prompt_tokens and not backend.on_device:
            self._ratios[name] = backend.count(prompt) / finish.prompt_tokens
