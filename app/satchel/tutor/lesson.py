"""Making a prompt's contents into a lesson. The device and the server both run this code."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from satchel.prompt.budget import material_share
from satchel.prompt.material import MaterialSource
from satchel.prompt.layout import Contents
from satchel.base.prompts import Prompts
from satchel.tutor import mastery
from satchel.tutor.mastery import Verdict
from satchel.tutor.topics import Library
from satchel_models.backend import PromptMessage

Mode = Literal["explain", "socratic", "quiz", "review"]
MODES: tuple[Mode, ...] = get_args(Mode)

INSTRUCTIONS_PIN = "instructions from the application"
FOLLOW_UP_MESSAGES = 4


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


def material_for(
    contents: Contents, lesson: Lesson, library: Library, window: int
) -> MaterialSource | None:
    if not (lesson.topic and lesson.version):
        return None
    turns = [*contents.first, *contents.recent][-FOLLOW_UP_MESSAGES:]
    earlier = [message.content for turn in turns for message in turn.messages]
    return library.material(
        lesson.topic,
        mode="quiz" if lesson.target else lesson.mode,
        earlier=earlier[-FOLLOW_UP_MESSAGES:],
        focus=lesson.step,
        limit=material_share(window),
    )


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
