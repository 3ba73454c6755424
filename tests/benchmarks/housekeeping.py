"""What housekeeping costs whoever is typing, and what the index of messages costs the store.

Name some of `waits`, `search`, `delete` and `size` to run only those. `search 200000` names a size.
Messages have 400 characters, in sessions of 20, and vectors are off.
"""

import json
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import psutil

from satchel import Satchel
from satchel.server.accounts import Accounts
from satchel.server.database import open_database
from tests.benchmarks.chat_texts import chat_texts
from tests.support.homes import command
from tests.support.server import ServerProcess

SIZES = (2_000, 20_000)
SESSION = 20
TOPIC_BYTES = 15_000_000
QUERIES = ("metaclass", "how does a generator raise an exception")


def opened(home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("[retrieval]\nvectors = false\n")
    return Satchel(home, background=False)


def filled(folder, messages):
    """A home into which that many messages were imported."""
    home, file, texts = folder / f"home-{messages}", folder / "chats.jsonl", chat_texts()
    if not home.exists():
        with file.open("w") as lines:
            for number in range(messages // SESSION):
                roles = ("user", "assistant") * (SESSION // 2)
                thread = [{"role": role, "content": next(texts)} for role in roles]
                print(json.dumps({"id": f"s{number:011}", "messages": thread}), file=lines)
        with opened(home) as app:
            app.data.import_(file)
    return home


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ask_until_told(home):
    """In a process of its own: store a question every 20 ms, and print how long each took."""
    with opened(home) as app:
        ask, seconds = partial(app.session("typing").append, "user", "Why?"), []
        ask()
        print(flush=True)
        while not select.select([sys.stdin], [], [], 0.02)[0]:
            seconds.append(timed(ask))
        print(json.dumps(seconds), flush=True)


@contextmanager
def questions_during(home, what):
    program = [sys.executable, "-m", __spec__.name, "--ask", home]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as asker:
        asker.stdout.readline()
        started = time.perf_counter()
        yield
        took = time.perf_counter() - started
        time.sleep(0.05)
        seconds = json.loads(asker.communicate(b"\n")[0])
    worst, median = max(seconds) * 1000, statistics.median(seconds) * 1000
    print(
        f"{what}, {took:.1f} s: a question took {worst:.0f} ms at worst, {median:.1f} in the median"
    )


def waits(folder, _sizes):
    home, book = filled(folder, 2_000), folder / "book.txt"

    def write_book(seed):
        book.write_text("\n\n".join(islice(chat_texts(1000, seed), TOPIC_BYTES // 1000)))

    with ServerProcess(folder / "server") as server, opened(home) as app:
        with questions_during(home, "Nothing"):
            time.sleep(3)
        with subprocess.Popen(command(home, "export"), stdout=subprocess.PIPE) as pager:
            pager.stdout.readline()
            with questions_during(home, "Deleting a session with an export open"):
                app.sessions.clear(app.sessions.list()[-1].id)
            pager.stdout.read()
        for seed, verb in enumerate(("Adding", "Replacing")):
            write_book(seed)
            with questions_during(home, f"{verb} a 15 MB topic"):
                app.topics.add("book", book)
        token = server.add_user("learner")
        app.login(server.url, token)
        with open_database(server.db) as engine:
            Accounts(engine).set_teacher("learner", True)
        app.sync.now()
        with opened(folder / "second") as second:
            second.login(server.url, token)
            with questions_during(second.home, "Pulling it"):
                second.sync.now()
            assert second.topics.search("book", QUERIES[0])
        app.data.export(folder / "all.jsonl")
        with opened(folder / "third") as third, questions_during(third.home, "Importing it"):
            third.data.import_(folder / "all.jsonl")
        with questions_during(home, "Publishing it"):
            app.topics.publish("book")
        with questions_during(home, "Unpublishing it"):
            app.topics.unpublish("book")
        with questions_during(home, "Removing it"):
            app.topics.remove("book")


def search(folder, sizes):
    for messages in sizes:
        with opened(filled(folder, messages)) as app:
            app.topics.list()  # any first call on a store costs a little more
            for query in QUERIES:
                first, *later = (timed(partial(app.sessions.search, query)) for _ in range(6))
                usual = statistics.median(later)
                print(
                    f"Search for {query!r} in {messages:,} messages: first {first * 1000:.0f} ms, "
                    f"later {usual * 1000:.0f} ms, {first / usual:.1f}x"
                )


def delete(folder, sizes):
    written = []
    for messages in sizes:
        with opened(filled(folder, messages)) as app:
            app.sessions.search(QUERIES[0])
        with opened(app.home) as app:
            id = app.sessions.list()[messages // SESSION // 2].id
            before = psutil.Process().io_counters().write_chars
            app.sessions.clear(id)
        written.append(psutil.Process().io_counters().write_chars - before)
        print(f"Deleting one session among {messages:,} messages: {written[-1] / 1000:,.0f} kB")
    print(f"The last against the first: {written[-1] / written[0]:.2f}x")


def size(folder, sizes):
    for messages in sizes:
        with opened(filled(folder, messages)) as app:
            app.sessions.search(QUERIES[0])
        each = (app.home / "satchel.db").stat().st_size / messages
        print(f"The store of {messages:,} messages: {each:,.0f} bytes each, {each / 400:.2f}x")


def main(arguments):
    sizes = [int(each) for each in arguments if each.isdecimal()] or SIZES
    parts = [search, size, delete, waits]
    with tempfile.TemporaryDirectory() as folder:
        for part in [each for each in parts if each.__name__ in arguments] or parts:
            part(Path(folder), sizes)


if __name__ == "__main__":
    ask_until_told(Path(sys.argv[2])) if sys.argv[1:2] == ["--ask"] else main(sys.argv[1:])
