"""A Hugging Face hub's two routes: list a repository, and download a file."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from satchel_models.errors import ModelFileError, Unavailable

TIMEOUT = httpx.Timeout(60, connect=5)
MAX_PAGES = 20  # of 1,000 files each
MAX_FRUITLESS_ATTEMPTS = 3


class HubRefused(ModelFileError):
    """The hub answered, and will not serve this repository."""


@dataclass(frozen=True, slots=True)
class HubFile:
    repository: str
    path: str
    size: int
    digest: str  # SHA-256 of a large file, git's blob id of a small one

    def matches(self, copy: Path) -> bool:
        is_large = len(self.digest) == 64
        start = hashlib.sha256() if is_large else hashlib.sha1(b"blob %d\0" % self.size)
        with copy.open("rb") as content:
            return hashlib.file_digest(content, lambda: start).hexdigest() == self.digest


@contextmanager
def connect() -> Iterator["Hub"]:
    """The hub that HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE describe."""
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise Unavailable("The model is not on disk and HF_HUB_OFFLINE is set. Unset it to pull.")
    # Byte ranges count what is sent, so resuming needs it uncompressed.
    headers = {"Accept-Encoding": "identity"}
    if token := os.environ.get("HF_TOKEN", "").strip():
        if not re.fullmatch(r"[!-~]+", token):
            raise ModelFileError("HF_TOKEN holds characters that no token has. Copy it again.")
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on leaving the origin
    endpoint = _endpoint()
    with httpx.Client(
        base_url=endpoint,
        headers=headers,
        timeout=TIMEOUT,
        follow_redirects=True,
        mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
    ) as client:
        yield Hub(client)


def _endpoint() -> httpx.URL:
    try:
        url = httpx.URL(os.environ.get("HF_ENDPOINT") or "https://huggingface.co")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ModelFileError("HF_ENDPOINT is not an http(s) URL. Correct it or unset it.")
    return url


class Hub:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def files(self, repository: str) -> dict[str, HubFile]:
        files: dict[str, HubFile] = {}
        url = httpx.URL(f"api/models/{repository}/tree/main?recursive=true")
        for _ in range(MAX_PAGES):
            with self._get(url, repository) as response:
                response.read()
            try:
                rows = [row for row in response.json() if row["type"] == "file"]
                files |= {row["path"]: _listed(repository, row) for row in rows}
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self._out_of_reach("its answer is not a file list; a login page?") from None
            if "next" not in response.links:
                break
            # Only the query: the link must not lead the token to another host.
            url = url.copy_with(query=httpx.URL(response.links["next"]["url"]).query)
        return files

    def download(self, file: HubFile, folder: Path, progress: Callable[[int], None]) -> Path:
        """Fetch and check a file, going on from what an earlier attempt left in `folder`."""
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", file.digest):
            raise _refusal(file.repository, "its checksums are hidden")
        # Named by content, so that a file that changed upstream is never resumed.
        copy = folder / file.digest
        copy.touch()
        fruitless = 0
        while (before := copy.stat().st_size) < file.size:
            try:
                self._fetch_rest(file, copy, progress)
            except Unavailable:
                fruitless += copy.stat().st_size <= before
                if fruitless == MAX_FRUITLESS_ATTEMPTS:
                    raise
        if not file.matches(copy):
            copy.unlink()
            raise ModelFileError(
                f"{file.path} of {file.repository} arrived damaged: its checksum differs from "
                "the hub's. The copy was deleted; pull again."
            )
        progress(file.size)
        return copy

    def _fetch_rest(self, file: HubFile, copy: Path, progress: Callable[[int], None]) -> None:
        url = httpx.URL(f"{file.repository}/resolve/main/{quote(file.path)}")
        have = copy.stat().st_size
        with self._get(url, file.repository, {"Range": f"bytes={have}-"} if have else {}) as answer:
            if answer.headers.get("Content-Type", "").startswith("text/html"):
                raise self._out_of_reach("it sent a web page; a login page?")
            resumed = answer.status_code == httpx.codes.PARTIAL_CONTENT
            with copy.open("ab" if resumed else "wb") as out:
                for block in answer.iter_bytes():
                    out.write(block[: file.size - out.tell()])
                    if out.tell() == file.size:
                        return
                    progress(out.tell())
        raise self._out_of_reach("the download ended early")

    @contextmanager
    def _get(
        self, url: httpx.URL, repository: str, headers: dict[str, str] | None = None
    ) -> Iterator[httpx.Response]:
        try:
            with self._client.stream("GET", url, headers=headers) as response:
                status = f"HTTP {response.status_code}"
                if response.is_server_error or response.status_code in (407, 408, 429):
                    raise self._out_of_reach(status)
                if not response.is_success:
                    raise _refusal(repository, status)
                yield response
        except httpx.HTTPError as error:
            # The error's own text can hold a signed URL.
            raise self._out_of_reach(type(error).__name__) from None

    def _out_of_reach(self, cause: str) -> Unavailable:
        return Unavailable(
            f"The model hub at {self._client.base_url.host} is out of reach ({cause}). "
            "Pull again when online: a download resumes where it stopped."
        )


def _listed(repository: str, row: dict[str, Any]) -> HubFile:
    content = row.get("lfs") or row
    return HubFile(repository, str(row["path"]), int(content["size"]), str(content["oid"]))


def _refusal(repository: str, cause: str) -> HubRefused:
    return HubRefused(
        f"The hub refused {repository} ({cause}). Check the name; a gated or private model "
        "needs HF_TOKEN."
    )
