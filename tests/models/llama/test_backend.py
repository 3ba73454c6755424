"""The llama backend, with the real model."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from types import FunctionType, ModuleType

import pytest

from satchel_models.backend import Finish, PromptMessage, Request
from satchel_models.errors import ContextOverflow, ModelFileError, Rejected, Unavailable
from satchel_models.llama import erase_saved, relay
from satchel_models.llama.context import CPU_BATCH, LlamaContext
from tests.models.llama.support import SYSTEM, ask, evaluated

FRANCE = [SYSTEM, PromptMessage("user", "What is the capital of France?")]
COUNTING = [SYSTEM, PromptMessage("user", "Count from 1 to 500: 1, 2, 3,")]
LONG = [SYSTEM, PromptMessage("user", "All work and no play. " * 600)]


@pytest.fixture
def model(model_file):
    return model_file


@pytest.fixture
def mid_prompt(monkeypatch):
    """Set once the model has evaluated one whole batch of a long prompt; `tokens` counts all."""
    event, append = Event(), LlamaContext.append
    event.tokens = 0

    def append_and_tell(context, tokens):
        append(context, tokens)
        event.tokens += len(tokens)
        if len(tokens) == CPU_BATCH:
            event.set()

    monkeypatch.setattr(LlamaContext, "append", append_and_tell)
    return event


def test_it_answers_counts_exactly_and_reuses_the_turn_before(start):
    backend = start()
    text, first = ask(backend, FRANCE, max_tokens=60)
    assert "Paris" in text
    assert (first.reason, first.prompt_tokens) == ("stop", backend.count(FRANCE))
    following = [*FRANCE, PromptMessage("assistant", text), PromptMessage("user", "And Italy?")]
    _, second = ask(backend, following)
    assert second.reason == "length"
    assert second.cached_tokens == first.prompt_tokens + first.completion_tokens


def test_the_window_bounds_prompt_and_reply(start):
    backend = start(context_window=48)
    with pytest.raises(ContextOverflow) as error:
        ask(backend, LONG)
    assert (error.value.window, error.value.prompt_tokens) == (48, backend.count(LONG))
    _, finish = ask(backend, COUNTING, max_tokens=500)
    assert (finish.reason, finish.prompt_tokens + finish.completion_tokens) == ("length", 48)
    with pytest.raises(Rejected, match="max_tokens"):
        ask(backend, FRANCE, max_tokens=0)


def test_the_window_is_no_larger_than_the_model_was_trained_for(start):
    assert start(context_window=100_000).window() == 8192


def test_a_prefill_leaves_only_the_question_and_is_on_disk_at_once(start):
    history = [*FRANCE, PromptMessage("assistant", "Paris.")]
    backend = start()
    backend.prefill(history, "a", Event())
    prompt = [*history, PromptMessage("user", "Why")]
    question = len(["Why", "<|im_end|>", "\n", "<|im_start|>", "ass", "istant", "\n"])
    assert evaluated(start(), prompt) == evaluated(backend, prompt) == question


def test_a_restored_cache_gives_the_same_answer(start):
    backend = start()
    answer, _ = ask(backend, FRANCE, max_tokens=8)
    backend.close()
    again, finish = ask(start(), FRANCE, max_tokens=8)
    assert (again, finish.cached_tokens) == (answer, finish.prompt_tokens - 1)


@pytest.mark.parametrize("other", ["b", None])
@pytest.mark.parametrize("options", [{}, {"cache_dir": None}], ids=["disk", "memory"])
def test_another_request_does_not_cost_a_scope_its_cache(start, other, options):
    backend = start(**options)
    ask(backend, FRANCE)
    ask(backend, COUNTING, other)
    assert evaluated(backend, FRANCE) == 1


def test_a_request_without_a_scope_is_not_saved(start, cache_dir):
    backend = start()
    ask(backend, FRANCE, None)
    backend.close()
    assert not cache_dir.exists()


def test_a_damaged_or_foreign_cache_is_ignored(start, cache_dir):
    start().prefill(FRANCE, "a", Event())
    assert ask(start(context_window=256), FRANCE)[1].cached_tokens == 0
    [saved] = cache_dir.iterdir()
    whole = saved.read_bytes()
    for damaged in b"", whole[:-100], whole[:5000] + b"\xff" * 8 + whole[5008:]:
        saved.write_bytes(damaged)
        assert ask(start(), FRANCE)[1].cached_tokens == 0


def test_the_least_recently_used_cache_makes_room(start, cache_dir):
    start().prefill(FRANCE, "a", Event())
    [oldest] = cache_dir.iterdir()
    backend = start(cache_bytes=int(2.5 * oldest.stat().st_size))
    for scope in "bc":
        backend.prefill(FRANCE, scope, Event())
    assert len(list(cache_dir.iterdir())) == 2
    assert not oldest.exists()


def test_an_unwritable_cache_folder_does_not_stop_the_chat(start, cache_dir):
    cache_dir.write_text("a file is in the way")
    backend = start()
    backend.prefill(FRANCE, "a", Event())
    assert ask(backend, FRANCE)[1].cached_tokens > 0


def test_forget_erases_memory_and_disk(start, cache_dir):
    backend = start()
    backend.prefill(FRANCE, "a", Event())
    backend.forget("a")
    assert list(cache_dir.iterdir()) == []
    assert ask(backend, FRANCE)[1].cached_tokens == 0


def holds(root, word, token):
    """Whether a text with this word, or a run of tokens with this one, can be reached."""
    seen, waiting = set(), [root]
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | ModuleType | FunctionType):
            continue
        seen.add(id(each))
        if isinstance(each, str) and word in each:
            return True
        if isinstance(each, list | tuple) and token in each:
            return True
        waiting += [*each, *each.values()] if isinstance(each, dict) else gc.get_referents(each)
    return False


@pytest.mark.parametrize("then", ["forget", "another scope, forget", "close"])
def test_no_word_of_a_scope_stays_in_memory(start, monkeypatch, then):
    monkeypatch.setattr(relay, "DEEP", 128)
    backend = start()
    secret = [PromptMessage("user", "The password is elephant.")]
    ask(backend, secret)
    # Long enough to pass the cache to the second context.
    backend.prefill([*secret, PromptMessage("assistant", LONG[1].content[:600])], "a", Event())
    [token] = backend._engine.model.vocabulary.encode(" elephant")
    assert holds(backend, "elephant", token)

    if "another scope" in then:
        ask(backend, FRANCE, "b")
    if "forget" in then:
        backend.forget("a")
    else:
        backend.close()
    assert not holds(backend, "elephant", token)


def test_a_scope_forgotten_during_its_reply_is_never_saved(start, cache_dir):
    backend = start()
    with closing(backend.stream(Request(COUNTING, 500, 0, "a"), Event())) as reply:
        next(reply)
        backend.forget("a")
    backend.close()
    assert list(cache_dir.glob("*")) == []


def test_erasing_needs_no_model_and_spares_other_scopes(start, cache_dir):
    backend = start()
    for scope in "a", "../b", "c":
        backend.prefill(FRANCE, scope, Event())
    start(model="absent.gguf").forget("a")
    erase_saved(cache_dir, "../b")
    assert len(list(cache_dir.iterdir())) == 1
    assert ask(start(), FRANCE, "c")[1].cached_tokens > 0


def test_stop_ends_a_stream_in_the_middle_of_its_prompt(start, mid_prompt):
    backend, stop = start(), Event()
    with ThreadPoolExecutor() as pool:
        pieces = pool.submit(list, backend.stream(Request(LONG, 5, 0, "a"), stop))
        mid_prompt.wait()
        assert backend.count(LONG) > 3000
        stop.set()
    assert pieces.result() == []
    assert "Paris" in ask(backend, FRANCE, max_tokens=12)[0]
    assert mid_prompt.tokens < backend.count(LONG) / 2


def test_a_reply_pre_empts_a_prefill_and_keeps_its_work(start, mid_prompt):
    backend = start()
    with ThreadPoolExecutor() as pool:
        prefill = pool.submit(backend.prefill, LONG, "a", Event())
        mid_prompt.wait()
        _, finish = ask(backend, [SYSTEM, PromptMessage("user", LONG[1].content[:500])])
    prefill.result()
    assert finish.cached_tokens >= CPU_BATCH
    assert mid_prompt.tokens < backend.count(LONG) / 2


def test_two_threads_get_their_own_answers(start):
    backend = start()
    italy = [SYSTEM, PromptMessage("user", "What is the capital of Italy?")]
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(ask, backend, *a, 12) for a in [(FRANCE, "a"), (italy, "b")]]
    assert "Paris" in answers[0].result()[0]
    assert "Rome" in answers[1].result()[0]


def test_closing_from_another_thread_fails_the_reply_cleanly(start, mid_prompt):
    backend = start()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, backend, LONG)
        mid_prompt.wait()
        backend.close()
    with pytest.raises(Unavailable, match="closed"):
        reply.result()
    with pytest.raises(Unavailable, match="closed"):
        backend.count(FRANCE)


def test_sampling_ends_in_a_finish(start):
    *_, last = start().stream(Request(FRANCE, 3), Event())
    assert isinstance(last, Finish)


def test_a_file_that_is_no_model_is_explained(start, tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"not a model")
    with pytest.raises(ModelFileError, match=r"Cannot load .* pull it again"):
        start(model=tmp_path / "bad.gguf").window()


def test_a_model_without_a_template_is_not_given_a_guessed_one(start, model_file, tmp_path):
    base = tmp_path / "base.gguf"
    base.write_bytes(model_file.read_bytes().replace(b".chat_template", b".some_metadata", 1))
    with pytest.raises(ModelFileError, match="no chat template"):
        start(model=base).window()


PREAMBLE = """
import pathlib, sys, threading
from satchel_models.backend import PromptMessage, Request
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend
backend = LlamaBackend(sys.argv[1], ModelFiles(pathlib.Path()))
"""


def run(script, model):
    command = [sys.executable, "-c", PREAMBLE + script, model]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_host_can_exit_while_the_model_decodes(model_file):
    script = """
request = Request([PromptMessage("user", "Count from 1 to 500.")], 2000, 0)
reply = backend.stream(request, threading.Event())
next(reply)
assert not {"huggingface_hub", "numpy"} & sys.modules.keys()
"""
    result = run(script, model_file)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_host_can_import_the_whole_package_afterwards(tiny):
    script = """
backend.window()
import llama_cpp
from satchel_models.llama.library import library
assert llama_cpp.__version__ == library().__version__
assert llama_cpp.llama_cpp.llama_decode
llama_cpp.Llama(sys.argv[1], verbose=False)("Hello", max_tokens=1)
list(backend.stream(Request([PromptMessage("user", "Hello")], 1), threading.Event()))
"""
    result = run(script, tiny())
    assert (result.returncode, result.stderr) == (0, "")


def test_the_extra_is_imported_late_and_named_when_missing():
    script = """
print({"llama_cpp", "numpy", "jinja2", "httpx", "huggingface_hub"} & sys.modules.keys())
sys.modules["llama_cpp"] = None
backend.window()
"""
    result = run(script, "default")
    assert result.stdout == "set()\n"
    assert "Install Satchel's `local` extra" in result.stderr
