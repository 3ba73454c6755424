"""What a model consists of, as one machine tells another."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from satchel_models.files import embedders
from satchel_models.files.catalogue import CATALOGUE, HubSource

MAX_FILE_BYTES = 2**40

# One name on every system: no separator, no drive, no leading dot, and no device of Windows.
_GGUF_NAME = re.compile(
    r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)\.)\w[\w.@+-]{0,239}\.gguf", flags=re.ASCII
)


class ModelPart(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str  # a chat model's file name, or a path within an embedding model's folder
    size: Annotated[int, Field(ge=1, le=MAX_FILE_BYTES)]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Manifest(BaseModel):
    """One that validates can write nothing outside the models folder."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["chat", "embedding"]
    name: str  # by which it is found once it is installed
    parts: tuple[ModelPart, ...]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        paths = [part.path for part in self.parts]
        if self.kind == "chat":
            plain = len(paths) == 1 and _GGUF_NAME.fullmatch(paths[0]) is not None
            sound = plain and self.name == chat_name(paths[0])
        else:
            plain = embedders.REPOSITORY.fullmatch(self.name) is not None
            in_order = [part for part in embedders.PARTS if part in paths]
            sound = plain and paths == in_order and embedders.make_a_model(paths)
        if not sound:
            raise ValueError("these are not the names of a model's files")
        return self

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def portable(file_name: str) -> str:
    """The name under which a GGUF file travels."""
    if _GGUF_NAME.fullmatch(file_name):
        return file_name
    stem = re.sub(r"[^\w.+-]+", "-", file_name[: -len(".gguf")], flags=re.ASCII)
    plain = f"{stem.strip('.+-')[:200]}.gguf"
    return plain if _GGUF_NAME.fullmatch(plain) else f"model-{plain}"


def chat_name(file_name: str) -> str:
    """The shortest name that means this file of the models folder."""
    source = HubSource.of_file(file_name)
    if source is None or source.file_name != file_name:
        return file_name
    return next((k.name for k in CATALOGUE if source == HubSource(k.repository)), str(source))
