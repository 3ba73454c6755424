"""What becomes of each question in a file: an exercise, or the reason why not."""

from collections.abc import Callable
from typing import ParamSpec

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Exercise
from satchel.tutor.records import SkippedQuestion

P = ParamSpec("P")


Outcome = Exercise | SkippedQuestion


def outcome(line: int, build: Callable[P, Exercise], *args: P.args, **kwargs: P.kwargs) -> Outcome:
    try:
        return build(*args, **kwargs)
    except InvalidInput as error:
        return SkippedQuestion(line, str(error))
