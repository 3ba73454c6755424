"""A disk that fills during a turn."""

import pytest

from satchel import Satchel, StoreError
from tests.support.homes import cloud, configure, satchel
from tests.support.provider import MockProvider
from tests.support.small_disk import on_small_disk
from tests.support.waiting import eventually

REPLY = "word " * 3000 + "end"


def fill_in_mid_reply(disk, app, provider):
    provider.hold_after = 2
    stream = app.session("s").stream("Hello?")
    provider.holding.wait()
    disk.fill()
    provider.release()
    shown = "".join(event.text for event in stream if event.type == "token")
    with pytest.raises(StoreError, match="stored as soon as"):
        stream.reply()
    return shown


@on_small_disk
def test_a_reply_that_found_no_room_is_stored_whole_once_there_is(disk):
    with MockProvider(REPLY) as provider:
        home = configure(disk.path / "home", cloud=cloud(provider, 32_000))
        with Satchel(home) as app:
            assert fill_in_mid_reply(disk, app, provider) == REPLY
            with pytest.raises(StoreError, match="space"):
                app.session("s").send("More? " * 3000)
            assert "Hello?" in satchel(home, "sessions", "show", "s").stdout
            disk.free()
            _, reply = eventually(lambda: len(found := app.session("s").messages()) > 1 and found)
            assert (reply.content, reply.status, len(provider.requests)) == (REPLY, "complete", 1)
            assert app.session("s").send("More?").status == "complete"


@on_small_disk
def test_a_process_that_ends_on_a_full_disk_leaves_its_turn_to_the_next(disk):
    with MockProvider(REPLY) as provider:
        home = configure(disk.path / "home", cloud=cloud(provider, 32_000))
        with Satchel(home) as app:
            fill_in_mid_reply(disk, app, provider)
        disk.fill()
        with Satchel(home) as app:
            assert app.session("s").messages()[0].content == "Hello?"
            disk.free()
            _, reply = eventually(lambda: len(found := app.session("s").messages()) > 1 and found)
            assert REPLY.startswith(reply.content)
