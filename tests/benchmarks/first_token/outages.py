"""A device that answers through the real proxy, over a link that then fails."""

import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.first_token.contenders import Ours, Turn, apart
from tests.benchmarks.first_token.workload import REPLY_TOKENS
from tests.support.link import NetworkLink
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess, upstream_config

WORD_SECONDS = 0.03
WORDS_BEFORE_THE_BREAK = 16


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float  # of one turn and the idle work after it
    megabytes: float


class Outages:
    def __init__(self, ours, link, provider, exchanges):
        self._ours = ours
        self._link = link
        self._provider = provider
        self._exchanges = exchanges

    def online(self) -> Cost:
        """One turn through the proxy, with time afterwards to read the reply."""
        self._link.heal()
        self._ours.wait_until_online()
        before = self._ours.cpu_seconds()
        exchange = next(self._exchanges)
        self._provider.reply = exchange.answer
        self._answer(exchange.question, by="proxy")
        self._ours.warm()
        return Cost(self._ours.cpu_seconds() - before, self._ours.megabytes())

    def before_the_question(self, fail) -> Turn:
        fail(self._link)
        return self._answer(next(self._exchanges).question, by="local")

    def after_reading(self) -> Turn:
        self._ours.warm()
        return self._answer(next(self._exchanges).question, by="local")

    def in_mid_reply(self, fail) -> Turn:
        exchange, provider = next(self._exchanges), self._provider
        provider.reply, provider.hold_after = exchange.paragraph, WORDS_BEFORE_THE_BREAK
        provider.holding.clear()

        def break_off():
            provider.holding.wait()
            time.sleep(WORD_SECONDS)  # when the next word is due
            fail(self._link)

        threading.Thread(target=break_off, daemon=True).start()
        try:
            return self._answer(exchange.question, by="local")
        finally:
            provider.release()

    def _answer(self, question, by: str) -> Turn:
        turn = self._ours.answer(question, REPLY_TOKENS)
        if turn.backends[-1] != by:
            raise RuntimeError(f"The reply came from {turn.backends}, and not from {by}.")
        return turn


@contextmanager
def outages(setup, standby: str, history, exchanges):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="satchel-benchmark-")))
        provider = stack.enter_context(MockProvider(delay=WORD_SECONDS))
        config = upstream_config(provider, extra=f"context_window = {4 * setup.window}")
        server = stack.enter_context(ServerProcess(folder / "server", config=config))
        link = stack.enter_context(NetworkLink(server.url))
        ours = stack.enter_context(apart(Ours, setup, folder, None, standby))
        ours.login(link.url, server.add_user("learner"))
        ours.begin(history)
        yield Outages(ours, link, provider, exchanges)
