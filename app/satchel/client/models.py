"""`app.models`: the model files that all homes share, and the embedding model's vectors."""

import builtins
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from satchel.base.errors import BackendError, InvalidInput, NotFound, StoreError
from satchel.base.limits import check_text
from satchel.base.places import models_dir
from satchel.base.settings import RetrievalSettings
from satchel.routing.backends import backend_error
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelError, Unavailable
from satchel_models.files import DEFAULT, ModelEntry
from satchel_models.files.borrowing import BorrowingFiles
from satchel_sync import Remote

if TYPE_CHECKING:
    from satchel_models.files.lender import Lender

Reach = Callable[[], Remote | None]

# OpenAI's limits, by which its clients size their batches.
MAX_TEXTS = 2048
MAX_TEXT_TOKENS = 8192
MAX_TOTAL_TOKENS = 300_000
MAX_EMBEDDED_CHARS = 200_000  # so that counting its tokens is quick


@dataclass(frozen=True, slots=True, kw_only=True)
class Download:
    name: str
    state: Literal["running", "done", "failed"]
    step: str = ""
    done: int = 0  # of the step
    total: int = 0
    message: str = ""  # a notice, or the cause of the failure


@dataclass(frozen=True, slots=True, kw_only=True)
class Embeddings:
    vectors: list[list[float]]  # of length 1, in the order of the texts
    tokens: int


class Models:
    """A name is one from the catalogue, a hub repository, a `.gguf` path or `default`."""

    def __init__(
        self, reach: Reach = lambda: None, retrieval: RetrievalSettings | None = None
    ) -> None:
        self._files = model_files(reach)
        self._retrieval = retrieval or RetrievalSettings()
        self._embedder = self._retrieval.embedder(self._files.pull_embedder)
        self._downloads: dict[str, Download] = {}
        self._starting = threading.Lock()

    def list(self) -> builtins.list[ModelEntry]:
        """The catalogue, whatever else is on disk, and what the signed-in server offers."""
        with _translated():
            return self._files.list()

    def pull(
        self,
        name: str = DEFAULT,
        *,
        progress: Callable[[str, int, int], None] | None = None,
        notice: Callable[[str], None] | None = None,
    ) -> Path:
        """Fetch a model unless it is on disk: from the signed-in server, or else the model hub.

        `progress` gets a label, the part done and all.
        """
        with _translated():
            return self._files.pull(name, progress=progress, notice=notice)

    def start_pull(self, name: str = DEFAULT) -> Download:
        """Pull on a thread, unless that is under way. One that is cut short resumes next time."""
        self.has(name)  # a name that can mean no model is refused at once
        with self._starting:
            if not (name in self._downloads and self._downloads[name].state == "running"):
                self._downloads[name] = Download(name=name, state="running")
                threading.Thread(target=self._download, args=[name], daemon=True).start()
            return self._downloads[name]

    def downloads(self) -> builtins.list[Download]:
        """How each `start_pull` is going, or went."""
        with self._starting:
            return list(self._downloads.values())

    def has(self, name: str = DEFAULT) -> bool:
        with _translated():
            return self._files.find(name) is not None

    def path(self, name: str = DEFAULT) -> Path:
        with _translated():
            found = self._files.find(name)
        if found is None:
            raise NotFound(f"The model {name} is not on disk. Run: satchel models pull {name}")
        return found

    def remove(self, name: str) -> bool:
        with _translated():
            return self._files.remove(name)

    @property
    def embedding_model(self) -> str:
        return self._retrieval.model

    def embed(self, texts: Sequence[str]) -> Embeddings:
        """A vector for the whole of each text, made on this device. Nothing is stored."""
        readable = _readable(texts)
        embedder = self._fetched_embedder()
        with _translated():
            tokens = _counted(embedder, readable)
            vectors = [embedder.embed_whole(text).tolist() for text in readable]
        return Embeddings(vectors=vectors, tokens=tokens)

    def _fetched_embedder(self) -> Embedder:
        if not self._retrieval.vectors:
            cause = "Vectors are off. Set vectors = true under [retrieval] in config.toml."
        elif not self._embedder:
            cause = "Embeddings need more packages. Install Satchel's `vectors` extra."
        else:
            try:
                self._embedder.fetch()
            except ModelError as error:
                cause = f"The embedding model {self.embedding_model} cannot be fetched. {error}"
            else:
                return self._embedder
        raise BackendError(cause, code="model_file")

    def _download(self, name: str) -> None:
        def report(**news: Any) -> None:
            self._downloads[name] = replace(self._downloads[name], **news)

        try:
            self.pull(
                name,
                progress=lambda step, done, total: report(step=step, done=done, total=total),
                notice=lambda text: report(message=text),
            )
        except Exception as error:  # or it would look as if it ran for ever
            report(state="failed", message=str(error))
        else:
            report(state="done")


def model_files(reach: Reach) -> BorrowingFiles:
    """The models folder, with the server that `reach` gives at the time as its first source."""

    @contextmanager
    def connect() -> Iterator["Lender | None"]:
        try:
            remote = reach()
        except StoreError:  # a locked or damaged store is no reason to go without a model
            remote = None
        if not remote:
            yield None
            return
        from satchel.client.calls import server_client  # httpx loads only where there is a server
        from satchel_models.files.lender import Lender

        try:
            client = server_client(remote)
        except Exception as error:  # the application's own sign-in, which may be offline too
            raise Unavailable(f"Calling the server failed with {type(error).__name__}.") from error
        with client:
            yield Lender(client)

    return BorrowingFiles(models_dir(), connect)


def _readable(texts: Sequence[str]) -> list[str]:
    """Without the half emoji that tokenizers refuse."""
    if isinstance(texts, str) or not isinstance(texts, Sequence):
        raise InvalidInput("Give a list of the texts to embed.")
    if len(texts) > MAX_TEXTS:
        raise InvalidInput(
            f"There are {len(texts):,} texts; the limit is {MAX_TEXTS:,}. Send fewer."
        )
    for index, text in enumerate(texts):
        if not check_text(f"text at index {index}", text, MAX_EMBEDDED_CHARS):
            raise InvalidInput(f"The text at index {index} is empty. Leave it out.")
    return [text.encode(errors="replace").decode() for text in texts]


def _counted(embedder: Embedder, texts: Sequence[str]) -> int:
    total = 0
    for index, tokens in enumerate(map(embedder.count, texts)):
        if tokens > MAX_TEXT_TOKENS:
            raise InvalidInput(
                f"The text at index {index} has {tokens:,} tokens; the limit is "
                f"{MAX_TEXT_TOKENS:,}. Split it."
            )
        if (total := total + tokens) > MAX_TOTAL_TOKENS:
            raise InvalidInput(
                f"The texts have more than {MAX_TOTAL_TOKENS:,} tokens together. Send fewer."
            )
    return total


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise backend_error(error) from None
