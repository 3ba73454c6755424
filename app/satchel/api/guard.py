"""Who may call: the holder of the token, under this machine's own name, from no foreign page."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from satchel.api.errors import HttpRefusal

LOOPBACK = ("127.0.0.1", "localhost", "::1")

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types rendered"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, slots=True)
class Access:
    token: str
    host: str = LOOPBACK[0]  # as it was given, which may be a name
    origins: tuple[str, ...] = ()  # pages that may call, beside Satchel's own
    names: tuple[str, ...] = ()  # by which clients may call this machine, beside its address

    def check_place(self, scope: Scope) -> None:
        """A foreign Host is how a web page reaches loopback under its own name: DNS rebinding."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if _name(host) not in (*LOOPBACK, self.host.lower(), scope["server"][0], *self.names):
            fix = "Use the address it listens on, or start `satchel serve` with --allow-host NAME."
            raise HttpRefusal(403, "wrong_host", f"This Host is refused. {fix}")
        if headers.get("origin") not in (None, f"http://{host}", *self.origins):
            fix = "Start `satchel serve` with --allow-origin to let a page call it."
            raise HttpRefusal(403, "wrong_origin", f"This Origin is refused. {fix}")

    def check_token(self, scope: Scope) -> None:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode())
        if not (matches and scheme.lower() == "bearer"):
            fix = "Send the one that `satchel serve` printed, as `Authorization: Bearer TOKEN`."
            raise HttpRefusal(401, "wrong_token", f"The token is missing or wrong. {fix}")


@dataclass(frozen=True, slots=True)
class Guard:
    app: ASGIApp
    access: Access
    is_public: Callable[[str], bool]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Routes see the path as it was sent, so that an id may hold a slash. See `Segment`.
        scope = {**scope, "path": scope["raw_path"].decode("latin-1")}
        handler = self.app
        try:
            self.access.check_place(scope)
            if not self.is_public(scope["path"].removeprefix(scope.get("root_path", ""))):
                self.access.check_token(scope)
        except HttpRefusal as refusal:
            handler = refusal.response()
        await handler(scope, receive, send_with_headers)


def _name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
