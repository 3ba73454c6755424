"""Model names, `store` and the memory at `/v1`, with the real `openai` package."""

from contextlib import ExitStack

import openai
import pytest

from satchel import ConfigError, Satchel
from tests.support.homes import cloud, configure
from tests.support.sdk import HELLO, complete, sdk_of, streamed, user
from tests.support.sidecar import serving

SPARE = "Hello from the spare."
FACT = "The user keeps a diary in Zanzibar."


@pytest.fixture
def serve(tmp_path, provider, spare):
    """Opens a device with two backends and these lines under [serve]."""

    def open_device(settings):
        spare.model = "meta/llama-3.2:3b"
        home = configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))
        with (home / "config.toml").open("a") as config:
            config.write(f"[retrieval]\nvectors = false\n[serve]\n{settings}\n")
        app = stack.enter_context(Satchel(home, background=False))
        return app, stack.enter_context(sdk_of(stack.enter_context(serving(app))))

    with ExitStack() as stack:
        yield open_device


def test_each_kind_of_name_reaches_its_backend(serve, provider):
    _, sdk = serve('aliases = { "gpt-4o" = "auto", "org/small:1b" = "meta/llama-3.2:3b" }')
    assert [model.id for model in sdk.models.list()] == [
        *("auto", "cloud", "spare", "gpt-4o", "org/small:1b")
    ]
    names = {"gpt-4o": "cloud", "mock-model": "cloud"}
    names |= dict.fromkeys(["spare", "meta/llama-3.2:3b", "org/small:1b"], "spare")
    assert {name: complete(sdk, user("Hi"), model=name).model for name in names} == names
    assert [sdk.models.retrieve(name).id for name in names] == list(names)
    provider.stop()
    assert complete(sdk, user("Hi"), model="gpt-4o").model == "spare"
    with pytest.raises(openai.InternalServerError):
        complete(sdk, user("Hi"), model="mock-model")


def test_an_alias_gives_failover_to_a_backends_own_model(serve, provider):
    _, sdk = serve('aliases = { mock-model = "auto" }')
    provider.stop()
    assert complete(sdk, user("Hi"), model="mock-model").model == "spare"


@pytest.mark.parametrize("store", [None, False])
def test_any_other_name_is_told_how_to_alias_it_and_nothing_is_stored_or_sent(
    serve, provider, store
):
    app, sdk = serve("")
    with pytest.raises(openai.NotFoundError) as refusal:
        complete(sdk, user("Hi"), model="Cloud", store=store)
    assert 'aliases = { "Cloud" = "auto" } under [serve]' in refusal.value.body["message"]
    assert (app.sessions.list(), provider.requests) == ([], [])


@pytest.mark.parametrize(
    ("aliases", "complaint"),
    [
        ('{ a = "clod" }', "leads 'a' to 'clod'.*did you mean 'cloud'"),
        ('{ a = "b", b = "auto" }', "use one of auto, cloud, spare"),
        ('{ spare = "auto" }', "'spare', a name that is taken"),
    ],
)
def test_an_alias_that_cannot_work_is_refused_at_the_start(serve, aliases, complaint):
    with pytest.raises(ConfigError, match=complaint):
        serve(f"aliases = {aliases}")


def test_store_false_keeps_no_session_and_sends_no_fact(serve, provider, spare):
    app, sdk = serve("")
    app.memory.remember(FACT)
    pending, ask = app.status().pending, user("Translate to French: good morning")
    named = {"X-Satchel-Session": "mine", "Idempotency-Key": "k"}
    assert complete(sdk, ask, store=False, extra_headers=named).choices[0].message.content == HELLO
    provider.stop()
    assert streamed(complete(sdk, ask, store=False, stream=True)) == SPARE
    spare.stop()
    with pytest.raises(openai.InternalServerError, match="not kept"):
        complete(sdk, ask, store=False, stream=True)
    assert (app.sessions.list(), app.status().pending, app.status().queued) == ([], pending, 0)
    assert FACT not in str([provider.requests, spare.requests])


@pytest.mark.parametrize(("settings", "is_sent"), [("", True), ("memory = false", False)])
def test_a_setting_keeps_the_memory_out_of_live_and_queued_turns(
    serve, provider, settings, is_sent
):
    app, sdk = serve(settings)
    app.memory.remember(FACT)
    complete(sdk, user("Hi"))
    provider.stop()
    with pytest.raises(openai.InternalServerError):
        complete(sdk, user("Later"), model="cloud")
    provider.start()
    assert len(app.answer_queued()) == 1
    assert [FACT in str(each) for each in provider.requests] == [is_sent, is_sent]
