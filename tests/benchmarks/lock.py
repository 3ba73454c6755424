"""What a locked store costs against a plain one, in the CPU time of Satchel's process.

A turn runs on a loopback mock in another process that answers at once, which is the worst case. The
KV cache is the small model's, of a nearly full window. The two homes take turns.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from platformdirs import user_cache_path

from satchel import Satchel
from satchel_models.files import ModelFiles
from satchel_models.llama.scopes import ScopedCache
from tests.benchmarks.turn_overhead import text
from tests.conftest import TEST_MODEL
from tests.support.homes import cloud, configure, local
from tests.support.provider import MockProvider

PHRASES = {"plain": None, "locked": "four words of mine"}
MESSAGES, TURNS, REOPENINGS, WINDOW, READ_MESSAGES = 10_000, 200, 5, 2048, 16
TEXT_ONLY = "[retrieval]\nvectors = false\n"

seconds = defaultdict(lambda: defaultdict(list))


@contextmanager
def timed(what, kind):
    started = time.process_time()
    yield
    seconds[what][kind].append(time.process_time() - started)


def twin_homes(folder, messages, **backend):
    chance, plain = random.Random(1), configure(folder / "plain", **backend)
    with (plain / "config.toml").open("a") as config:
        config.write(TEXT_ONLY)
    with Satchel(plain, background=False) as app:
        roles = ("user", "assistant") * (messages // 2)
        app.sessions.save("s", [{"role": role, "content": text(chance)} for role in roles])
    twin, what = shutil.copytree(plain, folder / "locked"), f"locking {messages:,} messages"
    with Satchel(twin, background=False) as app, timed(what, "locked"):
        app.lock(PHRASES["locked"])


def opened(folder, kind):
    return Satchel(folder / kind, background=False, passphrase=PHRASES[kind])


def turns(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        command = [sys.executable, "-m", __spec__.name, "provider"]
        url, model = (
            stack.enter_context(subprocess.Popen(command, **pipes)).stdout.readline().split()
        )
        twin_homes(folder, MESSAGES, cloud=cloud(SimpleNamespace(base_url=url, model=model)))
        chats, chance = {}, random.Random(2)
        for kind in PHRASES:
            with timed("opening", kind):
                chats[kind] = stack.enter_context(opened(folder, kind)).session("s")
        for _ in range(TURNS):
            question = text(chance)
            for kind, chat in chats.items():
                with timed("a turn", kind):
                    assert chat.send(question).status == "complete"


def reopenings(folder):
    model = ModelFiles(user_cache_path("satchel") / "test-models").pull(TEST_MODEL)
    twin_homes(folder, READ_MESSAGES, local=local(model, WINDOW))
    enter = ScopedCache.enter

    def timed_enter(cache, reading):
        if cache._best(reading).source != "disk":
            return enter(cache, reading)
        with timed("restoring a saved KV cache", kind):
            return enter(cache, reading)

    ScopedCache.enter = timed_enter
    for number in range(1 + REOPENINGS):
        for kind in PHRASES:
            with opened(folder, kind) as app, ExitStack() as stack:
                if number:
                    stack.enter_context(timed("the first turn on a saved KV cache", kind))
                context = app.session("s").send("More?", max_tokens=1).context
    size = sum(file.stat().st_size for file in folder.glob("locked/cache/kv/*"))
    print(f"The KV cache has {context.cached_tokens:,} tokens and {size / 1e6:.0f} MB.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        turns(Path(folder) / "turns")
        reopenings(Path(folder) / "caches")
    for what, kinds in seconds.items():
        medians = {kind: statistics.median(each) * 1000 for kind, each in kinds.items()}
        ratio = f", {medians['locked'] / medians['plain']:.2f}x" if "plain" in medians else ""
        print(f"{what}: {', '.join(f'{ms:.1f} ms {kind}' for kind, ms in medians.items())}{ratio}")


def provide():
    with MockProvider() as provider:
        print(provider.base_url, provider.model, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    provide() if sys.argv[1:] else main()
