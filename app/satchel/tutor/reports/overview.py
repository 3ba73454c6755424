"""From the learners' tallies to the report on a class. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from satchel.base.times import from_micros
from satchel.tutor import mastery
from satchel.tutor.gradebook import counted_steps
from satchel.tutor.records import Topic
from satchel.tutor.reports.records import (
    ClassReport,
    CommonGap,
    LearnerReport,
    MissedQuestion,
    StepMastery,
)
from satchel.tutor.reports.tallies import Tally, level
from satchel.tutor.steps import outline

MAX_LISTED = 50  # of the missed questions, and of the gaps


def overview(
    course: Topic, prompts: Mapping[str, str], tallies: Mapping[str, Tally | None]
) -> ClassReport:
    """`tallies` has every learner, and None for those who do not share."""
    wording = cache(outline(course.steps).wording)
    untried = {step.text: StepMastery(step.text, 0.0, 0) for step in course.steps}

    def learner(name: str, tally: Tally) -> LearnerReport:
        made: dict[str, list[int]] = {}
        for step, attempts in tally["steps"].items():
            made.setdefault(wording(step), []).extend(attempts)
        steps = untried | {s: StepMastery(s, level(each), len(each)) for s, each in made.items()}
        counted = counted_steps(course, [step for step in made if step not in untried])
        return LearnerReport(
            learner=name,
            shared=True,
            mastery=mastery.overall({step: steps[step].mastery for step in counted}),
            steps=list(steps.values()),
            gaps=tally["gaps"],
            last_seen=from_micros(tally["seen_at"]),
            attempts=sum(map(len, made.values())),
            pending=len(tally["pending"]),
        )

    shared = [tally for tally in tallies.values() if tally]
    return ClassReport(
        topic=course.name,
        steps=list(untried),
        learners=[learner(name, t) if t else _unshared(name) for name, t in tallies.items()],
        missed=_missed(shared, prompts),
        gaps=_common_gaps(shared),
    )


def _unshared(name: str) -> LearnerReport:
    return LearnerReport(
        learner=name,
        shared=False,
        mastery=None,
        steps=[],
        gaps=[],
        last_seen=None,
        attempts=0,
        pending=0,
    )


def _missed(tallies: Iterable[Tally], prompts: Mapping[str, str]) -> list[MissedQuestion]:
    """A question that the course lacks has the wording that most learners give it."""
    asked, misses, learners = Counter[str](), Counter[str](), Counter[str]()
    wordings = Counter[tuple[str, str]]()
    for tally in tallies:
        asked.update(tally["asked"].split())
        misses.update(missed := tally["missed"].split())
        learners.update(set(missed))
        wordings.update(tally["prompts"].items())
    known = dict(wording for wording, _ in reversed(wordings.most_common())) | dict(prompts)
    worst = sorted(learners.keys() & known, key=lambda id: (-learners[id], -misses[id], known[id]))
    return [
        MissedQuestion(
            question_id=id,
            prompt=known[id],
            learners=learners[id],
            misses=misses[id],
            attempts=asked[id],
        )
        for id in worst[:MAX_LISTED]
    ]


def _common_gaps(tallies: Iterable[Tally]) -> list[CommonGap]:
    named = [gap for tally in tallies for gap in tally["gaps"]]
    spellings = {gap.casefold(): gap for gap in reversed(named)}
    counts = Counter(map(str.casefold, named))
    return [CommonGap(spellings[gap], count) for gap, count in counts.most_common(MAX_LISTED)]
