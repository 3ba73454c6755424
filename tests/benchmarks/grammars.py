"""How often the local model's JSON and calls are valid, and what the grammar costs.

python -m tests.benchmarks.grammars MODEL.gguf [SEEDS]
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event
from unittest.mock import patch

from jsonschema import ValidationError

from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import Unsupported
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend, reply
from tests.models.llama.schemas import SCHEMAS, validate
from tests.support.replies import ask, request

QUESTION = "Invent an example, and describe it at length."
BUDGETS = (32, 64, 128)
PLAIN_TOKENS = 24
CASES = {name: (Controls(json=JsonFormat(schema)), schema) for name, schema in SCHEMAS.items()} | {
    f"call with {name}": (Controls((Tool("save", "", SCHEMAS[name]),), "required"), SCHEMAS[name])
    for name in ("Person", "Tree")
}


def is_valid(said, schema):
    try:
        for text in [call.arguments for call in said.finish.tool_calls] or [said.text]:
            validate(text, schema)
    except (ValueError, ValidationError):
        return False
    return True


def measure(backend, controls, schema, seeds):
    """Times are of the processor, with the prompt already read."""
    tally = Counter()

    def timed(kind, limit, seed):
        backend.read_ahead(request(QUESTION, controls=controls), Event())
        started = time.process_time()
        said = ask(backend, QUESTION, limit, controls=replace(controls, seed=seed))
        tally[f"{kind} seconds"] += time.process_time() - started
        tally[f"{kind} tokens"] += said.finish.completion_tokens
        return said

    for seed in range(seeds):
        limit = BUDGETS[seed % len(BUDGETS)]
        try:
            said = timed("held", limit, seed)
        except Unsupported:
            tally["too few tokens"] += 1
            continue
        tally.update(replies=1, valid=int(is_valid(said, schema)))
        tally["closed early"] += said.finish.completion_tokens == limit
    with patch.object(
        reply.ReplyWriter, "_constrain", return_value=None
    ):  # the same prompt, unheld
        timed("plain", PLAIN_TOKENS, 0)
    return tally


def report(name, tally):
    held, plain = (tally[f"{kind} tokens"] / tally[f"{kind} seconds"] for kind in ("held", "plain"))
    counts = (
        f"{key} {tally[key]}" for key in ("replies", "valid", "closed early", "too few tokens")
    )
    print(f"{name:18}{', '.join(counts)}, speed {held / plain:.2f} of plain", flush=True)


def main(model, seeds="6"):
    total = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(LlamaBackend(model, ModelFiles(Path(folder)), threads=1)) as backend,
    ):
        ask(backend, QUESTION, 8, controls=Controls(json=JsonFormat()))  # lists the vocabulary
        for name, (controls, schema) in CASES.items():
            report(name, tally := measure(backend, controls, schema, int(seeds)))
            total.update(tally)
    report("all", total)


if __name__ == "__main__":
    main(*sys.argv[1:])
