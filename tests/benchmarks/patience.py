"""Needless hand-overs on a live but slow link, with a model that thinks before it answers.

Each device has a link of its own and starts with no history of it. A spare provider stands ready to
take over. A local model would take over as soon as a request is reported lost or stalled, so those
reports are counted too. At the end each link goes silent, to show that the spare does take over.
"""

import argparse
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from satchel import Satchel
from satchel.chat.race import Race
from tests.support.homes import cloud, configure
from tests.support.link import NetworkLink
from tests.support.provider import MockProvider
from tests.support.server import ServerProcess, upstream_config

ANSWER = "A force changes how a body moves. " * 4


def measure(route, options, folder, stack):
    thinker = MockProvider(lambda _: time.sleep(options.think) or ANSWER, delay=0.05)
    stack.enter_context(thinker)
    spare = stack.enter_context(MockProvider())
    if route == "proxy":
        server = stack.enter_context(ServerProcess(folder, config=upstream_config(thinker)))
    chats, links = [], []
    for number in range(options.devices):
        target = server.url if route == "proxy" else thinker.base_url
        link = stack.enter_context(NetworkLink(target, seed=number))
        direct = {"provider": cloud(thinker, base_url=link.url)} if route == "provider" else {}
        home = configure(folder / str(number), [route, "spare"], spare=cloud(spare), **direct)
        app = stack.enter_context(Satchel(home))
        if route == "proxy":
            app.login(link.url, server.add_user(f"learner-{number}"))
        link.delay, link.jitter = options.delay, options.jitter
        chats.append(app.session("s"))
        links.append(link)

    contacts, watch = [], Race.watch

    def counting(race, contact):
        contacts.append(contact)
        watch(race, contact)

    def converse(number):
        time.sleep(number / 5)  # learners do not all press Enter at once
        turns = range(number, options.turns, options.devices)
        return [chats[number].send(f"What is force number {turn}?") for turn in turns]

    with ThreadPoolExecutor(options.devices) as pool:
        with patch.object(Race, "watch", counting):
            replies = [reply for each in pool.map(converse, range(len(chats))) for reply in each]
        for link in links:
            link.silence()
        controls = list(pool.map(lambda chat: chat.send("Are you there?").backend, chats))
    needless = sum((reply.backends, reply.text) != ([route], ANSWER) for reply in replies)
    reports = Counter(contacts)
    print(
        f"{route}: {needless} needless hand-overs in {len(replies)} turns; reported "
        + ", ".join(f"{contact} {reports[contact]}" for contact in ("quiet", "lost", "stalled"))
        + f"; {controls.count('spare')} of {len(controls)} handed over once the link was silent",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--devices", type=int, default=25)
    parser.add_argument("--delay", type=float, default=0.8, help="seconds, in each direction")
    parser.add_argument("--jitter", type=float, default=0.4, help="seconds more or less")
    parser.add_argument("--think", type=float, default=30, help="seconds")
    options = parser.parse_args()
    for route in ("proxy", "provider"):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            measure(route, options, Path(folder), stack)


if __name__ == "__main__":
    main()
