"""When the model is kept ready, and when it gives its memory back."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from types import SimpleNamespace

import psutil
import pytest

from satchel_models.backend import Caching, Finish
from satchel_models.errors import ModelFileError
from satchel_models.llama import backend as backend_module
from satchel_models.llama.standby import SPARE_BYTES
from tests.models.llama.support import SYSTEM, ask, evaluated, request, user

PROMPT = [SYSTEM, user("Hello")]


@pytest.fixture
def machine(monkeypatch):
    machine = SimpleNamespace(power_plugged=True, available=8 * 2**30)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: machine, raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    return machine


@pytest.fixture
def overdue(monkeypatch):
    monkeypatch.setattr(backend_module, "REST_SECONDS", 0)


@pytest.mark.parametrize(
    ("standby", "change", "expected"),
    [
        ("auto", {}, True),
        ("auto", {"power_plugged": None}, True),
        ("auto", {"power_plugged": False}, False),
        ("auto", {"available": SPARE_BYTES}, False),
        ("always", {"power_plugged": False, "available": 0}, True),
        ("never", {}, False),
    ],
)
def test_it_stands_by_when_the_machine_can_afford_it(start, machine, standby, change, expected):
    vars(machine).update(change)
    backend = start(standby=standby)
    assert isinstance(backend, Caching)
    assert (backend.stands_by(), backend.loaded) == (expected, False)


def test_the_memory_that_it_holds_already_is_not_asked_for_again(start, machine, monkeypatch):
    monkeypatch.delattr(psutil, "sensors_battery")
    machine.available = SPARE_BYTES
    backend = start()
    backend.window()
    assert backend.stands_by()


@pytest.mark.parametrize("name", ["smollm2-135m", "absent.gguf", "no such name"])
def test_a_model_that_is_not_on_disk_neither_stands_by_nor_races(start, machine, name):
    backend = start(name)
    assert (backend.stands_by(), backend.may_race()) == (False, False)
    assert not start(name, standby="always").may_race()


def test_without_standby_it_races_only_once_it_is_loaded(start, machine):
    machine.power_plugged = False
    assert start().may_race()
    backend = start(standby="never")
    assert not backend.may_race()
    backend.window()
    assert backend.may_race()


@pytest.mark.parametrize(
    "option", [{"standby": "yes"}, *({"first_token_seconds": float(x)} for x in ("-1", "nan"))]
)
def test_a_bad_setting_is_named(start, option):
    with pytest.raises(ModelFileError, match=next(iter(option))):
        start(**option)


def test_it_stays_while_it_was_used_lately(start):
    backend = start()
    assert backend.rest() is None
    ask(backend, PROMPT)
    assert 500 < backend.rest() <= 600
    assert backend.loaded


def test_it_saves_and_unloads_and_only_a_use_loads_it_again(start, overdue):
    backend = start()
    ask(backend, PROMPT)
    assert (backend.rest(), backend.rest(), backend.window()) == (None, None, 4096)
    assert not backend.loaded
    assert evaluated(backend, PROMPT) == 1


def test_always_never_rests(start, overdue):
    backend = start(standby="always")
    backend.window()
    assert (backend.rest(), backend.loaded) == (None, True)


def test_it_does_not_rest_during_a_reply(start, overdue):
    backend = start()
    with closing(backend.stream(request(PROMPT, max_tokens=20), Event())) as reply:
        next(reply)
        assert backend.rest() is not None
        assert isinstance([*reply][-1], Finish)
    assert (backend.rest(), backend.loaded) == (None, False)


def test_resting_from_another_thread_fails_no_use(start, overdue):
    backend = start()
    with ThreadPoolExecutor() as pool:
        answers = pool.submit(lambda: {ask(backend, PROMPT, max_tokens=2)[0] for _ in range(8)})
        while not answers.done():
            backend.rest()
            Event().wait(0.0005)
    assert len(answers.result()) == 1
