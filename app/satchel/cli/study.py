"""The study loop: a question, an answer, its mark, and the mastery that it moved."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from satchel import InvalidInput, Mark, NotFound, Question, Satchel, TopicProgress
from satchel.cli.marks import mark_lines, passage_lines, question_lines, waiting
from satchel.cli.output import one_line, print_json, printable, say, say_failure
from satchel.cli.stdin import is_typed, read_lines

_ORDERS = {"skip": "skip", "next": "skip", "quit": "quit", "exit": "quit"}


class Sitting:
    def __init__(self, app: Satchel, topic: str, *, as_json: bool) -> None:
        self._app = app
        self._topic = topic
        self._as_json = as_json
        self._typed = _typed_lines() if is_typed() else read_lines()
        self._verdicts: dict[str | None, str] = {}  # by mark, since a pending one may change
        self._skipped: set[str] = set()

    def run(self, step: str | None, most: int | None) -> None:
        for number in islice(count(1), most):
            if not (question := self._app.quiz.next(self._topic, step, skip=self._skipped)):
                raise NotFound(
                    f"There is no question for {'that step' if step else repr(self._topic)}, and "
                    "the material gave none. Add some with `satchel quiz add`."
                )
            if question.id in self._skipped:  # all have been, so they come round again
                self._skipped.clear()
            if number == 1:
                say("Type an answer and press Enter. `skip` moves on, and `quit` or Ctrl-D leaves.")
            self._show(question, [f"\nQuestion {number}", *question_lines(question)])
            if not self._take_answer(question):
                break
        if tally := Counter(self._verdicts.values()):
            say("\n" + ", ".join(f"{times} {verdict}" for verdict, times in tally.most_common()))
        if pending := self._app.quiz.pending(self._topic):
            say(waiting(pending))

    def _take_answer(self, question: Question) -> bool:
        """Whether to go on. What is no answer leaves the question open."""
        for text in filter(None, map(str.strip, self._typed)):
            if order := _order(text, question):
                self._skipped.add(question.id)
                return order == "skip"
            before = self._app.progress.get(self._topic)
            try:
                mark = self._app.quiz.answer(question.id, text)
            except InvalidInput as error:
                say_failure(error)
                continue
            self._show_mark(mark)
            if mark.answered:
                for late in self._app.quiz.mark_pending() if mark.verdict == "pending" else ():
                    self._show_mark(late, f"Now marked: {one_line(late.prompt)}")
                if not self._as_json:
                    _show_mastery(before, self._app.progress.get(self._topic))
                return True
        return False

    def _show_mark(self, mark: Mark, heading: str | None = None) -> None:
        # A passage would give the answer away to one who only asked for help.
        passages = passage_lines(mark.citations[:1]) if mark.answered and not heading else []
        signature = f"[{mark.grader or 'pending'} · mark {mark.id}]" if mark.id else None
        self._show(mark, list(filter(None, [heading, *mark_lines(mark), *passages, signature])))
        if mark.answered and (not heading or mark.id in self._verdicts):
            self._verdicts[mark.id] = mark.verdict

    def _show(self, result: Question | Mark, lines: list[str]) -> None:
        if self._as_json:
            print_json(result)
        else:
            print(printable("\n".join(lines)))
        sys.stdout.flush()  # a program at the other end of a pipe waits for it


def _order(text: str, question: Question) -> str | None:
    """The slash may be left out, unless the word could be meant as the answer."""
    offered = {each.casefold() for each in (*question.choices, *question.answers)}
    word = text.casefold()
    return None if word in offered else _ORDERS.get(word.removeprefix("/"))


def _show_mastery(before: TopicProgress, after: TopicProgress) -> None:
    former = {step.step: step.mastery for step in before.steps}
    for step in after.steps:
        if (was := former.get(step.step, 0)) != step.mastery:
            print(f"Mastery of {one_line(step.step)}: {was:.0%} → {step.mastery:.0%}")
    if before.mastery != after.mastery:
        print(f"Mastery of the topic: {before.mastery:.0%} → {after.mastery:.0%}")


def _typed_lines() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    editor: PromptSession[str] = PromptSession("> ", output=create_output(sys.stderr))
    while True:
        try:
            yield editor.prompt()
        except EOFError:
            return
