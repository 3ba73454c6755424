"""What a learner's report may hold. Every word that goes to a teacher is chosen here."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from satchel.base.text import without_controls
from satchel.chat.queries import SessionView, sessions_with
from satchel.search import analysis
from satchel.search.analysis import UNSPACED
from satchel.tutor import attempt_queries, attempts, gaps
from satchel.tutor import queries as topics
from satchel.tutor.lesson import subject_of
from satchel.tutor.library import look_up, names_of
from satchel.tutor.quiz import queries as quiz
from satchel.tutor.quiz.payloads import AnswerPayload
from satchel.tutor.quiz.queries import KeptAnswer
from satchel.tutor.records import Topic, fingerprint
from satchel.tutor.reports.payloads import MAX_TEXT_CHARS, Asked, EntryPayload, moment
from satchel.tutor.reports.records import MarkedBy
from satchel.tutor.steps import GENERAL, outline

MAX_GAP_WORDS = 6  # more is a remark on the learner, and not the name of a concept
QUOTED_WORDS = 3  # in a row, not counting the likes of "of"
QUOTED_CHARS = 8  # in a script without spaces, where a name may have twice as many

_MARKERS: dict[str, MarkedBy] = {
    "rule": "rule",
    "comparison": "comparison",
    attempts.BY_HAND: "learner",
    attempts.BY_TEACHER: "teacher",
}


class Disclosure:
    """Of one course, as one transaction sees it. Nothing that is local-only is part of it."""

    def __init__(self, conn: Connection, course: Topic) -> None:
        self._conn = conn
        self._key = look_up(conn, course.name).key
        self._names = names_of(conn, course.name)
        self._steps = outline(course.steps)
        rows = (row for name in self._names for row in attempt_queries.of_topic(conn, name))
        self._rows = [row for row in rows if not row.local_only]
        self._answers = {k.id: k for k in quiz.answers(conn, self._names) if not k.local_only}
        self._questions = {k.payload["id"]: k.payload for k in quiz.questions(conn, self._key)}

    def entries(self) -> dict[str, EntryPayload]:
        return {entry["key"]: entry for entry in (*self._pending(), *self._attempts())}

    def questions(self) -> dict[str, Asked]:
        """Those that were answered and are not in the course: made here, or since removed."""
        found = {}
        for kept in self._answers.values():
            body, id = kept.payload, self._question_of(kept)
            held = self._questions.get(id or "")
            if id and (held is None or held["topic"] == self._key):
                model_answer = _fit(next(iter(body["accepted"]), ""))
                found[id] = Asked(prompt=_fit(body["prompt"]), model_answer=model_answer)
        return found

    def gaps(self, shared: Sequence[str]) -> list[str]:
        """A model names a gap, and may quote the chat in doing so. `shared` have passed before."""
        sessions = (SessionView(self._conn, id) for id in sessions_with(self._conn, gaps.FAMILY))
        return gaps.merge(
            gap
            for session in sessions
            if not session.local_only and subject_of(session).topic in self._names
            for gap in gaps.of_session(session)
            if gap in shared or self._is_concept(gap, session)
        )

    def _attempts(self) -> Iterator[EntryPayload]:
        rows = {row.id: row for row in self._rows}
        keys = {row.id: row.answer_id or row.id for row in self._rows}
        known = Counter(keys.get(row.overrides or row.id) for row in self._rows)
        # The target of a validation session is the learner's own wording.
        typed = {row.step for row in self._rows if row.message_id}
        typed -= {GENERAL, *(each.get("step", "") for each in self._questions.values())}
        for attempt in attempts.settled(self._rows):
            row, step = rows[attempt.id], attempt.step
            if step in typed and not self._steps.find(step):
                step = f"Own target {fingerprint([self._key, step])[:4]}"
            entry = EntryPayload(
                key=keys[row.id],
                version=2 * known[keys[row.id]],  # the odd numbers are for taking one back
                step=_fit(step),
                verdict=attempt.verdict,
                by=_MARKERS.get(attempt.grader, "model"),
                at=moment(row.created_at),
                order=row.counter,
                attempt=row.id,
            )
            yield self._with_answer(entry, self._answer(row.answer_id))

    def _pending(self) -> Iterator[EntryPayload]:
        """Without those that were typed in a chat, since the teacher could not mark them."""
        for kept in quiz.pending(self._conn):
            if kept.id in self._answers and not _is_chat(body := kept.payload):
                entry = EntryPayload(
                    key=kept.id,
                    version=0,
                    step=_fit(body["step"]),
                    verdict="pending",
                    by="",
                    at=moment(body["at"]),
                    order=kept.counter,
                )
                yield self._with_answer(entry, kept)

    def _with_answer(self, entry: EntryPayload, kept: KeptAnswer | None) -> EntryPayload:
        if kept and (id := self._question_of(kept)):
            entry["question"] = id
            body, held = kept.payload, self._questions.get(id)
            is_picked = held is None or held["kind"] in ("choice", "match")
            is_sure = body["grader"] == "rule" and (body["verdict"] == "correct" or is_picked)
            if not (is_sure or _is_chat(body)):
                entry["text"] = _fit(body["text"])
        return entry

    def _answer(self, id: str | None) -> KeptAnswer | None:
        return self._answers.get(id or "")

    def _question_of(self, kept: KeptAnswer | None) -> str | None:
        """A session can outlive a topic of the learner's own, whose name the course now has."""
        id = kept.payload.get("question") if kept else None
        return id if kept and (id in self._questions or "message" not in kept.payload) else None

    def _is_concept(self, gap: str, session: SessionView) -> bool:
        if self._steps.find(gap) or topics.mentions(self._conn, self._key, gap):
            return True
        unspaced = sum(map(len, UNSPACED.findall(gap)))
        if len(gap.split()) > MAX_GAP_WORDS or unspaced > 2 * QUOTED_CHARS:
            return False
        typed = " ".join(each.content for each in session.tree() if each.role == "user")
        return not quotes(gap, typed)


def quotes(name: str, text: str) -> bool:
    """Whether a name repeats more of a text than a concept would: a phrase, or a number."""
    ours, theirs = _spaced(name), _spaced(text)
    if any(char.isdigit() for word in set(ours) & set(theirs) for char in word):
        return True
    if any(_runs(run, QUOTED_CHARS) & _runs(text, QUOTED_CHARS) for run in UNSPACED.findall(name)):
        return True
    return bool(_runs(ours, QUOTED_WORDS) & _runs(theirs, QUOTED_WORDS))


def _is_chat(answer: AnswerPayload) -> bool:
    return "message" in answer and not answer.get("handed_in")


def _spaced(text: str) -> list[str]:
    return analysis.content_words(analysis.words(UNSPACED.sub(" ", text)))


def _runs(items: Sequence[str], length: int) -> set[tuple[str, ...]]:
    return set(zip(*(items[start:] for start in range(length)), strict=False))


def _fit(text: str) -> str:
    text = without_controls(text.replace("\r", ""))
    return text if len(text) <= MAX_TEXT_CHARS else text[: MAX_TEXT_CHARS - 1] + "…"
