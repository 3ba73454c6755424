"""`AsyncSatchel` gives what `Satchel` gives, keeps the loop free, and loses nothing to a cancel."""

import asyncio
import inspect
import threading
from functools import wraps

import anyio
import pytest

from satchel import (
    AsyncChat,
    AsyncReplyStream,
    AsyncSatchel,
    Chat,
    InvalidInput,
    NotFound,
    ReplyStream,
    Satchel,
)
from tests.support.homes import cloud, configure, local
from tests.support.provider import MockProvider
from tests.support.waiting import eventually

REPLY = "One two three four five six"


def in_a_loop(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


@pytest.fixture
def provider():
    with MockProvider(REPLY) as mock:
        yield mock


@pytest.fixture
def home(tmp_path, provider):
    return configure(tmp_path / "home", cloud=cloud(provider))


async def thread_of(chat):
    return [(each.content.strip(), each.status) for each in await chat.messages()]


async def first_token(stream):
    async for event in stream:
        if event.type == "token":
            return


@in_a_loop
async def test_the_real_model_streams_the_reply_that_is_stored(tmp_path, model_file):
    async with AsyncSatchel(configure(tmp_path, local=local(model_file))) as app:
        events = [event async for event in app.session("s").stream("Hello", max_tokens=8)]
        *_, stored = await app.session("s").messages()
    assert "".join(each.text for each in events if each.type == "token") == stored.content
    assert events[-1].reply.id == stored.id


@in_a_loop
async def test_each_call_is_awaited_and_raises_what_the_plain_one_does(home):
    async with AsyncSatchel(home, background=False) as app:
        chat = app.session("s")
        assert (await chat.send("Hi")).text == REPLY
        assert (await chat.regenerate().reply()).text == REPLY
        await (await app.memory.named("other")).remember("Apples are sweet.")
        assert [each.id for each in await app.sessions.list()] == [chat.id]
        assert app.home == home
        assert app.blocking.memory.named("other").exists()
        with pytest.raises(NotFound):
            await app.topics.get("missing")
        with pytest.raises(InvalidInput, match="empty"):
            await chat.send(" ")
    with pytest.raises(InvalidInput, match="async with"):
        app.session("s")


@in_a_loop
async def test_no_public_method_blocks_the_loop(home):
    async with AsyncSatchel(home, background=False) as app:
        services = [name for name in vars(app.blocking) if name[0] != "_" and name != "home"]
        for awaited in [app, app.session("s"), *(getattr(app, name) for name in services)]:
            for name, method in inspect.getmembers(type(awaited.blocking), inspect.isfunction):
                if inspect.signature(method).return_annotation is ReplyStream and name[0] != "_":
                    assert name in vars(type(awaited))
                elif name[0] != "_" and name != "session":
                    assert inspect.iscoroutinefunction(getattr(awaited, name)), name
    assert inspect.signature(AsyncChat.stream) == inspect.signature(Chat.stream)


@in_a_loop
async def test_an_awaited_stream_has_stored_its_question_and_can_be_listened_to(home, provider):
    provider.hold_after = 2
    async with AsyncSatchel(home) as app:
        chat = app.session("s")
        stream = await chat.stream("Hi")
        assert [each.id for each in await chat.messages()] == [stream.question_id]
        listener = await chat.listen()
        assert isinstance(listener, AsyncReplyStream)
        await first_token(listener)
        provider.release()
        assert await listener.reply() == await stream.reply()
        assert await chat.listen() is None


@in_a_loop
async def test_a_cancelled_send_hangs_up_and_keeps_the_text_so_far(home, provider):
    provider.hold_after = 1
    async with AsyncSatchel(home) as app:
        chat = app.session("s")
        task = asyncio.create_task(chat.send("Hi"))
        await asyncio.to_thread(provider.holding.wait)
        await first_token(await chat.listen())
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await thread_of(chat) == [("Hi", "complete"), ("One", "interrupted")]
        assert provider.abandoned.wait(10)


@in_a_loop
async def test_a_cancel_scope_of_anyio_does_the_same(home, provider):
    provider.hold_after = 1
    async with AsyncSatchel(home) as app:
        chat = app.session("s")
        with anyio.CancelScope() as scope:
            async for event in chat.stream("Hi"):
                if event.type == "token":
                    scope.cancel()
        assert await thread_of(chat) == [("Hi", "complete"), ("One", "interrupted")]


@in_a_loop
async def test_a_task_cancelled_in_the_body_of_its_loop_stops_the_turn(home, provider):
    provider.hold_after = 1

    async def show(stream):
        async for event in stream:
            if event.type == "token":
                asyncio.current_task().cancel()
                await asyncio.Event().wait()

    async with AsyncSatchel(home) as app:
        stream = app.session("s").stream("Hi")
        await asyncio.wait([asyncio.create_task(show(stream))])
        assert (await stream.reply()).status == "interrupted"


@in_a_loop
async def test_leaving_a_loop_lets_the_turn_go_on_and_leaving_a_block_stops_it(home, provider):
    async with AsyncSatchel(home) as app:
        provider.hold_after = 1
        await first_token(stream := app.session("left").stream("Hi"))
        provider.release()
        assert (await stream.reply()).status == "complete"
        provider.hold_after = 1
        async with app.session("stopped").stream("Hi") as stream:
            await first_token(stream)
        assert (await stream.reply()).status == "interrupted"


@in_a_loop
async def test_a_question_is_kept_when_its_task_is_cancelled_at_once(home, provider):
    provider.hold_after = 0
    async with AsyncSatchel(home) as app:
        chat = app.session("s")
        task = asyncio.create_task(chat.send("Do not lose this."))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert (await chat.messages())[0].content == "Do not lose this."
        assert await chat.listen() is None


@in_a_loop
async def test_more_streams_than_a_pool_has_threads_wait_together_and_can_be_stopped(
    home, provider
):
    provider.hold_after = 0
    async with AsyncSatchel(home, background=False) as app:
        streams = [app.session().stream("Hi") for _ in range(45)]
        replies = asyncio.gather(*(each.reply() for each in streams))
        await asyncio.to_thread(eventually, lambda: len(provider.requests) >= len(streams))
        await asyncio.gather(*(each.stop() for each in streams))
        assert {each.status for each in await replies} == {"interrupted"}


@in_a_loop
async def test_a_home_whose_opening_is_cancelled_is_closed(home, monkeypatch):
    closed, close = threading.Event(), Satchel.close
    monkeypatch.setattr(Satchel, "close", lambda app: (close(app), closed.set()))
    task = asyncio.create_task(AsyncSatchel(home).__aenter__())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert closed.is_set()
