"""Peak memory of `satchel import` on a large ChatGPT export, as a ratio to that on a small one.

Needs a Unix system, and free space of about three times the large file.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.homes import command, satchel
from tests.transfer.exports import chatgpt

SMALL_MEGABYTES = 10
MESSAGES = 40  # in a conversation
WORDS = ["force", "mass", "energy", "the", "of", "a", "is", "because", "énergie", "光", "🙂"]


def write_export(path, megabytes):
    """Returns how many conversations it holds."""
    chance = random.Random(0)
    texts = [" ".join(chance.choices(WORDS, k=chance.randrange(20, 600))) for _ in range(500)]
    count = 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            chat = chatgpt(f"c{count}", *chance.sample(texts, MESSAGES), start=-count)
            file.write((", " if count else "[").encode() + json.dumps(chat).encode())
            count += 1
        file.write(b"]")
    return count


def peak_megabytes(folder, megabytes):
    path, home = folder / f"{megabytes}.json", folder / f"home-{megabytes}"
    count = write_export(path, megabytes)
    satchel(home, "status")  # so that creating the store is in neither figure
    started = time.perf_counter()
    with subprocess.Popen(command(home, "import", "--json", path), stdout=subprocess.PIPE) as child:
        report = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    seconds = time.perf_counter() - started
    assert (report["added"], report["messages"]) == (count, count * MESSAGES)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        f"{megabytes:,} MB, {report['messages']:,} messages: peak {peak:.0f} MB, "
        f"{seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    )
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    sizes = (SMALL_MEGABYTES, parser.parse_args().megabytes)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (peak_megabytes(Path(folder), size) for size in sizes)
    print(f"{large / small:.2f}x")


if __name__ == "__main__":
    main()
