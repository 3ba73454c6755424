"""The calls that a device makes to a server, and which answers it trusts."""

import re
from collections.abc import Callable
from functools import partial
from ssl import SSLContext
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from satchel_sync import wire
from satchel_sync.errors import BatchRefused, Offline, Refused, SyncError, TimedOut, TokenRefused
from satchel_sync.link import MIN_BYTES_PER_SECOND, Link, Response
from satchel_sync.wire import Envelope

_MAX_RETRY_AFTER_SECONDS = 60

_Answer = TypeVar("_Answer", bound=Envelope)


class Client:
    """One call at a time. Each raises `Offline` or `TokenRefused` unless it is answered well."""

    def __init__(
        self, url: str, token: Callable[[], str], timeout: float, tls: SSLContext | None = None
    ) -> None:
        self._link = Link(url, tls)
        self._token = token
        self._timeout = timeout
        self._grace = 0.0

    def whoami(self) -> wire.Whoami:
        return self._call(wire.WHOAMI_PATH, Envelope(nonce=wire.new_nonce()), wire.Whoami)

    def exchange(self, request: wire.Exchange) -> wire.Exchanged:
        return self.pack(request)()

    def pack(self, request: wire.Exchange) -> Callable[[], wire.Exchanged]:
        """Encode an exchange now, and return the call that makes it."""
        body = wire.gzip(wire.encode(request))
        send = partial(self._send, wire.EXCHANGE_PATH, body, request.nonce, wire.Exchanged)
        # Only a server that knows no pieces is sent an op that is larger than a page.
        if len(request.ops) == 1 and len(body) > request.page_bytes:
            return partial(self._send_indivisible, send, len(body) / MIN_BYTES_PER_SECOND)
        return send

    def wait(self, request: wire.Wait) -> wire.Waited:
        return self._call(wire.WAIT_PATH, request, wire.Waited, request.seconds)

    def change_readers(self, request: wire.ChangeReaders) -> list[str]:
        """Can raise `Refused` too."""
        return self._call(wire.READERS_PATH, request, wire.Readers).readers

    def give_up(self, cause: str) -> None:
        """End the call in progress with `Offline`, from any thread."""
        self._link.give_up(cause)

    def close(self) -> None:
        """End the call in progress, from any thread, and refuse later ones."""
        self._link.close()

    def _send_indivisible(
        self, send: Callable[[float], wire.Exchanged], most_seconds: float
    ) -> wire.Exchanged:
        """A proxy that takes a body at once makes a slow link look silent. So wait longer anew."""
        try:
            answer = send(min(self._grace, most_seconds))
        except TimedOut:
            self._grace = 2 * self._grace + self._timeout
            raise
        self._grace = 0.0
        return answer

    def _call(
        self, path: str, request: Envelope, expected: type[_Answer], extra_seconds: float = 0.0
    ) -> _Answer:
        body = wire.gzip(wire.encode(request))
        return self._send(path, body, request.nonce, expected, extra_seconds)

    def _send(
        self,
        path: str,
        body: bytes,
        nonce: str,
        expected: type[_Answer],
        extra_seconds: float = 0.0,
    ) -> _Answer:
        with_fresh_token = Retrying(
            retry=retry_if_exception_type(TokenRefused), stop=stop_after_attempt(2), reraise=True
        )
        patience = self._timeout + extra_seconds
        response = with_fresh_token(self._post, path, body, patience)
        if response.status == 200 and (answer := _parse(response, expected, nonce)):
            return answer
        if response.status != 200 and (refusal := _parse(response, wire.Refusal, nonce)):
            if response.status == 422 and path == wire.READERS_PATH:
                raise Refused(refusal.detail)
            raise (TokenRefused if response.status == 403 else Offline)(refusal.detail)
        raise _explain(response)

    def _post(self, path: str, body: bytes, patience: float) -> Response:
        headers = {
            "Authorization": f"Bearer {self._current_token()}",
            "Content-Type": "application/json",
            "Content-Encoding": "gzip",
            "Accept-Encoding": "gzip",
        }
        response = self._link.post(path, headers, body, patience)
        if response.status == 401:
            raise _refusal_of_token(response)
        return response

    def _current_token(self) -> str:
        try:
            token = self._token().strip()
        except SyncError:
            raise
        except Exception as error:
            # Refreshing a token needs the network too. The error's text may hold a secret.
            raise Offline("The application could not get a token to sign in with.") from error
        if not re.fullmatch(r"[!-~]+", token):
            raise TokenRefused("The token is empty or has stray characters. Sign in again.")
        return token


def _parse(response: Response, expected: type[_Answer], nonce: str) -> _Answer | None:
    body = bytes(response.body)
    try:
        if response.headers.get("Content-Encoding") == "gzip":
            body = wire.unzip(body)
        answer = expected.model_validate_json(body)
    except ValueError:
        return None
    return answer if answer.nonce == nonce else None


def _refusal_of_token(response: Response) -> TokenRefused:
    challenge = response.headers.get("WWW-Authenticate", "")
    if told := re.search(r'error_description="([ !#-~]{1,400})"', challenge):  # RFC 6750
        return TokenRefused(
            f"The server refused the token. {told[1]} Nothing on this device is lost."
        )
    return TokenRefused(
        "The server refused the token: it has expired or was revoked, or the account was "
        "removed. Nothing on this device is lost. Sign in again to go on syncing."
    )


def _explain(response: Response) -> Offline:
    status = response.status
    if status == 413:
        return BatchRefused(
            "A change is too large for the server (413). Raise the body limit of its proxy.",
            too_large=True,
        )
    if status == 500:
        return BatchRefused("The server failed (500). Its log has the cause.", too_large=False)
    if status == 429 or status > 500:
        asked = response.headers.get("Retry-After", "")
        seconds = int(asked) if re.fullmatch(r"[0-9]{1,9}", asked) else 0
        return Offline(
            f"The server is busy or down ({status}).",
            retry_after=min(seconds, _MAX_RETRY_AFTER_SECONDS),
        )
    return Offline(
        f"The answer ({status}) is not from a sync server. "
        "Check the URL, and whether this network shows a login page."
    )
