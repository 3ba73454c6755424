"""Takes the measurements. Every system starts from the same history and gets the same questions."""

import time
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from satchel_models.backend import Finish, PromptMessage, Text
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend
from satchel_models.llama.cores import usable_cores
from tests.benchmarks.first_token.contenders import Ours, Server, Stock, apart
from tests.benchmarks.first_token.naive import NaiveChat
from tests.benchmarks.first_token.outages import outages
from tests.benchmarks.first_token.workload import REPLY_TOKENS, SYSTEM_PROMPT, Corpus, Setup

BASELINE_TURNS = 6
BASELINE_SECONDS = 70  # after which two turns will do
LEAST_TURNS = 12  # of Satchel, which then goes on to its next trim
RESTARTS = 3
DECODE_ROUNDS = 15
DECODE_TOKENS = 96
STORY = "Write a long story about a lighthouse keeper."
SCRIPTED_TURNS = 240


class Bench:
    def __init__(self, setup: Setup, server: str | None):
        self.setup = setup
        self.server = server
        self._corpus = Corpus(setup.xquad)
        self._counter = LlamaBackend(str(setup.model), ModelFiles(setup.model.parent))
        self._history = self._history_of(1.25 * setup.window)
        # Several cases compare with the same baseline.
        self.stock, self.llama_server = cache(self._stock), cache(self._llama_server)
        self.stock_cold = cache(self._stock_cold)

    def close(self):
        self._counter.close()

    def _stock(self, *, with_material: bool) -> list[float]:
        with apart(Stock, self.setup) as stock:
            return self._baseline(stock, with_material)

    def _llama_server(self, *, with_material: bool) -> list[float]:
        with apart(Server, self.setup, self.server, usable_cores()) as server:
            return self._baseline(server, with_material)

    def satchel(self, *, material: str | None, idle: bool, typing: float = 0) -> list[float]:
        """Whole cycles, from just after one trim to a later trim, so that they weigh fairly."""
        with _home() as home, apart(Ours, self.setup, home, material) as ours:
            ours.begin(self._history)
            exchanges = self._exchanges()
            last = ours.answer(next(exchanges).question, REPLY_TOKENS)
            seconds, trimmed = [], False
            while len(seconds) < LEAST_TURNS or not trimmed:
                if idle:
                    ours.warm()
                question = next(exchanges).question
                if typing:
                    ours.draft(question, REPLY_TOKENS)
                    time.sleep(typing)
                turn = ours.answer(question, REPLY_TOKENS)
                seconds.append(turn.first_token)
                trimmed, last = turn.dropped_messages > last.dropped_messages, turn
            return seconds

    def outages(self, standby: str):
        return outages(self.setup, standby, self._history, self._exchanges())

    def _stock_cold(self) -> tuple[float, float]:
        """The seconds to load the model, and then those to the first token, with nothing cached."""
        prompt = self._naive(with_material=False).ask(next(self._exchanges()).question)
        with apart(Stock, self.setup) as stock:
            return stock.opening_seconds, stock.answer(prompt, 1).first_token

    def satchel_restarts(self) -> list[float]:
        seconds = []
        with _home() as home:
            with apart(Ours, self.setup, home) as ours:
                ours.begin(self._history_of(0.75 * self.setup.window))  # midway between trims
                ours.warm()
            for exchange in islice(self._exchanges(), RESTARTS):
                with apart(Ours, self.setup, home) as ours:
                    turn = ours.answer(exchange.question, REPLY_TOKENS)
                    seconds.append(ours.opening_seconds + turn.first_token)
        return seconds

    def decoding(self, depth: float) -> dict[str, list[float]]:
        """Tokens a second with that share of the window in use, the systems taking turns."""
        history = self._history_of(depth * self.setup.window)
        prompt = [
            {"role": "system", "content": SYSTEM_PROMPT},
            *history,
            {"role": "user", "content": STORY},
        ]
        cores = usable_cores()
        with ExitStack() as stack:
            ours = stack.enter_context(apart(Ours, self.setup, stack.enter_context(_home())))
            ours.begin(history)
            stocks = {}
            for name, flash in ("stock, plain attention", False), ("stock, flash attention", True):
                settings = {"n_threads": cores, "n_threads_batch": cores, "flash_attn": flash}
                stocks[name] = stack.enter_context(apart(Stock, self.setup, settings))
            rates = {name: [] for name in ("Satchel", *stocks)}
            for again in range(DECODE_ROUNDS):
                turn = (
                    ours.answer_again(DECODE_TOKENS) if again else ours.answer(STORY, DECODE_TOKENS)
                )
                ours.warm()  # or its idle work would slow the others
                rates["Satchel"].append(turn.tokens_per_second)
                for name, stock in stocks.items():
                    rates[name].append(stock.answer(prompt, DECODE_TOKENS).tokens_per_second)
        return rates

    def naive_prompts(self, *, with_material: bool):
        """For each of many turns: the prompt's tokens, and whether it holds the right paragraph."""
        chat = self._naive(with_material)
        for exchange in islice(self._exchanges(), SCRIPTED_TURNS):
            prompt = chat.ask(exchange.question)
            yield self._count(prompt), exchange.is_covered_by(prompt[0]["content"])
            chat.record(exchange.answer)

    def satchel_prompts(self, *, material: str | None):
        """The same of Satchel. Replies come from the script; the rest, tokenizer included, runs."""
        with (
            patch.object(LlamaBackend, "stream") as stream,
            patch.object(LlamaBackend, "prefill"),
            _home() as home,
        ):
            ours = Ours(self.setup, home, material)
            try:
                ours.begin(self._history)
                for exchange in islice(self._exchanges(), SCRIPTED_TURNS):
                    stream.return_value = (x for x in (Text(exchange.answer), Finish("stop")))
                    ours.warm()
                    turn = ours.answer(exchange.question, REPLY_TOKENS)
                    yield turn.prompt_tokens, exchange.is_covered_by(turn.material)
            finally:
                ours.close()

    def _baseline(self, contender, with_material: bool) -> list[float]:
        chat, seconds = self._naive(with_material), []
        for exchange in islice(self._exchanges(), 1 + BASELINE_TURNS):
            turn = contender.answer(chat.ask(exchange.question), REPLY_TOKENS)
            chat.record(turn.text)
            seconds.append(turn.first_token)
            if len(seconds) > 2 and sum(seconds[1:]) > BASELINE_SECONDS:
                break
        return seconds[1:]  # the first turn only fills the cache

    def _naive(self, with_material: bool) -> NaiveChat:
        material = self._corpus if with_material else None
        return NaiveChat(self._history, self.setup.window, self._count, material)

    def _exchanges(self):
        """Those that follow the history."""
        return islice(self._corpus.exchanges(), len(self._history) // 2, None)

    def _history_of(self, tokens: float) -> list[dict[str, str]]:
        history, exchanges = [], self._corpus.exchanges()
        while self._count(longer := history + next(exchanges).messages) <= tokens:
            history = longer
        return history

    def _count(self, messages) -> int:
        return self._counter.count([PromptMessage(**message) for message in messages])


@contextmanager
def _home():
    with TemporaryDirectory(prefix="satchel-benchmark-") as folder:
        yield Path(folder)
