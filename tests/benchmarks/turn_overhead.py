"""Satchel's own time and memory for a turn, in a session of 10,000 messages against one of 100.

The provider is a loopback mock in this process that answers at once; each size runs in a process
of its own, so that only Satchel is measured.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import psutil

from satchel import Satchel
from tests.support.homes import cloud, configure
from tests.support.provider import MockProvider

SIZES = (100, 10_000)
TURNS = 40
SENTENCE = "the force on a body is its mass times how fast its speed changes and that was why"
WORDS = SENTENCE.split()


def text(chance):
    return " ".join(chance.choices(WORDS, k=120))[:400]


def measure(home):
    chance = random.Random(2)
    with Satchel(home, background=False) as app:
        chat = app.session("s")
        seconds = []
        for _ in range(5 + TURNS):
            started = time.perf_counter()
            assert chat.send(text(chance)).status == "complete"
            seconds.append(time.perf_counter() - started)
        resident = psutil.Process().memory_info().rss
        tracemalloc.start()
        chat.send(text(chance))
        _, peak = tracemalloc.get_traced_memory()
    return {
        "ms a turn": statistics.median(seconds[5:]) * 1000,
        "KiB allocated at the peak of a turn": peak / 2**10,
        "MiB resident": resident / 2**20,
    }


def main():
    results = []
    with MockProvider() as provider, tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            chance = random.Random(1)
            home = configure(Path(folder) / str(size), cloud=cloud(provider))
            with Satchel(home, background=False) as app:
                roles = ("user", "assistant") * (size // 2)
                app.sessions.save("s", [{"role": role, "content": text(chance)} for role in roles])
            command = [sys.executable, "-m", __spec__.name, home]
            results.append(json.loads(subprocess.check_output(command)))
    small, large = results
    for name in small:
        print(f"{name}: {small[name]:.1f} and {large[name]:.1f}, {large[name] / small[name]:.2f}x")


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1]))) if sys.argv[1:] else main()
