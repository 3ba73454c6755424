"""Every failure as one JSON shape, which is also the one that OpenAI's clients read."""

from dataclasses import dataclass

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from satchel import BackendError, InvalidInput, NotFound, NotPermitted, SatchelError, SignInError
from satchel.base.errors import ReplyNotStored, StoreLocked, WrongPassphrase
from satchel.base.json_text import as_json
from satchel.documents import UnreadableFile

_KINDS: dict[type[SatchelError], tuple[int, str]] = {
    InvalidInput: (400, "invalid_input"),
    SignInError: (400, "sign_in"),
    NotPermitted: (403, "not_permitted"),
    NotFound: (404, "not_found"),
    WrongPassphrase: (403, "wrong_passphrase"),
    StoreLocked: (423, "locked"),
    ReplyNotStored: (503, "not_stored"),
    SatchelError: (503, "failed"),
}
_BACKEND_STATUSES = {"context_overflow": 400, "rejected": 400, "model_file": 409}
_HTTP_CODES = {404: "not_found", 405: "wrong_method", 413: "too_large"}


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    message: str  # the cause and the fix
    param: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FileProblem(Problem):
    reason: str  # as in `UnreadableFile`


@dataclass(frozen=True, slots=True)
class Failure:
    error: Problem | FileProblem


class HttpRefusal(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        self.status = status
        self.failure = Failure(Problem(code, message, param))

    @classmethod
    def of(cls, error: SatchelError) -> "HttpRefusal":
        if isinstance(error, BackendError):
            return cls(_BACKEND_STATUSES.get(error.code, 503), error.code, str(error))
        status, code = next(found for kind, found in _KINDS.items() if isinstance(error, kind))
        refusal = cls(status, code, str(error))
        if isinstance(error, UnreadableFile):
            refusal.failure = Failure(FileProblem(code, str(error), reason=error.reason))
        return refusal

    def response(self) -> Response:
        # Satchel has already retried, and has kept the question. OpenAI's clients heed this header.
        headers = {"X-Should-Retry": "false"}
        if self.status == 401:
            headers["WWW-Authenticate"] = "Bearer"
        return Response(as_json(self.failure), self.status, headers, "application/json")


def install(api: FastAPI) -> None:
    for kind in (HttpRefusal, SatchelError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _answer)


async def _answer(_: Request, error: Exception) -> Response:
    match error:
        case HttpRefusal():
            return error.response()
        case SatchelError():
            return HttpRefusal.of(error).response()
        case RequestValidationError():
            return _invalid(error).response()
        case HTTPException(status_code=status):
            response = HttpRefusal(status, _HTTP_CODES.get(status, "invalid_input"), error.detail)
            answer = response.response()
            answer.headers.update(error.headers or {})
            return answer
    raise error


def _invalid(error: RequestValidationError) -> HttpRefusal:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return HttpRefusal(400, "invalid_input", f"The body is not JSON: {first['ctx']['error']}.")
    param = ".".join(map(str, first["loc"][1:])) or "body"
    if first["type"] == "extra_forbidden":
        return HttpRefusal(
            400, "unsupported_parameter", f"{param} is not supported. Omit it.", param
        )
    cause = first["msg"].removeprefix("Value error, ")
    return HttpRefusal(400, "invalid_input", f"{param}: {cause}", param)
