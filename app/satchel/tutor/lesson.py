"""What makes a session a lesson, and a prompt a lesson's. The server runs the latter too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_name, check_text, one_of
from satchel.base.prompts import Prompts
from satchel.chat.queries import SessionView
from satchel.chat.sessions import SessionEditor, view
from satchel.prompt.layout import Contents
from satchel.prompt.material import Chunk
from satchel.tutor import mastery
from satchel.tutor.exercises import MAX_STEP_CHARS
from satchel.tutor.gradebook import attempts_at, counted_steps
from satchel.tutor.library import Library, find_topic, names_of
from satchel.tutor.mastery import Verdict
from satchel.tutor.steps import outline
from satchel_models.backend import PromptMessage

Mode = Literal["explain", "socratic", "quiz", "review"]
MODES: tuple[Mode, ...] = get_args(Mode)

INSTRUCTIONS_PIN = "instructions from the application"

_FIELD = "lesson."
_MODE = one_of(Mode)


class Subject(NamedTuple):
    """What a session's fields say. It is a plain chat where all are None."""

    topic: str | None
    mode: str | None
    target: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """All that a tutor knows of a session, apart from its messages and the topic's text."""

    mode: Mode = "explain"
    target: str | None = None  # makes it a validation session
    topic: str | None = None
    version: str | None = None  # of the topic; None where the device has no such topic
    title: str | None = None
    rubric: list[str] = field(default_factory=list)
    verdicts: dict[str, list[Verdict]] = field(default_factory=dict)  # the recent ones, by step
    due: str | None = None  # the step whose review is due first

    @property
    def examines(self) -> bool:
        return bool(self.target) or self.mode in ("quiz", "review")

    @property
    def levels(self) -> dict[str, float]:
        return mastery.step_levels(self.rubric, self.verdicts)

    @property
    def step(self) -> str | None:
        """What the learner is working on."""
        due = self.due if self.mode == "review" else None
        return self.target or due or mastery.current_step(self.levels)


def subject_of(session: SessionView) -> Subject:
    values = map(session.fields(_FIELD).get, Subject._fields)
    return Subject(*(value if isinstance(value, str) else None for value in values))


def lesson_fields(
    session: SessionView, topic: object, mode: object, target: object
) -> dict[str, object]:
    """The fields that make it a lesson, checked. A mode or another topic ends a validation."""
    fields: dict[str, object] = {}
    name = former = subject_of(session).topic
    if topic is not None:
        fields["topic"] = name = check_name("topic", topic)
        if former and name not in names_of(session.conn, former):
            fields["target"] = None
    if mode is not None:
        fields |= {"mode": _MODE("mode", mode), "target": None}
    if target is not None:
        step = check_step("validation target", target)
        found = find_topic(session.conn, name) if name else None
        fields["target"] = found.step(step) if found else step
    return {_FIELD + key: value for key, value in fields.items()}


def end(session: SessionEditor) -> None:
    """Make it a plain chat again."""
    for key in Subject._fields:
        session.set_field(_FIELD + key, None)


def check_step(what: str, step: object) -> str:
    text = check_text(what, step).strip()
    if not 0 < len(text) <= MAX_STEP_CHARS:
        raise InvalidInput(f"The {what} must have from 1 to {MAX_STEP_CHARS:,} characters.")
    return text


def lesson_of(session: SessionView) -> Lesson | None:
    """None for a plain chat. Only a local-only session hears of local-only attempts."""
    name, mode, target = subject = subject_of(session)
    if not any(subject):
        return None
    topic = find_topic(session.conn, name) if name else None
    made = attempts_at(session.conn, name or "", topic)
    made = [each for each in made if session.local_only or not each.local_only]
    due = mastery.due_dates(made, datetime.now(UTC)) if mode == "review" else {}
    lesson = Lesson(
        mode=next((known for known in MODES if known == mode), "explain"),
        target=target,
        topic=name,
        verdicts=mastery.recent_verdicts(made),
        due=min(due, key=due.__getitem__, default=None),
    )
    if topic is None:
        return lesson
    return replace(
        lesson,
        target=target and outline(topic.steps).wording(target),
        version=topic.version,
        title=topic.title,
        rubric=counted_steps(topic, list(lesson.verdicts)) if topic.steps else [],
    )


def teach(contents: Contents, lesson: Lesson, prompts: Prompts) -> Contents:
    """Set the mode's instructions and the context block. Nothing in `contents` replaces them."""
    instructions = prompts.validation if lesson.target else getattr(prompts, lesson.mode)
    own = "\n\n".join(m.content for m in contents.opening if m.role == "system")
    return replace(
        contents,
        system=f"{instructions} {prompts.lesson}".strip(),
        pins={**({INSTRUCTIONS_PIN: own} if own else {}), **contents.pins},
        opening=[
            PromptMessage("assistant", "" if m.role == "system" else m.content)
            for m in contents.opening
        ],
        context_block="\n".join(filter(None, [*_context_lines(lesson), contents.context_block])),
    )


def cited(library: Library, session_id: str, ids: Sequence[str]) -> list[Chunk]:
    """Those of a reply's passages that the session's topic still has."""
    with view(library.store, session_id) as session:
        topic = subject_of(session).topic
    return library.resolve(topic, ids) if topic else []


def _context_lines(lesson: Lesson) -> list[str]:
    lines = [f"topic: {title}"] if (title := lesson.title or lesson.topic) else []
    lines.append(f"mastery: {mastery.overall(lesson.levels):.0%}")
    if lesson.step in lesson.rubric:
        place = f"{lesson.rubric.index(lesson.step) + 1} of {len(lesson.rubric)}"
        lines.append(f"rubric step {place}: {lesson.step}")
    elif lesson.rubric and not lesson.step:
        lines.append("rubric: every step is mastered")
    if lesson.target:
        lines.append(f"target: {lesson.target}")
    return lines
