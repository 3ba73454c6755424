"""`app.models`: the model files that all homes share."""

import builtins
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from satchel.backends import backend_error
from satchel.errors import NotFound
from satchel.places import models_dir
from satchel_models.errors import ModelError
from satchel_models.files import DEFAULT, ModelEntry, ModelFiles


class Models:
    """A name is one from the catalogue, a hub repository, a `.gguf` path or `default`."""

    def __init__(self) -> None:
        self._files = ModelFiles(models_dir())

    def list(self) -> builtins.list[ModelEntry]:
        """The catalogue, and whatever else is on disk."""
        with _translated():
            return self._files.list()

    def pull(
        self,
        name: str = DEFAULT,
        *,
        progress: Callable[[str, int, int], None] | None = None,
        notice: Callable[[str], None] | None = None,
    ) -> Path:
        """Fetch a model unless it is on disk. `progress` gets a label, the part done and all."""
        with _translated():
            return self._files.pull(name, progress=progress, notice=notice)

    def path(self, name: str = DEFAULT) -> Path:
        with _translated():
            found = self._files.find(name)
        if found is None:
            raise NotFound(f"The model {name} is not on disk. Run: satchel models pull {name}")
        return found

    def remove(self, name: str) -> bool:
        with _translated():
            return self._files.remove(name)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise backend_error(error) from None
