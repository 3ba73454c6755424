"""Lists and downloads a hub repository, with huggingface_hub's sign-in, addresses and session.

Its own `hf_hub_download` checks no checksum and discards what an interrupted call had fetched.
Its `list_repo_tree` has no timeout, and retries for 23 s before it admits to being offline.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, get_session, get_token, hf_hub_url, is_offline_mode
from huggingface_hub.errors import OIDCError

from satchel_models.errors import HubRefused, ModelFileError, Unavailable

TIMEOUT = httpx2.Timeout(60, connect=5)
MAX_PAGES = 20  # of 1,000 files each
MAX_FRUITLESS_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class HubFile:
    url: str
    size: int
    digest: str  # SHA-256 of a large file, git's blob id of a small one

    def matches(self, copy: Path) -> bool:
        is_large = len(self.digest) == 64
        start = hashlib.sha256() if is_large else hashlib.sha1(b"blob %d\0" % self.size)
        with copy.open("rb") as content:
            return hashlib.file_digest(content, lambda: start).hexdigest() == self.digest


class HubRepository:
    """Constructing one asks the hub for its `files`."""

    def __init__(self, name: str) -> None:
        # The library reads its variables once, and an application may set them after that.
        offline = os.environ.get("HF_HUB_OFFLINE", "").upper() in constants.ENV_VARS_TRUE_VALUES
        if offline or is_offline_mode():
            raise Unavailable(
                "The model is not on disk and HF_HUB_OFFLINE is set. Unset it to pull."
            )
        self._name = name
        self._endpoint = _endpoint()
        # Byte ranges count what is sent, so resuming needs it uncompressed.
        self._headers = {"Accept-Encoding": "identity", **_authorization()}
        self.files = dict(self._listing())

    def download(self, path: str, folder: Path, progress: Callable[[str, int, int], None]) -> Path:
        """Fetch and check a file, going on from what an earlier attempt left in `folder`."""
        file = self.files[path]
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", file.digest):
            raise self._refusal("its checksums are hidden")
        # Named by content, so that a file that changed upstream is never resumed.
        copy = folder / file.digest
        copy.touch()
        fruitless = 0
        while (before := copy.stat().st_size) < file.size:
            try:
                self._fetch_rest(file, copy, lambda done: progress(path, done, file.size))
            except Unavailable:
                fruitless += copy.stat().st_size <= before
                if fruitless == MAX_FRUITLESS_ATTEMPTS:
                    raise
        if not file.matches(copy):
            copy.unlink()
            raise ModelFileError(
                f"{path} of {self._name} arrived damaged: its checksum differs from "
                "the hub's. The copy was deleted; pull again."
            )
        progress(path, file.size, file.size)
        return copy

    def _listing(self) -> Iterator[tuple[str, HubFile]]:
        query = "recursive=true"
        for _ in range(MAX_PAGES):
            with self._get(f"{self._endpoint}/api/models/{self._name}/tree/main?{query}") as page:
                page.read()
            try:
                yield from (self._listed(row) for row in page.json() if row["type"] == "file")
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self._out_of_reach("its answer is not a file list; a login page?") from None
            if "next" not in page.links:
                return
            # Only the query: the link must not lead the token to another host.
            query = page.links["next"]["url"].partition("?")[2]

    def _listed(self, row: dict[str, Any]) -> tuple[str, HubFile]:
        path, content = str(row["path"]), row.get("lfs") or row
        url = hf_hub_url(self._name, path, endpoint=self._endpoint)
        return path, HubFile(url, int(content["size"]), str(content["oid"]))

    def _fetch_rest(self, file: HubFile, copy: Path, progress: Callable[[int], None]) -> None:
        have = copy.stat().st_size
        with self._get(file.url, **({"Range": f"bytes={have}-"} if have else {})) as answer:
            if answer.headers.get("Content-Type", "").startswith("text/html"):
                raise self._out_of_reach("it sent a web page; a login page?")
            resumed = answer.status_code == httpx2.codes.PARTIAL_CONTENT
            with copy.open("ab" if resumed else "wb") as out:
                for block in answer.iter_bytes():
                    out.write(block[: file.size - out.tell()])
                    if out.tell() == file.size:
                        return
                    progress(out.tell())
        raise self._out_of_reach("the download ended early")

    @contextmanager
    def _get(self, url: str, **headers: str) -> Iterator[httpx2.Response]:
        headers |= self._headers
        try:
            with get_session().stream("GET", url, headers=headers, timeout=TIMEOUT) as response:
                status = f"HTTP {response.status_code}"
                if response.is_server_error or response.status_code in (407, 408, 429):
                    raise self._out_of_reach(status)
                if not response.is_success:
                    raise self._refusal(status)
                yield response
        except httpx2.HTTPError as error:
            # The error's own text can hold a signed URL.
            raise self._out_of_reach(type(error).__name__) from None

    def _out_of_reach(self, cause: str) -> Unavailable:
        return Unavailable(
            f"The model hub at {httpx2.URL(self._endpoint).host} is out of reach ({cause}). "
            "Pull again when online: a download resumes where it stopped."
        )

    def _refusal(self, cause: str) -> HubRefused:
        return HubRefused(
            f"The hub refused {self._name} ({cause}). Check the name; a gated or private model "
            "needs HF_TOKEN or `hf auth login`."
        )


def _endpoint() -> str:
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(endpoint)
        if url.scheme in ("http", "https") and url.host and "%" not in url.host:
            return endpoint
    raise ModelFileError("HF_ENDPOINT is not an http(s) URL. Correct it or unset it.")


def _authorization() -> dict[str, str]:
    """The session drops this header when a redirect leaves the hub."""
    with suppress(OSError, ValueError, OIDCError):
        explicit = os.environ.get("HF_TOKEN", "").strip()
        if not (token := explicit if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()):
            return {}
        if re.fullmatch(r"[!-~]+", token):
            return {"Authorization": f"Bearer {token}"}
    raise ModelFileError(
        "The hub's token is unreadable or holds characters that no token has. "
        "Copy HF_TOKEN again, or run `hf auth login`."
    )
