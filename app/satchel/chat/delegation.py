"""Having the proxy build a lesson's prompt."""

from collections.abc import Generator
from contextlib import closing
from threading import Event

from pydantic import ValidationError

from satchel.chat.planner import Gathered, Planner
from satchel.chat.reply import Fitted
from satchel.base.errors import InputTooLarge
from satchel.store.turns import Staged
from satchel.tutor import wire
from satchel_models.backend import Delegating, Piece, Report
from satchel_models.errors import Unavailable


def delegate(
    planner: Planner, gathered: Gathered, staged: Staged, name: str, proxy: Delegating, stop: Event
) -> Generator[Fitted | Piece, None, None]:
    has_own_source = staged.session_id in planner.materials
    for retrieve in (False,) if has_own_source else (True, False):
        request = wire.LessonRequest.model_construct(
            lesson=gathered.lesson,
            contents=gathered.contents if retrieve else planner.furnish(gathered, proxy.window()),
            retrieve=retrieve,
            trim_point=gathered.trim.depth,
            max_tokens=gathered.max_tokens,
            temperature=staged.options.temperature,
            scope=staged.scope,
        )
        with closing(proxy.delegate(wire.PATH, wire.as_json(request), stop)) as pieces:
            for piece in pieces:
                match _read(piece) if isinstance(piece, Report) else piece:
                    case wire.TopicMissing():
                        break
                    case wire.TooLarge(tokens=tokens, window=window):
                        raise InputTooLarge(tokens=tokens, window=window, backend=name)
                    case wire.Built(fitted=fitted):
                        planner.keep_trim(gathered, name, fitted.trim_point)
                        yield fitted
                    case other:
                        yield other
            else:
                return
    raise Unavailable("The server asked for material that it was given.")


def _read(report: Report) -> wire.Report:
    try:
        return wire.REPORTS.validate_python(report.fields)
    except ValidationError:
        raise Unavailable("The server's report on the prompt cannot be read.") from None
