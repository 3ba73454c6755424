"""What a kit holds besides an answer: the sign-in and the models. Its code is its only lock."""

import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, model_validator

from satchel.base.accounts import check_account, check_server_url
from satchel.base.errors import InvalidInput, NotFound
from satchel.base.limits import check_text
from satchel.base.places import models_dir
from satchel.hub.card import HubCard
from satchel.hub.codes import ALPHABET, plain_code
from satchel.routing.backends import backend_error
from satchel_models.embedder import DEFAULT_MODEL
from satchel_models.errors import ModelError
from satchel_models.files.manifest import Manifest, ModelPart
from satchel_models.files.shelf import Shelf, ShelvedModel
from satchel_models.files.staging import Progress
from satchel_sync.packs.sealed import PackReader, PackWriter

MAX_MODELS = 16
CODE_LENGTH = 20  # 100 bits, since whoever finds a kit can guess at leisure

_CHUNK_BYTES = 1 << 20


class KitLabel(BaseModel, frozen=True):
    account: str
    server_id: str
    token: str = Field(repr=False)
    hub: HubCard | None
    models: list[Manifest] = Field(max_length=MAX_MODELS + 1)

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        check_account(self.account)
        if self.hub and self.hub.fingerprint:
            check_server_url(self.hub.url, allow_http=False)
        return self


def new_code() -> str:
    groups = ("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(CODE_LENGTH // 4))
    return "-".join(groups)


def code_secret(code: object) -> bytes:
    """The same in any letter case, and with any spaces or dashes."""
    plain = plain_code(check_text("code", code, 10 * CODE_LENGTH))
    if len(plain) != CODE_LENGTH:
        raise InvalidInput(
            f"A kit's code has {CODE_LENGTH} letters and digits, and this one has {len(plain)}. "
            "Type it again."
        )
    return plain.encode()


def choose_models(names: Sequence[str]) -> list[ShelvedModel]:
    """The named models and, with any, the embedding model that a laptop uses unasked."""
    if isinstance(names, str) or not isinstance(names, Sequence) or len(names) > MAX_MODELS:
        raise InvalidInput(f"Give the models as a list of at most {MAX_MODELS} names.")
    shelf, chosen = Shelf(models_dir()), []
    with _translated():
        for name in (check_text("model", each, 4096) for each in names):
            if not (model := shelf.embedding(name) or shelf.chat(name)):
                raise NotFound(f"The model {name} is not on disk. Run: satchel models pull {name}")
            chosen.append(model)
        if chosen and (embedder := shelf.embedding(DEFAULT_MODEL)):
            chosen.append(embedder)
    return list({model.manifest: model for model in chosen}.values())


def write_models(writer: PackWriter, models: Sequence[ShelvedModel], progress: Progress) -> None:
    for model in models:
        for part, path in model.files.items():
            writer.chunks(_chunks(path, model.manifest.name, part.size, progress))


def install_model(reader: PackReader, manifest: Manifest, progress: Progress) -> bool:
    """Read the next model, and say whether it was new here."""
    unread = list(manifest.parts)

    def source(part: ModelPart, _: int) -> Iterator[bytes]:
        unread.remove(part)
        return reader.chunks()

    with _translated():
        Shelf(models_dir()).install(manifest, source, as_default=True, progress=progress)
    for _ in unread:
        deque(reader.chunks(), maxlen=0)
    return not unread


def _chunks(path: Path, label: str, size: int, progress: Progress) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            progress(label, file.tell(), size)
            yield chunk


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise backend_error(error) from None
