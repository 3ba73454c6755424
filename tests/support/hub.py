"""A model hub on the loopback interface, with faults to order."""

import hashlib
import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

# It reads HF_HUB_OFFLINE once, which must be before any test has set that.
import huggingface_hub.constants  # noqa: F401

PAGE = 3


@dataclass
class Seen:
    path: str
    range: str | None
    authorization: str | None


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories: dict[str, dict[str, bytes]] = {}  # any other is refused
        self.seen: list[Seen] = []
        self.status: int | None = None  # the answer to everything
        self.login_page = False
        self.cuts: list[int] = []  # the next downloads break after this many bytes each
        self.honours_range = True
        self.corrupts = False
        self.next_pages: MockHub = self  # where a listing says that it goes on
        self.cdn: MockHub | None = None  # where downloads are redirected

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def downloads(self) -> list[Seen]:
        return [seen for seen in self.seen if "/resolve/" in seen.path]


class _Handler(BaseHTTPRequestHandler):
    server: MockHub

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.seen.append(Seen(url.path, self.headers["Range"], self.headers["Authorization"]))
        owner, name, route, _, *path = unquote(url.path).removeprefix("/api/models")[1:].split("/")
        files = hub.repositories.get(f"{owner}/{name}")
        if hub.login_page:
            self._send(200, b"<html>Sign in</html>", {"Content-Type": "text/html"})
        elif hub.status or files is None:
            self._send(hub.status or 403)
        elif route == "tree":
            self._list(files, url.path, int(parse_qs(url.query).get("cursor", [0])[0]))
        elif hub.cdn:
            self._send(302, headers={"Location": hub.cdn.url + self.path})
        else:
            self._serve(files["/".join(path)])

    def _list(self, files, path, start):
        rows = [_row(name, content) for name, content in files.items()]
        link = {"Link": f'<{self.server.next_pages.url}{path}?cursor={start + PAGE}>; rel="next"'}
        page = json.dumps(rows[start : start + PAGE]).encode()
        self._send(200, page, link if start + PAGE < len(rows) else None)

    def _serve(self, content):
        hub, wanted = self.server, self.headers["Range"]
        if hub.corrupts:
            content = content[::-1]
        start = int(wanted[len("bytes=") : -1]) if wanted and hub.honours_range else 0
        self._send(
            206 if start else 200, content[start:], cut=hub.cuts.pop(0) if hub.cuts else None
        )

    def _send(self, status, body=b"", headers=None, cut=None):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


def _row(path, content):
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    row = {"type": "file", "path": path, "size": len(content), "oid": blob}
    if path.endswith((".gguf", ".safetensors")):
        row["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content)}
    return row
