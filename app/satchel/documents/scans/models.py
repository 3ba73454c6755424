"""The two models that rapidocr carries: one finds strips of text, and the other reads them."""

import logging
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import rapidocr
from numpy.typing import NDArray
from omegaconf import DictConfig
from rapidocr.ch_ppocr_rec.main import TextRecognizer
from rapidocr.ch_ppocr_rec.typings import TextRecInput

STRIP_HEIGHT = 48  # pixels
GRID = 32  # pixels, of which each side given to `text_likelihood` must be a multiple


def text_likelihood(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For each pixel. rapidocr's own boxes would leave out lines that bend."""
    shades = grey.astype(np.float32) / 127.5 - 1
    likelihood: NDArray[np.float32] = _session("det").run(
        None, {"x": np.stack([shades] * 3)[None]}
    )[0]
    return likelihood.reshape(grey.shape)


def read_strip(grey: NDArray[np.uint8]) -> tuple[str, float]:
    """The text, and the model's confidence in it."""
    result = _recogniser()(TextRecInput(np.dstack([grey] * 3)))
    return "".join(result.txts or ()), float(result.scores[0])


@cache
def _recogniser() -> TextRecognizer:
    """Given a session, rapidocr never downloads a model, as it would one that it found changed."""
    logging.getLogger("RapidOCR").setLevel(logging.CRITICAL)  # it has its own way to the terminal
    settings = {
        "engine_type": rapidocr.EngineType.ONNXRUNTIME,
        "session": _session("rec"),
        "lang_type": "ch",  # the one model for Chinese, Japanese and Latin letters
        "font_path": None,
        "rec_batch_num": 1,
        "rec_img_shape": [3, STRIP_HEIGHT, 320],
    }
    config: Any = DictConfig(settings, flags={"allow_objects": True})
    return TextRecognizer(config)


@cache
def _session(task: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use over the network
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False  # which would keep the memory of the largest page
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = Path(rapidocr.__file__).with_name("models") / f"PP-OCRv6_{task}_small.onnx"
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
