from contextlib import closing

from satchel_models.backend import Reasoning, Text
from satchel_models.files.conversion import Checkpoint, convert
from satchel_models.llama.model import Model
from satchel_models.llama.settings import RunSettings
from satchel_models.reasoning import split_reasoning
from tests.support.checkpoints import random_llama


def test_reasoning_is_kept_apart_where_its_tags_are_control_tokens(tmp_path):
    controls = ["<think>", "</think>", "<|pad|>"]
    for name, content in random_llama(controls=controls).items():
        (tmp_path / name).write_bytes(content)
    checkpoint = Checkpoint({path.name: path for path in tmp_path.iterdir()})
    convert(checkpoint, [tmp_path / "model.safetensors"], tmp_path / "m.gguf", lambda *_: None)

    with closing(Model(tmp_path / "m.gguf", RunSettings(64))) as model:
        vocabulary = model.vocabulary
        assert all(vocabulary.specials[text].is_control for text in controls)
        opening, closing_tag, pad = (vocabulary.specials[text].token for text in controls)
        tokens = [opening, *vocabulary.encode("a"), closing_tag, pad, *vocabulary.encode("b")]
        pieces = split_reasoning(map(Text, map(vocabulary.decoder(), tokens)))
        assert list(pieces) == [Reasoning("a"), Text("b")]
