"""What makes a session a lesson, and a prompt a lesson's. The server runs the latter too."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_name, check_text, one_of
from satchel.base.prompts import Prompts
from satchel.chat.queries import SessionView
from satchel.chat.sessions import view
from satchel.prompt.layout import Contents
from satchel.prompt.material import Chunk
from satchel.tutor import attempts, mastery
from satchel.tutor.library import Library, find_topic
from satchel.tutor.mastery import Verdict
from satchel_models.backend import PromptMessage

Mode = Literal["explain", "socratic", "quiz", "review"]
MODES: tuple[Mode, ...] = get_args(Mode)

INSTRUCTIONS_PIN = "instructions from the application"
MAX_STEP_CHARS = 2000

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


def lesson_fields(topic: object, mode: object, target: object) -> dict[str, object]:
    """The session fields that make it a lesson, checked. Choosing a mode ends a validation."""
    fields: dict[str, object] = {}
    if topic is not None:
        fields["topic"] = check_name("topic", topic)
    if mode is not None:
        fields |= {"mode": _MODE("mode", mode), "target": None}
    if target is not None:
        fields["target"] = check_step("validation target", target)
    return {_FIELD + key: value for key, value in fields.items()}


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
    made = attempts.of_topic(session.conn, name or "", local_only_too=session.local_only)
    due = mastery.due_dates(made, datetime.now(UTC)) if mode == "review" else {}
    lesson = Lesson(
        mode=next((known for known in MODES if known == mode), "explain"),
        target=target,
        topic=name,
        verdicts=mastery.recent_verdicts(made),
        due=min(due, key=due.__getitem__, default=None),
    )
    if name and (topic := find_topic(session.conn, name)):
        rubric = list(topic.rubric)
        return replace(lesson, version=topic.version, title=topic.title, rubric=rubric)
    return lesson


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
