"""What the quiz's ops carry. These models are part of the sync wire format, and of exports."""

from dataclasses import asdict
from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from satchel.chat.study import Kind, Origin
from satchel.store.ops import Id, Micros, Name, Text
from satchel.tutor.exercises import Exercise, Option
from satchel.tutor.mastery import Verdict


class OptionPayload(TypedDict):
    text: Text
    credit: NotRequired[float]
    feedback: NotRequired[Text]
    tolerance: NotRequired[float]
    partner: NotRequired[Text]


@with_config(ConfigDict(strict=True))
class QuestionPayload(TypedDict):
    topic: Name
    id: Id
    origin: Origin
    kind: Kind
    prompt: Text
    options: list[OptionPayload]
    explanation: NotRequired[Text]
    step: NotRequired[Text]
    chunk_id: NotRequired[Id]
    source: NotRequired[Name]  # the file that it came in, or the source that it was made from


@with_config(ConfigDict(strict=True))
class AnswerPayload(TypedDict):
    """Holds all that marking it takes, so that it outlives its question."""

    topic: Text
    step: Text
    prompt: Text
    accepted: list[Text]
    text: Text
    likeness: Id  # equal for the same answer to the same question
    at: Micros
    verdict: Verdict | Literal["pending"]
    note: Text
    grader: Text
    chunk_ids: list[Text]
    question: NotRequired[Id]
    message: NotRequired[Id]
    handed_in: NotRequired[bool]  # its message was meant as an answer, which a teacher may read
    repeats: NotRequired[Id]  # the earlier answer whose mark it shares, without counting


@with_config(ConfigDict(strict=True))
class LateMarkPayload(TypedDict):
    """For an answer that was pending, in that answer's scope."""

    answer: Id
    verdict: Verdict | Literal["no_answer"]
    note: Text
    grader: Text


def exercise_payload(exercise: Exercise) -> dict[str, Any]:
    """Without what is empty, or is an option's default."""
    plain = asdict(Option(""))
    options = [
        {key: value for key, value in asdict(each).items() if key == "text" or value != plain[key]}
        for each in exercise.options
    ]
    return {key: value for key, value in asdict(exercise).items() if value} | {"options": options}


def read_exercise(payload: QuestionPayload) -> Exercise:
    known = Option.__dataclass_fields__
    options: list[Any] = [{k: v for k, v in o.items() if k in known} for o in payload["options"]]
    return Exercise(
        kind=payload["kind"],
        prompt=payload["prompt"],
        options=tuple(Option(**each) for each in options),
        explanation=payload.get("explanation", ""),
        step=payload.get("step"),
        chunk_id=payload.get("chunk_id"),
    )
