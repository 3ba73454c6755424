"""Making questions from a topic's passages, by a trusted backend or else by rule."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from satchel.base.prompts import Prompts
from satchel.prompt.material import Chunk
from satchel.tutor.exercises import Exercise
from satchel.tutor.passages.teaching import teaching_passages
from satchel.tutor.quiz.bank import QuestionBank
from satchel.tutor.quiz.panel import Panel, Summons, Unheard
from satchel.tutor.records import Topic
from satchel.tutor.steps import outline

log = logging.getLogger(__name__)

QUESTIONS_A_PASSAGE = 3
PASSAGES_A_STEP = 4
RULE_PASSAGES = 400  # that one call reads at most

Site = tuple[Chunk, str | None]  # a passage, and the step that it was found for


class Setter:
    def __init__(self, bank: QuestionBank, panel: Panel, prompts: Prompts) -> None:
        self._bank = bank
        self._panel = panel
        self._prompts = prompts

    def generate(self, topic: Topic, count: int, summons: Summons) -> list[str]:
        """Spread over the topic. Rules make the rest once no backend answers. Returns the ids."""
        made: list[str] = []
        sites = self.sites(topic, None)
        for done, site in enumerate(sites[:count]):
            share = -(-(count - len(made)) // (min(len(sites), count) - done))
            try:
                wanted = min(max(share, QUESTIONS_A_PASSAGE), count - len(made))
                made += self.write(topic, site, wanted, summons)[0]
            except Unheard as why:
                if why.needs_mending:
                    log.warning("Questions are made by rule instead. %s", why)
                return made + self.by_rule(topic, count - len(made))
            if len(made) >= count:
                break
        return made if sites else self.by_rule(topic, count)

    def write(
        self, topic: Topic, site: Site, count: int, summons: Summons
    ) -> tuple[list[str], int]:
        """The ids of the questions that a passage supports, and the tokens that it took."""
        from satchel.tutor import writing  # slow to load, and seldom needed

        chunk, step = site
        prompt = writing.writing_prompt(chunk, count, self._prompts.questions, step)
        # No fixed temperature, so that asking again gives other questions.
        freely = replace(summons, temperature=None, background=True)
        opinion = self._panel.ask([prompt], writing.GRAMMAR, freely)
        written = self._new(topic, writing.read_written(opinion.text, chunk), step)[:count]
        return self._bank.add(topic.name, written, "generated"), opinion.tokens

    def by_rule(self, topic: Topic, count: int, step: str | None = None) -> list[str]:
        """For one step, or else spread over the topic."""
        from satchel.tutor import writing

        sites = self.sites(topic, step)[:RULE_PASSAGES]
        chosen = self._new(topic, writing.by_rule([chunk for chunk, _ in sites]), step)[:count]
        return self._bank.add(topic.name, chosen, "rule")

    def sites(self, topic: Topic, step: str | None) -> list[Site]:
        """The passages of a step or of the topic, first those that backends have used least."""
        if step:
            passages = teaching_passages(self._bank.library, topic.name, step, PASSAGES_A_STEP)
        else:
            passages = self._spread(topic)
        questions = (card.question for card in self._bank.cards(topic))
        used = Counter(each.chunk_id for each in questions if each.origin == "generated")
        return [(chunk, step) for chunk in sorted(passages, key=lambda chunk: used[chunk.id])]

    def _spread(self, topic: Topic) -> list[Chunk]:
        """A passage of each step in turn."""
        steps, grouped = outline(topic.steps), dict[str | None, list[Chunk]]()
        for chunk in self._bank.library.chunks(topic.name):
            grouped.setdefault(steps.place("", chunk.location), []).append(chunk)
        return list(filter(None, chain.from_iterable(zip_longest(*grouped.values()))))

    def _new(self, topic: Topic, exercises: Sequence[Exercise], step: str | None) -> list[Exercise]:
        held = {_gist(card.exercise) for card in self._bank.cards(topic)}
        fresh = {_gist(each): each for each in exercises if _gist(each) not in held}
        return [replace(each, step=step) for each in fresh.values()]


def _gist(exercise: Exercise) -> tuple[str, ...]:
    return exercise.prompt.casefold(), *exercise.answers * (exercise.kind == "match")
