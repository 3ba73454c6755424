"""A Satchel server that offers model files: its routes, and the device's calls to them."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import httpx
from pydantic import ValidationError

from satchel_models.errors import Busy, Unavailable
from satchel_models.files.manifest import Manifest, ModelPart
from satchel_models.files.staging import Notice

OFFERS_PATH = "v1/models"
FILES_PATH = "v1/models/files"  # followed by a part's SHA-256

BRIEF = httpx.Timeout(3)
FOR_A_FILE = httpx.Timeout(15, connect=3)
FOR_HASHES = httpx.Timeout(120, connect=3)  # of a model that the server has not seen before
MAX_LISTING_BYTES = 2**20
MAX_FRUITLESS_ATTEMPTS = 3
RETRY_SECONDS = 2.0


class Lender:
    """`client` has the server's address, the device's token and its trust."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def offers(self, *, brief: bool = False) -> list[Manifest] | None:
        """None from a server that keeps its files to itself. Raises `Unavailable`."""
        if not brief:
            with self._get("healthz", BRIEF):
                pass  # only a server that lives is worth a long wait
        body = bytearray()
        with self._get(OFFERS_PATH, BRIEF if brief else FOR_HASHES) as answer:
            if answer.status_code == httpx.codes.NOT_FOUND:
                return None
            self._require(answer, httpx.codes.OK)
            for block in answer.iter_bytes():
                body += block
                if len(body) > MAX_LISTING_BYTES:
                    raise self._failure("its list of models is over 1 MiB")
        try:
            return list(_readable(json.loads(body)["models"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise self._failure("its answer is no list of models; a login page?") from None

    def read(self, part: ModelPart, start: int, notice: Notice) -> Iterator[bytes]:
        """A `Source` that waits its turn, and goes on after a break while that gets it further."""
        fruitless, tell_once = 0, cache(notice)
        while (before := start) < part.size:
            try:
                for block in self._rest(part, start):
                    start += len(block)
                    yield block
                if start < part.size:
                    raise self._failure("the download ended early")
            except Busy as busy:
                tell_once(str(busy))
                time.sleep(RETRY_SECONDS * random.uniform(0.5, 1.5))
            except Unavailable:
                fruitless = fruitless + 1 if start == before else 0
                if fruitless == MAX_FRUITLESS_ATTEMPTS:
                    raise
                time.sleep(RETRY_SECONDS * fruitless)

    def _rest(self, part: ModelPart, start: int) -> Iterator[bytes]:
        path = f"{FILES_PATH}/{part.sha256}"
        with self._get(path, FOR_A_FILE, Range=f"bytes={start}-") as answer:
            if answer.status_code == httpx.codes.TOO_MANY_REQUESTS:
                raise Busy("Other devices are fetching models from the server. Waiting for a turn.")
            self._require(answer, httpx.codes.PARTIAL_CONTENT)
            yield from answer.iter_raw()

    @contextmanager
    def _get(self, path: str, timeout: httpx.Timeout, **headers: str) -> Iterator[httpx.Response]:
        headers["Accept-Encoding"] = "identity"  # ranges and limits count what is sent
        try:
            with self._client.stream("GET", path, headers=headers, timeout=timeout) as answer:
                yield answer
        except httpx.HTTPError as error:
            raise self._failure(f"it is out of reach: {type(error).__name__}") from None

    def _require(self, answer: httpx.Response, status: int) -> None:
        if answer.status_code == httpx.codes.UNAUTHORIZED:
            raise self._failure("it refused this device's token; sign in again")
        if answer.status_code != status:
            raise self._failure(f"HTTP {answer.status_code}")

    def _failure(self, cause: str) -> Unavailable:
        return Unavailable(f"The server at {self._client.base_url.host} gave no model ({cause}).")


def _readable(listed: list[object]) -> Iterator[Manifest]:
    """A later server may offer kinds of model that this device does not know."""
    for each in listed:
        with suppress(ValidationError):
            yield Manifest.model_validate(each)
