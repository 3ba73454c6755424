"""The three systems, each answering one turn against the clock.

Each imports its library as it opens, so that a restart's time includes that.
"""

import json
import multiprocessing
import socket
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from tests.benchmarks.first_token.workload import SYSTEM_PROMPT, Corpus, Setup

SERVER_START_SECONDS = 120


@dataclass(frozen=True)
class Turn:
    text: str
    first_token: float  # seconds
    tokens_per_second: float
    longest_pause: float  # between two tokens
    backends: tuple[str, ...] = ()
    words_taken_back: int = 0
    prompt_tokens: int = 0
    dropped_messages: int = 0
    material: str = ""  # all that was in the prompt


def timed(started: float, texts) -> Turn:
    """Follow a stream whose items are one token each."""
    arrivals = [(time.perf_counter(), text) for text in texts if text]
    first, last = (arrivals[i][0] for i in (0, -1)) if arrivals else [time.perf_counter()] * 2
    rate = (len(arrivals) - 1) / (last - first) if last > first else 0
    pause = max((after - before for (before, _), (after, _) in pairwise(arrivals)), default=0)
    return Turn("".join(text for _, text in arrivals), first - started, rate, pause)


class Stock:
    """Baseline A: llama-cpp-python, which reuses the prefix shared with its last prompt."""

    def __init__(self, setup: Setup, settings=()):
        from llama_cpp import Llama

        self._llama = Llama(str(setup.model), n_ctx=setup.window, verbose=False, **dict(settings))

    def answer(self, messages, max_tokens) -> Turn:
        started = time.perf_counter()
        chunks = self._llama.create_chat_completion(
            messages, max_tokens=max_tokens, temperature=0, stream=True
        )
        return timed(started, (chunk["choices"][0]["delta"].get("content") for chunk in chunks))

    def close(self):
        self._llama.close()


class Server:
    """Baseline B: llama-server, which can also shift cached text that has moved."""

    def __init__(self, setup: Setup, program: str, threads: int):
        import httpx

        with socket.create_server(("127.0.0.1", 0)) as placeholder:
            port = placeholder.getsockname()[1]
        options = f"--ctx-size {setup.window} --parallel 1 --cache-reuse 64 --threads {threads}"
        self._process = subprocess.Popen(
            [program, "--model", setup.model, "--port", str(port), *options.split()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False
        )
        deadline = time.monotonic() + SERVER_START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self._http.get("/health").raise_for_status()
                return
            except httpx.HTTPError:
                time.sleep(0.1)
        self.close()
        raise RuntimeError(f"{program} did not start with {options}")

    def answer(self, messages, max_tokens) -> Turn:
        body = {"messages": messages, "max_tokens": max_tokens, "temperature": 0, "stream": True}
        started = time.perf_counter()
        with self._http.stream("POST", "/v1/chat/completions", json=body) as response:
            lines = response.raise_for_status().iter_lines()
            chunks = (json.loads(x.removeprefix("data:")) for x in lines if x.startswith("data: {"))
            choices = (choice for chunk in chunks for choice in chunk["choices"])
            return timed(started, (choice["delta"].get("content") for choice in choices))

    def close(self):
        self._http.close()
        self._process.terminate()
        self._process.wait()


class Ours:
    """Satchel, through its public API and at its default settings.

    `material` is None, "top three" for the baselines' own paragraphs, or "topic" for the tutor.
    `standby` matters only after `login`.
    """

    def __init__(self, setup: Setup, home: Path, material: str | None = None, standby="auto"):
        from satchel import Satchel

        (home / "config.toml").write_text(
            f"[prompts]\nsystem = {json.dumps(SYSTEM_PROMPT)}\n"
            f'[backends.local]\nkind = "llama"\ncontext_window = {setup.window}\n'
            f'model = {json.dumps(str(setup.model))}\nstandby = "{standby}"\n'
        )
        self._app = Satchel(home)
        self._chat = self._app.session(
            "benchmark",
            material=Paragraphs(Corpus(setup.xquad)) if material == "top three" else None,
            topic="xquad" if material == "topic" else None,
        )
        self._indexed = material == "topic"
        for number, text in enumerate(Corpus(setup.xquad).paragraphs if self._indexed else ()):
            self._app.topics.add_text("xquad", text, source=str(number))

    def begin(self, history):
        self._app.sessions.save("benchmark", history)
        if self._indexed and not self._app.wait_indexed():
            raise RuntimeError("The topic has no vectors, so retrieval would be too cheap.")

    def login(self, url, token):
        self._app.login(url, token)

    def wait_until_online(self):
        while (status := self._app.status()).backends_down or status.pending:
            time.sleep(0.1)
        self._app.wait_indexed()

    def warm(self):
        self._chat.warm()

    def draft(self, question, max_tokens):
        self._chat.draft(question, max_tokens=max_tokens)

    def cpu_seconds(self):
        return time.process_time()

    def megabytes(self):
        import psutil

        return psutil.Process().memory_info().rss / 1e6

    def answer(self, question, max_tokens) -> Turn:
        started = time.perf_counter()
        return self._follow(
            started, self._chat.stream(question, max_tokens=max_tokens, temperature=0)
        )

    def answer_again(self, max_tokens) -> Turn:
        started = time.perf_counter()
        return self._follow(started, self._chat.regenerate(max_tokens=max_tokens, temperature=0))

    def close(self):
        self._app.close()

    def _follow(self, started, stream) -> Turn:
        turn = timed(started, (event.text for event in stream if event.type == "token"))
        reply = stream.reply()
        if reply.status not in ("complete", "truncated"):
            raise RuntimeError(f"Satchel's reply is {reply.status}: {reply.notices}")
        return replace(
            turn,
            backends=tuple(reply.backends),
            words_taken_back=len(turn.text.removesuffix(reply.text).split()),
            prompt_tokens=reply.context.prompt_tokens,
            dropped_messages=reply.context.dropped_messages,
            material=" ".join(chunk.text for chunk in reply.context.chunks),
        )


class Paragraphs:
    """The corpus as a session's material."""

    def __init__(self, corpus: Corpus):
        self._corpus = corpus

    def search(self, question):
        return self.resolve([str(number) for number in self._corpus.search(question)])

    def resolve(self, ids):
        from satchel import Chunk

        return [Chunk(id, self._corpus.paragraphs[int(id)]) for id in ids]


class Apart:
    """Calls the methods of a contender in a process of its own."""

    def __init__(self, pool: ProcessPoolExecutor, opening_seconds: float):
        self._pool = pool
        self.opening_seconds = opening_seconds

    def __getattr__(self, method):
        return lambda *arguments: self._pool.submit(_call, method, arguments).result()


@contextmanager
def apart(kind, *arguments):
    """In one process, contenders would share OpenMP's settings and disturb its thread pools."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        contender = Apart(pool, pool.submit(_open, kind, arguments).result())
        try:
            yield contender
        finally:
            contender.close()


_contender = None


def _open(kind, arguments) -> float:
    global _contender
    started = time.perf_counter()
    _contender = kind(*arguments)
    return time.perf_counter() - started


def _call(method, arguments):
    return getattr(_contender, method)(*arguments)
